"""The lines of a photo, from its labelled words."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from wildread.detection.kernels import TextInstance
from wildread.imaging.region import TextRegion
from wildread.layout.reading_order import arrange

_WIDEST_SPACE = 1.0
"""In heights. Across a wider gap, words may be on one line or not."""


def lines_of(words: Sequence[TextInstance]) -> list[TextInstance]:
    """What is illegible stays ignored, and so is a gap that may or may not be a space."""
    legible, lines = [word for word in words if not word.ignore], [word for word in words if word.ignore]
    for numbers in arrange([word.region for word in legible]):
        runs = [[legible[numbers[0]]]]
        for before, after in itertools.pairwise(legible[number] for number in numbers):
            one, other = before.region, after.region
            if math.dist(one.end(-1)[0], other.end(0)[0]) > _WIDEST_SPACE * max(one.height, other.height):
                gap = TextRegion(np.array([one.top[-1], other.top[0]]), np.array([one.bottom[-1], other.bottom[0]]))
                lines.append(TextInstance(gap, "", ignore=True))
                runs.append([])
            runs[-1].append(after)
        lines += [
            TextInstance(TextRegion.joining([w.region for w in run]), " ".join(w.text for w in run)) for run in runs
        ]
    return [line._replace(line=True) for line in lines]
