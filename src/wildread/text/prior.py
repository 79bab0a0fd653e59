"""The word prior: a bonus for common words, which any other string can still beat."""

import gzip
import string
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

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

    def __init__(self, zipf: dict[str, float], weights: PriorWeights | None = None) -> None:
        self.zipf, self.weights = zipf, weights or PriorWeights()
        self._sorted = [*sorted(zipf), "\U0010ffff"]
        self.step = lru_cache(50_000)(self._step)

    def bonus(self, folded: str) -> float:
        words = folded.split()
        return sum(map(self._word_bonus, words)) - self.weights.extra_word * (len(words) - 1)

    def _word_bonus(self, word: str) -> float:
        word, weights = word.strip(_EDGES), self.weights
        if not any(map(str.isalpha, word)):
            return weights.number
        if len(word) < 3:
            return weights.short
        zipf = self.zipf.get(word) or self.zipf.get(word.removesuffix("'s"))
        return weights.listed + weights.per_zipf * zipf if zipf else 0

    def _step(self, word: str | None, character: str) -> tuple[str | None, float]:
        """The state is the word so far, or None once no listed word starts that way."""
        if character == " ":
            return "", 1.0
        if word is None or not (word or character.isalpha()):
            return word, 1.0
        word += character
        if self._sorted[bisect_left(self._sorted, word)].startswith(word):
            return word, 1.0
        return None, 1.0 if character in _EDGES else self.weights.off_list

    def accepts(self, word: str | None) -> bool:
        return True


def read_word_table(path: Path) -> dict[str, float]:
    """Each line is a Zipf frequency, a tab, and the words that have it."""
    table: dict[str, float] = {}
    for line in gzip.decompress(path.read_bytes()).decode().splitlines():
        zipf, words = line.split("\t")
        table |= dict.fromkeys(words.split(), float(zipf))
    return table


def write_word_table(path: Path, table: dict[str, float]) -> None:
    lines: dict[float, list[str]] = {}
    for word in sorted(table):
        lines.setdefault(round(table[word], 1), []).append(word)
    text = "".join(f"{zipf}\t{' '.join(words)}\n" for zipf, words in sorted(lines.items(), reverse=True))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
