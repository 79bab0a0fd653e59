"""What counts as the same text. 36, 62 and 94 follow PARSeq (Bautista and Atienza, 2022).

PARSeq drops all that isn't ASCII, so any two Russian words would be equal. Here such letters and digits count.
"""

import re
import unicodedata
from enum import StrEnum

LONGEST_LABEL = 25
_ACCENT = re.compile("(?<![\u0400-\u04ff])[\u0300-\u036f]")  # й and ї are letters of their own


class Protocol(StrEnum):
    EXACT = "exact"
    P36 = "36"
    P62 = "62"
    P94 = "94"

    def normalise(self, text: str) -> str:
        if self is Protocol.EXACT:
            return unicodedata.normalize("NFC", text)
        text = _folded(text.casefold() if self is Protocol.P36 else text)
        return "".join(c for c in text if not c.isascii() or c.isalnum() or (self is Protocol.P94 and " " < c <= "~"))

    def skips(self, label: str) -> bool:
        """As in PARSeq, a label's length includes its punctuation under every protocol."""
        return self is not Protocol.EXACT and (len(_folded(label)) > LONGEST_LABEL or not self.normalise(label))


def _folded(text: str) -> str:
    """Without spaces, accents, and symbols that have no form in ASCII."""
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", "".join(text.split())))
    return "".join(c for c in unicodedata.normalize("NFC", bare) if c.isascii() or unicodedata.category(c)[0] in "LMN")
