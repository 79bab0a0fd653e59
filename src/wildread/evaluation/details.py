"""What lies behind an accuracy: the worst mistakes, what is confused with what, and what can be trusted."""

import heapq
import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from wildread.evaluation.protocols import Protocol
from wildread.evaluation.stats import wilson_interval
from wildread.imaging.prepare import Pixels
from wildread.results import Reading

PRECISIONS = (99, 95)
SURE = 0.9
_MOST_MISTAKES = 60
_STEPS = 10_000
"""Confidences are counted in this many steps, so a threshold has four decimals."""
_LENGTHS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 16, 26)


class Mistake(NamedTuple):
    confidence: float
    origin: str
    label: str | None
    """None where a photo has no word."""
    text: str
    picture: Pixels


class Acceptance(NamedTuple):
    """What comes of taking every answer at or over a threshold unchecked. Shares are in percent."""

    threshold: float
    share: float
    precision: float
    at_least: float
    """The precision that the counts vouch for, with 95% confidence."""


class Details:
    """Its memory doesn't grow with the number of answers."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.confusions: Counter[tuple[str, str]] = Counter()
        """A label's character and what it was read as. Either may be ""."""
        self._worst: list[tuple[float, int, Mistake]] = []
        self._steps: Counter[tuple[int, bool]] = Counter()
        self._lengths: Counter[tuple[int, bool]] = Counter()
        self._count = 0

    def add_miss(self, label: str) -> None:
        """A word that wasn't found, or whose image is broken."""
        self._lengths[len(self.protocol.normalise(label)), False] += 1

    def add(self, label: str | None, reading: Reading, origin: str, picture: Callable[[], Pixels]) -> None:
        """A reading without a label is a false detection."""
        wanted, said = self.protocol.normalise(label or ""), self.protocol.normalise(reading.text)
        right = label is not None and wanted == said
        if label is not None:
            self._lengths[len(wanted), right] += 1
        self._count += 1
        step = round(reading.confidence * _STEPS)
        self._steps[step - (step / _STEPS > reading.confidence), right] += 1
        if right:
            return
        for edit in Levenshtein.editops(wanted, said) if label is not None else ():
            was = "" if edit.tag == "insert" else wanted[edit.src_pos]
            self.confusions[was, "" if edit.tag == "delete" else said[edit.dest_pos]] += 1
        if len(self._worst) < _MOST_MISTAKES or reading.confidence > self._worst[0][0]:
            mistake = Mistake(reading.confidence, origin, label, reading.text, picture())
            push = heapq.heappush if len(self._worst) < _MOST_MISTAKES else heapq.heapreplace
            push(self._worst, (reading.confidence, -self._count, mistake))

    @property
    def mistakes(self) -> list[Mistake]:
        """The surest first, as those would pass unchecked."""
        return [mistake for *_, mistake in sorted(self._worst, reverse=True)]

    def by_length(self) -> list[tuple[str, int, float]]:
        """For each range of lengths that has labels: its name, their count and their accuracy."""
        rows = []
        for low, end in zip(_LENGTHS, [*_LENGTHS[1:], math.inf], strict=True):
            inside = [(right, count) for (length, right), count in self._lengths.items() if low <= length < end]
            if total := sum(count for _, count in inside):
                name = str(low) if end == low + 1 else f"{low}+" if end == math.inf else f"{low}–{end - 1}"
                rows.append((name, total, 100 * sum(count for right, count in inside if right) / total))
        return rows

    def acceptance(self, precision: float) -> Acceptance | None:
        """The lowest threshold whose answers are at least so precise, in percent, if there is one."""
        best, right, taken = None, 0, 0
        for step in sorted({step for step, _ in self._steps}, reverse=True):
            right += self._steps[step, True]
            taken += self._steps[step, True] + self._steps[step, False]
            if 100 * right >= precision * taken:
                at_least, _ = wilson_interval(right, taken, z=1.645)
                best = Acceptance(step / _STEPS, 100 * taken / self._count, 100 * right / taken, at_least)
        return best

    def to_dict(self) -> dict[str, Any]:
        accepted = {str(precision): self.acceptance(precision) for precision in PRECISIONS}
        return {"accept_at": {precision: found and found._asdict() for precision, found in accepted.items()}}
