"""The way that a page's text runs."""

import math
from collections.abc import Sequence

import numpy as np

from wildread.imaging.region import TextRegion

_NUDGES, _SAME_ROW = np.radians(np.arange(-30, 31) / 10), (0.1, 0.2, 0.3, 0.4)


def page_tilt(regions: Sequence[TextRegion]) -> float:
    """The way that most of the text runs, then turned a little so that the most words fall into rows.

    A word's own way is a degree or two out, which is a whole row across a wide table.
    """
    ways = np.array([region.way for region in regions])
    lengths = np.array([region.length for region in regions])
    some = ways[:: len(ways) // 200 + 1]
    usual = some[(np.clip(some @ ways.T, 0, 1) ** 20 @ lengths).argmax()]
    x, y = (lengths * (ways @ usual > 0.95)) @ ways
    middles = np.array([region.outline.mean(0) for region in regions])
    middles = (middles - middles[0]) / np.median([region.height for region in regions])

    def in_rows(nudge: float) -> float:
        tilt = math.atan2(y, x) + nudge
        depths = np.sort(middles @ [-math.sin(tilt), math.cos(tilt)])
        pairs = sum((depths.searchsorted(depths + near) - np.arange(len(depths)) - 1).sum() for near in _SAME_ROW)
        return float(pairs) - abs(nudge)

    return math.atan2(y, x) + float(max(_NUDGES, key=in_rows))
