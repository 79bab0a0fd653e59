"""The word prior: a bonus for common words, which any other string can still beat."""

import string
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from wildread.text.word_table import WordTable

_EDGES = string.punctuation + "€£°"


@dataclass(frozen=True)
class PriorWeights:
    """Bonuses, in nats."""

    listed: float = 1.0
    per_zipf: float = 0.5
    number: float = 3.0
    short: float = 3.0
    """For one or two letters, which are as often initials as words."""
    extra_word: float = 3.0
    """Taken off for each space, or the prior would split words to collect twice."""
    off_list: float = 0.1
    """Not a bonus, but the factor on a text's weight in the beam once it leaves the list."""


def format_of(text: str) -> str:
    """Where its letters, digits and marks stand: `aa-000` for `KA-259`."""
    return "".join("0" if c.isdigit() else "a" if unicodedata.category(c)[0] in "LM" else c for c in text)


def _without_marks(text: str) -> str:
    return "".join(filter(str.isalnum, text))


class WordPrior:
    """Also a search guide, which keeps the beam on the way to listed words."""

    start, least = "", 1.0

    def __init__(
        self, words: WordTable, weights: PriorWeights | None = None, formats: Mapping[str, float] | None = None
    ) -> None:
        """A tuned model has `formats`: a bonus over a number's for each `format_of` that is usual in its labels."""
        self.words, self.weights, self.formats = words, weights or PriorWeights(), formats or {}
        self._bare_formats = {bare for bare in map(_without_marks, self.formats) if "0" in bare or len(bare) < 3}
        self.step = lru_cache(50_000)(self._step)

    def lm_score(self, folded: str) -> float:
        words = folded.split()
        score = sum(map(self._word_score, words)) - self.weights.extra_word * (len(words) - 1)
        if self.formats and (bonus := self.formats.get(format_of(folded))):
            return max(score, self.weights.number + bonus)
        return score

    def resembles_labels(self, text: str) -> bool:
        """Whether a text has one of the usual formats, spaces and marks aside. A plain word never counts."""
        return bool(self.formats) and _without_marks(format_of(text)) in self._bare_formats

    def lists(self, folded: str) -> bool:
        return bool(self.words.zipf(folded.strip(_EDGES)))

    def _word_score(self, word: str) -> float:
        word, weights = word.strip(_EDGES), self.weights
        if not any(map(str.isalpha, word)):
            return weights.number
        if len(word) < 3:
            return weights.short
        zipf = self.words.zipf(word.removesuffix("'s"))
        return weights.listed + weights.per_zipf * zipf if zipf else 0

    def _step(self, word: str | None, character: str) -> tuple[str | None, float]:
        """The state is the word so far, or None once no listed word starts that way."""
        if character == " ":
            return "", 1.0
        if word is None or not (word or character.isalpha()):
            return word, 1.0
        word += character
        if self.words.has_prefix(word):
            return word, 1.0
        return None, 1.0 if character in _EDGES else self.weights.off_list

    def accepts(self, word: str | None) -> bool:
        return True
