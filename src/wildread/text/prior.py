"""The word prior: a bonus for common words, which any other string can still beat."""

import string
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


class WordPrior:
    """Also a search guide, which keeps the beam on the way to listed words."""

    start, least = "", 1.0

    def __init__(self, words: WordTable, weights: PriorWeights | None = None) -> None:
        self.words, self.weights = words, weights or PriorWeights()
        self.step = lru_cache(50_000)(self._step)

    def lm_score(self, folded: str) -> float:
        words = folded.split()
        return sum(map(self._word_score, words)) - self.weights.extra_word * (len(words) - 1)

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
