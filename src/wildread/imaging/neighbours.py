"""Which regions lie near a place, in time that doesn't grow with their number."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wildread.imaging.prepare import Pixels
from wildread.imaging.region import Box, TextRegion


class Neighbours:
    def __init__(self, regions: Sequence[TextRegion]) -> None:
        self._side = max(3 * statistics.median([region.height for region in regions] or [0]), 16)
        self._cells: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, region in enumerate(regions):
            for cell in self._cover(region.bounds):
                self._cells[cell].append(number)

    def _cover(self, box: Box) -> Iterator[tuple[int, int]]:
        left, top, right, bottom = (int(edge // self._side) for edge in box)
        return itertools.product(range(left, right + 1), range(top, bottom + 1))

    def near(self, box: Box) -> list[int]:
        """The numbers of all regions whose bounds may meet a box."""
        return sorted({number for cell in self._cover(box) for number in self._cells.get(cell, ())})


def pairs_within(centres: Pixels, reaches: Pixels, points: Pixels) -> tuple[Pixels, Pixels]:
    """Each centre's number beside that of every point that may be within its reach. All places are complex numbers."""
    side = max(float(np.median(reaches)) / 2, 1)
    origin = min(points.real.min(), (centres.real - reaches).min())
    stride = max(points.real.max(), (centres.real + reaches).max()) - origin + 1
    keys = points.imag // side * stride + points.real - origin  # band by band, and from left to right
    order = keys.argsort()
    first, last = (((centres.imag + way * reaches) // side).astype(int) for way in (-1, 1))
    owners = np.arange(len(centres)).repeat(last - first + 1)
    middles = ranges(first, last + 1) * stride + centres.real[owners] - origin
    starts, stops = (keys[order].searchsorted(middles + way * (reaches[owners] + 0.1)) for way in (-1, 1))
    return owners.repeat(stops - starts), order[ranges(starts, stops)]


def ranges(starts: Pixels, stops: Pixels) -> Pixels:
    """The numbers of each range, one range after another."""
    lengths = stops - starts
    return np.asarray(np.arange(lengths.sum()) + (stops - lengths.cumsum()).repeat(lengths))
