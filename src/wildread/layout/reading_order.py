"""Words into lines, and lines into the order that a person reads them in."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildread.imaging.neighbours import pairs_within
from wildread.imaging.region import TextRegion
from wildread.imaging.tilt import page_tilt

Span = tuple[float, float]

_WIDEST_GAP = 1.6
"""Between the words of a line, in heights."""
_MOST_UNEQUAL = 2.3
_PROSE_LINES, _PROSE_WORDS = 3, 3.5
"""Columns of this many lines, of this many words on average, are read one by one. A table is read by rows."""


def arrange(regions: Sequence[TextRegion]) -> list[list[int]]:
    """The lines in order, each as the numbers of its words in order. Notes that run across the rest come last."""
    if not regions:
        return []
    level, lines = cmath.rect(1, -page_tilt(regions)), []
    for words in chains(regions):
        points = [point * level for word in words for rung in regions[word].rungs for point in rung]
        xs, middle = [point.real for point in points], sum(points).imag / len(points)
        lines.append(_Line(words, min(xs), max(xs), middle, max(regions[word].height for word in words)))
    across = [len(line.words) > 1 and abs((regions[line.words[0]].heading * level).real) < 0.5 for line in lines]
    body, notes = ([line for line, crosses in zip(lines, across, strict=True) if crosses == note] for note in (0, 1))
    return [line.words for line in _in_order(body) + _in_order(notes)]


def chains(regions: Sequence[TextRegion], widest_gap: float = _WIDEST_GAP) -> list[list[int]]:
    """Link each word to the nearest that carries on from its end."""
    chain_of = {number: [number] for number in range(len(regions))}
    gap_after: dict[int, float] = {}
    for _, one, other, gap in sorted(_links(regions, widest_gap)):
        first, second = chain_of[one], chain_of[other]
        spaces = [gap_after[word] for word in first[-6:-1] + second[:-1][:5]]
        gutter = len(spaces) >= 3 and gap > max(0.8, 2.5 * max(spaces))
        if first is not second and first[-1] == one and second[0] == other and not gutter:
            gap_after[one] = gap
            first += second
            chain_of.update(dict.fromkeys(second, first))
    return [chain for number, chain in chain_of.items() if chain[0] == number]


def _links(regions: Sequence[TextRegion], widest_gap: float) -> list[tuple[float, int, int, float]]:
    """For each region that may follow another: how far off it is, the numbers of both, and the gap in heights."""
    if len(regions) < 2:
        return []
    points = np.array([[sum(region.rungs[n]) for n in (0, 1, -2, -1)] for region in regions]) / 2
    heights, lengths = np.array([(region.height, region.length) for region in regions]).T
    reach = max(widest_gap, 1) + 0.45
    one, other = pairs_within(points[:, 3], reach * np.minimum(_MOST_UNEQUAL * heights, heights.max()), points[:, 0])
    near = abs(points[other, 0] - points[one, 3]) < reach * np.maximum(heights[one], heights[other])
    one, other = one[near & (one != other)], other[near & (one != other)]

    steps = points[:, 1::2] - points[:, ::2] + 1e-9
    onward, way = (steps / abs(steps))[other, 0], (steps / abs(steps))[one, 1]
    low, high = np.minimum(heights[one], heights[other]), np.maximum(heights[one], heights[other])
    # A short word's own direction is unsure.
    mean_way = way * np.minimum(lengths[one], 4 * high) + onward * np.minimum(lengths[other], 4 * high)
    offset = (points[other, 0] - points[one, 3]) * mean_way.conj() / (abs(mean_way) + 1e-12)  # turned by it
    ahead, aside = offset.real, abs(offset.imag)
    overlap = np.minimum(high, 0.5 * np.minimum(lengths[one], lengths[other]))
    alike = (high <= _MOST_UNEQUAL * low) & ((way * onward.conj()).real >= 0.7)
    kept = alike & (-overlap < ahead) & (ahead < widest_gap * high) & (aside < 0.45 * high)
    columns = ahead.clip(0) + 2 * aside, one, other, ahead / high
    return list(zip(*(column[kept].tolist() for column in columns), strict=True))


class _Line(NamedTuple):
    words: list[int]
    left: float
    right: float
    middle: float
    height: float


def _in_order(lines: list[_Line]) -> list[_Line]:
    """Row by row, but where rows run side by side as columns of prose."""
    rows: list[list[_Line]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if rows and line.middle - rows[-1][0].middle < 0.5 * min(line.height, rows[-1][0].height):
            rows[-1].append(line)
        else:
            rows.append([line])

    ordered: list[_Line] = []
    start = 0
    while start < len(rows):
        stop, spans = _side_by_side(rows, start)
        block = [line for row in rows[start:stop] for line in row]
        columns = [[line for line in block if left <= line.left <= right] for left, right in spans]
        if sum(map(_is_prose, columns)) > 1:  # strays, such as a page number, come last
            ordered += [
                line for column in sorted(columns, key=lambda c: not _is_prose(c)) for line in _in_order(column)
            ]
        else:  # columns may begin further down; halving keeps a long table quick
            stop = start + max((stop - start) // 2, 1)
            ordered += [line for row in rows[start:stop] for line in sorted(row, key=lambda line: line.left)]
        start = stop
    return ordered


def _side_by_side(rows: list[list[_Line]], start: int) -> tuple[int, list[Span]]:
    """The row that closes the last gutter in the rows from `start`, and the spans between the gutters."""
    spans: list[Span] = []
    for stop in range(start, len(rows)):
        wider = _spans(spans + [(line.left, line.right) for line in rows[stop]])
        if len(wider) == 1 and (len(spans) > 1 or stop - start >= _PROSE_LINES):
            return (stop, spans) if len(spans) > 1 else (start + 1, [])
        spans = wider
    return len(rows), spans


def _spans(pieces: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted(pieces):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _is_prose(column: list[_Line]) -> bool:
    return len(column) >= _PROSE_LINES and sum(len(line.words) for line in column) >= _PROSE_WORDS * len(column)
