"""In print, ink can settle what the detector leaves in doubt: a lone minus, a column of digits, a smudge."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from wildread.imaging.lines import runs_of
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.reading_order import chains
from wildread.spotting.regions import plainness

_REACH = 1.8
"""In heights, past each end."""
_INK, _LEAST_SIZE = 0.45, 0.2
"""A mark has this share of the line's contrast, and is this many heights wide or high."""
_NARROWEST_SMUDGE, _WIDEST_SMUDGE, _FAINT = 0.9, 5, 0.1
"""In heights; and its share of the contrast."""


def with_marks(photo: Pixels, regions: list[TextRegion], number: int, neighbours: Neighbours) -> TextRegion:
    """One of the regions, lengthened over a lone mark at either end that no other region has."""
    region = regions[number]
    wide = region.grown(0, _REACH)
    grey = wide.cut(photo, 20)[..., 1].astype(np.float32)
    height, width = grey.shape
    reach = round(width * _REACH * region.height / wide.length)
    if height < 6 or not 0 < 2 * reach < width:
        return region
    ink = _ink(grey, grey[:, reach:-reach])
    before, after = (_mark_within(zone) / width for zone in (ink[:, reach - 1 :: -1], ink[:, -reach:]))
    left, right = reach / width, 1 - reach / width

    def is_free(start: float, stop: float) -> bool:
        zone = wide.part(start, 0, stop, 1)
        ends = zone.place([(0.1, 0.5), (0.9, 0.5)])
        return not any(regions[n].contains(ends).any() for n in neighbours.near(zone.bounds) if n != number)

    before *= bool(before) and is_free(left - before, left)
    after *= bool(after) and is_free(right, right + after)
    return wide.part(left - before, 0, right + after, 1, len(region.top) - 1) if before or after else region


def _ink(grey: Pixels, text: Pixels, least: float = _INK) -> Pixels:
    """Where `grey` has a share of the contrast that `text` has."""
    ground = np.median(text)
    return np.asarray((grey - ground) / (max(text.min() - ground, text.max() - ground, key=abs) + 1e-6) > least)


def cells_of(photo: Pixels, column: TextRegion) -> list[TextRegion]:
    """A level region around each piece of ink down a column, but for a table's rules."""
    column = (column if column.way[1] > 0 else column.turned(2)).grown(0, 0.3)
    grey = column.cut(photo, 20)[..., 1].astype(np.float32)
    pieces = runs_of(_ink(grey, grey)[len(grey) // 5 : -len(grey) // 5].max(0)) / grey.shape[1]
    return [
        column.part(start, 0, stop, 1).turned(-1).grown(0.1, 0)
        for start, stop in pieces.tolist()
        if 0.4 < (stop - start) * column.length / column.height < 2.5
    ]


def smudges(photo: Pixels, words: list[TextRegion]) -> Iterator[TextRegion]:
    """Blots between the words of a row, on plain ground."""
    for one, other in (pair for row in chains(words, _WIDEST_SMUDGE) for pair in itertools.pairwise(row)):
        before, after = words[one], words[other]
        if math.dist(before.top[-1], after.top[0]) < _NARROWEST_SMUDGE * before.height:
            continue
        gap = TextRegion(np.array([before.top[-1], after.top[0]]), np.array([before.bottom[-1], after.bottom[0]]))
        text, grey = (region.cut(photo, 20) for region in (max(before, after, key=lambda word: word.length), gap))
        ink = _ink(grey[..., 1].astype(np.float32), text[..., 1].astype(np.float32), _FAINT)
        rows, columns = ink.mean(1) > 0.4, ink.mean(0) > 0.3
        if rows.mean() > 0.35 and columns.mean() > 0.45 and not columns[[0, -1]].all() and plainness(text) > 0.3:
            yield gap.grown(0, -0.1)


def _mark_within(ink: Pixels) -> int:
    """The columns up to the far side of the only mark, from a line's end outwards. A rule or a leader is none."""
    runs = runs_of(ink.max(0))
    runs = runs[runs[:, 0] > 0]  # the line's own last stroke may stick out
    if len(runs) != 1 or runs[0, 1] == ink.shape[1]:
        return 0
    (start, stop), height = runs[0].tolist(), len(ink)
    rows = np.flatnonzero(ink[:, start:stop].any(1))
    central = rows[0] > 0 and rows[-1] < height - 1 and rows[0] < 0.7 * height and rows[-1] > 0.3 * height
    return stop if central and max(stop - start, len(rows)) >= _LEAST_SIZE * height else 0
