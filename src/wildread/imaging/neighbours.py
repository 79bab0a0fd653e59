"""Which regions lie near a place, in time that doesn't grow with their number."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wildread.imaging.region import Box, TextRegion


class Neighbours:
    def __init__(self, regions: Sequence[TextRegion]) -> None:
        self._side = max(3 * float(np.median([region.height for region in regions] or [0])), 16)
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
