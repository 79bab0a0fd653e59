"""Choose among the readings that different pyramid levels give of the same text."""

from collections.abc import Callable

import numpy as np

from wildread.detection.kernels import Detection
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord, total_merit

# Chosen on the validation sets.
LEAST_CONFIDENCE, SURE = 0.25, 0.8
_TINY = 12
"""A height in pixels."""


def mostly_tiny(words: list[PlacedWord]) -> bool:
    return bool(words and np.median([word.region.height for word in words]) < _TINY)


def add_level(
    words: list[PlacedWord], detections: list[Detection], recognise: Callable[[list[Detection]], list[PlacedWord]]
) -> list[PlacedWord]:
    unread = unexplained(detections, [word.region for word in words if word.reading.confidence >= SURE])
    return merged(words, [word for word in recognise(unread) if word.reading.confidence >= LEAST_CONFIDENCE])


def unexplained(detections: list[Detection], sure: list[TextRegion]) -> list[Detection]:
    """Leave out the detections that only repeat one sure word."""
    neighbours = Neighbours(sure)
    return [
        detection
        for detection in detections
        if not any(
            detection.region.length < sure[number].length + 0.2 * sure[number].height
            and _overlap(sure[number], detection.region)
            for number in neighbours.near(detection.region.outline)
        )
    ]


def merged(words: list[PlacedWord], rivals: list[PlacedWord]) -> list[PlacedWord]:
    """Add the words of another level. Each must be worth more than the words that it covers."""
    neighbours, kept = Neighbours([word.region for word in words]), dict(enumerate(words))
    for number, rival in enumerate(rivals, len(words)):
        covered = [n for n in neighbours.near(rival.region.outline) if _overlap(words[n].region, rival.region)]
        if rival.merit > total_merit(words[n] for n in covered):
            for beaten in covered:
                kept.pop(beaten, None)
            kept[number] = rival
    return list(kept.values())


def _overlap(one: TextRegion, other: TextRegion) -> bool:
    """Whether a third of either's middle line lies in the other."""
    along = [(share / 8, 0.5) for share in range(1, 8)]
    return any(a.contains(b.place(along)).sum() > 2 for a, b in ((one, other), (other, one)))
