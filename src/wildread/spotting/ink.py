"""In print, ink can settle what the detector leaves in doubt: a lone minus, a column of digits, a smudge."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from wildread.imaging.lines import runs_of
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels, sum_of_channels
from wildread.imaging.region import TextRegion
from wildread.layout.reading_order import chains

_ROWS, _ENOUGH_PIXELS = 24, 1500
"""How finely ink is sampled."""
_REACH = 1.8
"""In heights, past each end."""
_INK, _LEAST_SIZE = 0.45, 0.2
"""A mark has this share of the line's contrast, and is this many heights wide or high."""
_NARROWEST_SMUDGE, _WIDEST_SMUDGE, _FAINT = 0.9, 5, 0.1
"""In heights; and its share of the contrast."""


def _median(values: Pixels) -> float:
    return float(np.partition(values, values.size // 2, None)[values.size // 2])


def plainness(pixels: Pixels) -> float:
    """From 0 to 1: how even the ground is, against the ink. A lone "1" is a railing in a street, but not on a page."""
    step = math.isqrt(len(pixels) * pixels.shape[1] // _ENOUGH_PIXELS) + 1
    grey = sum_of_channels(pixels[::step, ::step]) if pixels.ndim == 3 else pixels[::step, ::step].astype(np.int16)
    offsets = np.abs(grey - int(_median(grey)))
    return math.exp(-30 * _median(offsets) / (int(offsets.max()) + 1e-6))


def plainness_around(photo: Pixels, region: TextRegion) -> float:
    left, top, right, bottom = map(math.ceil, region.grown(1, 1).bounds)
    window = photo[max(top, 0) : max(bottom, 1), max(left, 0) : max(right, 1)]
    return plainness(window) if window.size else 0


def _sample(photo: Pixels, region: TextRegion, most_columns: int = 4000) -> Pixels:
    rows = max(min(round(region.height), _ROWS), 1)
    return region.sampled(photo, rows, max(min(round(rows * region.length / region.height), most_columns), 1))


def with_marks(photo: Pixels, regions: list[TextRegion], number: int, neighbours: Neighbours) -> TextRegion:
    """One of the regions, lengthened over a lone mark at either end that no other region has."""
    region = regions[number]
    if region.height < 6:
        return region
    wide = region.grown(0, _REACH)
    left = _REACH * region.height / wide.length
    right, text = 1 - left, _sample(photo, region, _ROWS * 3)
    ends = (wide.part(inner, 0, outer, 1) for inner, outer in ((left, 0), (right, 1)))
    zones = _ink(np.array([end.sampled(photo, len(text), round(_REACH * len(text))) for end in ends]), text)
    before, after = (_mark_within(zone) / zone.shape[1] * left for zone in zones)

    def is_free(start: float, stop: float) -> bool:
        zone = wide.part(start, 0, stop, 1)
        ends = zone.place([(0.1, 0.5), (0.9, 0.5)])
        return not any(regions[n].contains(ends).any() for n in neighbours.near(zone.bounds) if n != number)

    before *= bool(before) and is_free(left - before, left)
    after *= bool(after) and is_free(right, right + after)
    return wide.part(left - before, 0, right + after, 1, len(region.top) - 1) if before or after else region


def _ink(grey: Pixels, text: Pixels, least: float = _INK) -> Pixels:
    """Where `grey` has a share of the contrast that `text` has."""
    ground = _median(text)
    contrast = max(int(text.min()) - ground, int(text.max()) - ground, key=abs)
    return grey < ground + least * contrast if contrast < 0 else grey > ground + least * contrast


def cells_of(photo: Pixels, column: TextRegion) -> list[TextRegion]:
    """A level region around each piece of ink down a column, but for a table's rules."""
    column = (column if column.way[1] > 0 else column.turned(2)).grown(0, 0.3)
    grey = _sample(photo, column)
    pieces = runs_of(_ink(grey, grey)[len(grey) // 5 : -len(grey) // 5].max(0, initial=False)) / grey.shape[1]
    return [
        column.part(start, 0, stop, 1).turned(-1).grown(0.1, 0)
        for start, stop in pieces.tolist()
        if 0.4 < (stop - start) * column.length / column.height < 2.5
    ]


def smudges(photo: Pixels, words: list[TextRegion]) -> Iterator[TextRegion]:
    """Blots between the words of a row, on plain ground."""
    for one, other in (pair for row in chains(words, _WIDEST_SMUDGE) for pair in itertools.pairwise(row)):
        before, after = words[one], words[other]
        if abs(before.rungs[-1][0] - after.rungs[0][0]) < _NARROWEST_SMUDGE * before.height:
            continue
        gap = TextRegion(np.array([before.top[-1], after.top[0]]), np.array([before.bottom[-1], after.bottom[0]]))
        text = _sample(photo, max(before, after, key=lambda word: word.length), _ROWS * 3)
        ink = _ink(_sample(photo, gap), text, _FAINT)
        rows, columns = ink.mean(1) > 0.4, ink.mean(0) > 0.3
        if rows.mean() > 0.35 and columns.mean() > 0.45 and not columns[[0, -1]].all() and plainness(text) > 0.3:
            yield gap.grown(0, -0.1)


def _mark_within(ink: Pixels) -> int:
    """The columns up to the far side of the only mark, from a line's end outwards. A rule or a leader is none."""
    if not ink.any():
        return 0
    runs = runs_of(ink.max(0))
    runs = runs[runs[:, 0] > 0]  # the line's own last stroke may stick out
    if len(runs) != 1 or runs[0, 1] == ink.shape[1]:
        return 0
    (start, stop), height = runs[0].tolist(), len(ink)
    rows = np.flatnonzero(ink[:, start:stop].any(1))
    central = rows[0] > 0 and rows[-1] < height - 1 and rows[0] < 0.7 * height and rows[-1] > 0.3 * height
    return stop if central and max(stop - start, len(rows)) >= _LEAST_SIZE * height else 0
