"""A character n-gram model of the words of all the alphabet's languages. It tells `на` from `па`, with no word list."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np

from wildread.errors import ModelError
from wildread.text.ctc import Table
from wildread.text.scripts import LETTERS, to_classes

_ORDER, _DISCOUNT = 5, 0.7
_LEAST_COUNT, _UNSEEN = 4, -9.0
_BACK_OFF = -0.6
"""In nats, for each letter of context that has to be dropped."""
_STEPS_A_NAT = 25
_BREAK_EVEN, _USUAL = -4.3, -2.5
"""A letter's log-probability: that at which it is as likely as a digit, a mark or nothing; and that in plain text."""


def words_of(text: str) -> list[str]:
    """Its runs of letters, in small letters and shared classes."""
    return LETTERS.findall(to_classes(text.lower()))


def _grams(word: str) -> Iterator[str]:
    """Each letter, and the word's end, with the letters before it."""
    padded = f"^{word}$"
    return (padded[max(stop - _ORDER, 0) : stop] for stop in range(2, len(padded) + 1))


def _slot_and_check(gram: str, slots: int) -> tuple[int, int]:
    code = zlib.crc32(gram.encode())
    return code % slots, code >> 24 or 1


class LetterModel:
    """A hash table without keys. A slot has a check byte and then its n-gram's log-probability."""

    def __init__(self, table: Table) -> None:
        self.table, self._bytes = table, table.data.cast("B")
        self._totals = lru_cache(10_000)(self._total)

    @classmethod
    def read(cls, path: Path) -> LetterModel:
        try:
            table = np.load(path)
            if table.dtype != np.uint8 or table.shape[1:] != (2,) or not table.size:
                raise ValueError("it needs rows of two bytes")
        except (ValueError, EOFError) as error:
            raise ModelError(f"{path}: not a letter model ({error})") from None
        return cls(table)

    @classmethod
    def of(cls, words: Mapping[str, float], slots: int) -> LetterModel:
        """From counts of `words_of` some text, by absolute discounting. A slot keeps its commonest n-gram."""
        counts, totals, kept = (defaultdict[str, float](float) for _ in range(3))
        for word, count in words.items():
            for gram in (whole[start:] for whole in _grams(word) for start in range(len(whole))):
                counts[gram] += count
        for gram, count in counts.items():
            totals[gram[:-1]] += count
            kept[gram[:-1]] += (count - _DISCOUNT) * (count >= _LEAST_COUNT)
        chances = {"": math.exp(_UNSEEN)}
        for gram in sorted((gram for gram, count in counts.items() if count >= _LEAST_COUNT), key=len):
            total, spare = totals[gram[:-1]], totals[gram[:-1]] - kept[gram[:-1]]
            chances[gram] = (counts[gram] - _DISCOUNT + spare * chances[gram[1:]]) / total
        table = np.zeros((slots, 2), np.uint8)
        for gram in sorted(chances.keys() - {""}, key=lambda gram: (counts[gram], gram)):
            slot, check = _slot_and_check(gram, slots)
            table[slot] = check, round(-_STEPS_A_NAT * max(math.log(chances[gram]), _UNSEEN))
        return cls(table)

    def lm_score(self, text: str) -> float:
        """A bonus in nats, to compare readings of the same ink."""
        log_prob, count = self._totals(text)
        return log_prob - _BREAK_EVEN * count

    def fluency(self, text: str) -> float:
        """How much likelier than usual its letters are, in nats each. 0 if it has none."""
        log_prob, count = self._totals(text)
        return log_prob / count - _USUAL if count else 0

    def _total(self, text: str) -> tuple[float, int]:
        grams = [gram for word in words_of(text) for gram in _grams(word)]
        return sum(map(self._log_prob, grams)), len(grams)

    def _log_prob(self, gram: str) -> float:
        for start in range(len(gram)):
            slot, check = _slot_and_check(gram[start:], len(self.table))
            if self._bytes[2 * slot] == check:
                return max(start * _BACK_OFF - self._bytes[2 * slot + 1] / _STEPS_A_NAT, _UNSEEN)
        return _UNSEEN
