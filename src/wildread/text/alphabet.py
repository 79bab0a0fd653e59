"""The characters that a model knows, and their class numbers."""

import unicodedata
from collections.abc import Iterable

from wildread.text.normalise import plain_punctuation
from wildread.text.scripts import CLASS_OF, to_classes

BLANK = 0
"""CTC's blank. The papers' heads use the same class for the end of the text."""

ASCII = "".join(map(chr, range(0x20, 0x7F)))
LATIN_1_LETTERS = "".join(c for c in map(chr, range(0xC0, 0x100)) if c.isalpha())
DEFAULT_CHARACTERS = ASCII + LATIN_1_LETTERS + "€£°"

UNKNOWN = "\ufffd"
"""The class of any glyph outside the alphabet, and of a word that can't be read."""
_SPELT_OUT = str.maketrans({"Ĳ": "IJ", "ĳ": "ij", "ŉ": "'n", "ﬁ": "fi", "ﬂ": "fl"})
_LETTER_RANGES = (0x100, 0x17F), (0x218, 0x21B), (0x386, 0x3CE), (0x400, 0x45F), (0x490, 0x491)
_MORE_LETTERS = "".join(c for first, last in _LETTER_RANGES for c in map(chr, range(first, last + 1)) if c.isalpha())
_MARKS = "¥₹₽₺₴¢¤§¶©®™±×÷¬µªº⁰¹²³⁴⁵⁶⁷⁸⁹½¼¾«»¿¡•·¦¨¯´¸→№‰"
EUROPEAN_CHARACTERS = DEFAULT_CHARACTERS + _MORE_LETTERS + _MARKS
"""Every character that the European alphabet reads."""
EUROPEAN_CLASSES = "".join(c for c in EUROPEAN_CHARACTERS if c not in CLASS_OF and ord(c) not in _SPELT_OUT) + UNKNOWN


class Alphabet:
    """Maps characters to classes 1 to n."""

    def __init__(self, characters: str = DEFAULT_CHARACTERS) -> None:
        self.characters = characters
        self.index = {character: number for number, character in enumerate(characters, 1)}
        self.shares_classes = UNKNOWN in self.index
        """Whether look-alike letters of several scripts are one class."""

    @property
    def classes(self) -> int:
        return len(self.characters) + 1

    @property
    def readable(self) -> str:
        """The characters that a text may have: each letter of a shared class, and no mark for unknown ones."""
        twins = "".join(twin for twin, shared in CLASS_OF.items() if self.shares_classes and shared in self.index)
        return self.characters.replace(UNKNOWN, "") + twins

    def letters_outside(self, letters: Iterable[str]) -> list[int]:
        """The classes of all other letters."""
        kept = {*letters, *to_classes("".join(letters)), *"µªº"}
        return [number for character, number in self.index.items() if character.isalpha() and character not in kept]

    def encode(self, text: Iterable[str]) -> list[int]:
        return [self.index[character] for character in text]

    def decode(self, classes: Iterable[int]) -> str:
        return "".join(self.characters[number - 1] for number in classes)

    def missing(self, text: str) -> str:
        """The characters of `text` that this alphabet lacks, each once."""
        return "".join(dict.fromkeys(character for character in text if character not in self.index))

    def spell(self, label: str) -> str:
        """A label as a model with this alphabet should learn it.

        It takes the alphabet's letter case where there is only one. An alphabet of nothing but
        letters and digits, as in the papers, passes over accents, spaces and punctuation.
        """
        label = " ".join(unicodedata.normalize("NFC", label).split())
        if self.shares_classes:
            label = to_classes(plain_punctuation(label).translate(_SPELT_OUT))
        if self.characters.isalnum():
            bare = (c if c in self.index else unicodedata.normalize("NFKD", c) for c in label)
            label = "".join(filter(str.isalnum, "".join(bare)))
        return "".join(c.swapcase() if c not in self.index and c.swapcase() in self.index else c for c in label)
