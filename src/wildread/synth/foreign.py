"""Glyphs outside the alphabet, which teach the class for unknown ones."""

import re

from wildread.data.rng import Rng
from wildread.text.alphabet import UNKNOWN


def _span(first: int, last: int, step: int = 1) -> str:
    return "".join(map(chr, range(first, last + 1, step)))


SCRIPTS = {
    "han": _span(0x4E08, 0x9F9F, 7),
    "kana": _span(0x3042, 0x3093) + _span(0x30A2, 0x30F3),
    "hangul": _span(0xAC00, 0xD7A3, 28),
    "arabic": _span(0xFE8D, 0xFEF4),  # the joined forms, since nothing here shapes text
    "hebrew": _span(0x5D0, 0x5EA),
    "devanagari": _span(0x915, 0x928) + _span(0x92A, 0x930),
    "tamil": "கஙசஞடணதநமயரலவழளறன",
    "thai": _span(0xE01, 0xE2E),
}
SYMBOLS = "₩₪₫฿₿₦₱₡₲₵₸₼₾†‡※←↑↓↔⇒∞≈≠≤≥√∑∫∂⅓⅔⅛⅜★☆♥♦♣♠♪✓✗☎■□▲►▼◆○●"
LETTERS = "ạảấầậắặẹếềệịọốồộớờợụủứừựỹơưǎǐǒǔəƏẞɛɔ"
"""Latin letters of languages that the alphabet doesn't cover."""
CAPITALS = "".join(c.upper() for c in LETTERS)
TYPOGRAPHY = "‘’‚“”„–—−…ﬁﬂ"
"""Not foreign: these are read as their ASCII."""
SCRIPT_OF = {letter: script for script, letters in SCRIPTS.items() for letter in letters}
_UNKNOWN_RUN = re.compile(f"[{''.join(SCRIPT_OF)}{SYMBOLS}{LETTERS}{CAPITALS}]+")


def word(rng: Rng) -> str:
    return "".join(rng.choices(rng.choice(list(SCRIPTS.values())), k=rng.randint(1, 6)))


def label(text: str) -> str:
    """With one mark for each run of foreign glyphs."""
    return _UNKNOWN_RUN.sub(UNKNOWN, text)
