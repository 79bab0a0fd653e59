"""The characters that a model knows, and their class numbers."""

import unicodedata
from collections.abc import Iterable

BLANK = 0
"""CTC's blank. The papers' heads use the same class for the end of the text."""

ASCII = "".join(map(chr, range(0x20, 0x7F)))
LATIN_1_LETTERS = "".join(c for c in map(chr, range(0xC0, 0x100)) if c.isalpha())
DEFAULT_CHARACTERS = ASCII + LATIN_1_LETTERS + "€£°"


class Alphabet:
    """Maps characters to classes 1 to n."""

    def __init__(self, characters: str = DEFAULT_CHARACTERS) -> None:
        self.characters = characters
        self.index = {character: number for number, character in enumerate(characters, 1)}

    @property
    def classes(self) -> int:
        return len(self.characters) + 1

    def encode(self, text: str) -> list[int]:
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
        if self.characters.isalnum():
            bare = (c if c in self.index else unicodedata.normalize("NFKD", c) for c in label)
            label = "".join(filter(str.isalnum, "".join(bare)))
        return "".join(c.swapcase() if c not in self.index and c.swapcase() in self.index else c for c in label)
