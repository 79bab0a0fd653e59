"""What counts as the same text. 36, 62 and 94 follow PARSeq (Bautista and Atienza, 2022)."""

import string
import unicodedata
from enum import StrEnum

LONGEST_LABEL = 25


class Protocol(StrEnum):
    EXACT = "exact"
    P36 = "36"
    P62 = "62"
    P94 = "94"

    def normalise(self, text: str) -> str:
        if self is Protocol.EXACT:
            return unicodedata.normalize("NFC", text)
        text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        kept = _KEPT[self]
        return "".join(c for c in (text.lower() if self is Protocol.P36 else text) if c in kept)

    def skips(self, label: str) -> bool:
        return self is not Protocol.EXACT and not 0 < len(self.normalise(label)) <= LONGEST_LABEL


_KEPT = {
    Protocol.P36: frozenset(string.digits + string.ascii_lowercase),
    Protocol.P62: frozenset(string.digits + string.ascii_letters),
    Protocol.P94: frozenset(string.digits + string.ascii_letters + string.punctuation),
}
