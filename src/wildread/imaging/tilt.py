"""The way that a page's text runs."""

import cmath
import statistics
from collections.abc import Sequence

import numpy as np

from wildread.imaging.region import TextRegion

_NUDGES, _SAME_ROW = np.radians(np.arange(-30, 31) / 10), (0.1, 0.2, 0.3, 0.4)


def page_tilt(regions: Sequence[TextRegion]) -> float:
    """The way that most of the text runs, then turned a little so that the most words fall into rows.

    A word's own way is a degree or two out, which is a whole row across a wide table.
    """
    ways = np.array([region.heading for region in regions])
    lengths = np.array([region.length for region in regions])
    some = ways[:: len(ways) // 50 + 1]
    usual = some[((some[:, None].conj() * ways).real.clip(0.5, 1) ** 20 @ lengths).argmax()]
    tilt = cmath.phase((lengths * ((ways * usual.conjugate()).real > 0.95)) @ ways)
    if len(regions) == 1:
        return tilt
    middles = np.array([sum(map(sum, region.rungs)) / len(region.rungs) / 2 for region in regions])
    middles = (middles - middles[0]) / statistics.median(region.height for region in regions)
    depths = np.sort((middles * np.exp(-1j * (tilt + _NUDGES))[:, None]).imag)  # nudge, word
    depths = (depths + np.arange(len(depths))[:, None] * (np.ptp(depths) + 1)).ravel()  # as one sorted row
    pairs = sum(depths.searchsorted(depths + near) - np.arange(len(depths)) for near in _SAME_ROW)
    return tilt + float(_NUDGES[(np.reshape(pairs, (len(_NUDGES), -1)).sum(1) - abs(_NUDGES)).argmax()])
