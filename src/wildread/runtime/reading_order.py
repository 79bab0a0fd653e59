"""Words into lines, and lines into the order that a person reads them in."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildread.imaging.neighbours import Neighbours
from wildread.imaging.strip import Strip

_WIDEST_GAP = 1.6
"""Between the words of a line, in heights."""
_MOST_UNEQUAL = 2.3
_PROSE_LINES, _PROSE_WORDS = 3, 3.5
"""Columns of this many lines, of this many words on average, are read one by one. A table is read by rows."""


def arrange(strips: Sequence[Strip]) -> list[list[int]]:
    """The lines in order, each as the numbers of its words in order."""
    if not strips:
        return []
    ways = np.array([strip.way for strip in strips])
    lengths = np.array([strip.length for strip in strips])
    some = ways[:: len(ways) // 200 + 1]
    usual = some[(np.clip(some @ ways.T, 0, 1) ** 20 @ lengths).argmax()]
    along = (lengths * (ways @ usual > 0.95)) @ ways
    level = np.array([along, [-along[1], along[0]]]).T / math.hypot(*along)
    lines = []
    for words in _chains(strips):
        points = np.vstack([strips[word].outline for word in words]) @ level
        middle = float(np.mean([(strips[word].outline @ level)[:, 1].mean() for word in words]))
        lines.append(_Line(words, points[:, 0].min(), points[:, 0].max(), middle, max(strips[w].height for w in words)))
    return [line.words for line in _in_order(lines)]


def _chains(strips: Sequence[Strip]) -> list[list[int]]:
    """Link each word to the nearest that carries on from its end."""
    neighbours, links = Neighbours(strips), []
    ends = [strip.end(-1) for strip in strips]
    starts = [strip.end(0) for strip in strips]
    for one, (end, way) in enumerate(ends):
        reach = _WIDEST_GAP * _MOST_UNEQUAL * strips[one].height
        for other in neighbours.near(end + np.array([[-reach, -reach], [reach, reach]])):
            (start, onward), (low, high) = starts[other], sorted((strips[one].height, strips[other].height))
            if other == one or high > _MOST_UNEQUAL * low or way @ onward < 0.7:
                continue
            # A short word's own direction is unsure.
            x, y = way * min(strips[one].length, 4 * high) + onward * min(strips[other].length, 4 * high)
            dx, dy = (start - end) / math.hypot(x, y)
            ahead, aside = dx * x + dy * y, abs(dy * x - dx * y)
            overlap = min(high, 0.5 * strips[one].length, 0.5 * strips[other].length)
            if -overlap < ahead < _WIDEST_GAP * high and aside < 0.45 * high:
                links.append((max(ahead, 0) + 2 * aside, one, other))

    chain_of = {number: [number] for number in range(len(strips))}
    for _, one, other in sorted(links):
        first, second = chain_of[one], chain_of[other]
        if first is not second and first[-1] == one and second[0] == other:
            first += second
            chain_of.update(dict.fromkeys(second, first))
    return [chain for number, chain in chain_of.items() if chain[0] == number]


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
    block: list[_Line] = []
    spans: list[tuple[float, float]] = []
    for row in rows:
        own = _spans([(line.left, line.right) for line in row])
        if block and len(_spans(spans + own)) < max(len(spans), len(own)):  # it bridges a gutter
            ordered += _by_columns(block, spans)
            block, spans = [], []
        block += sorted(row, key=lambda line: line.left)
        spans = _spans(spans + own)
    return ordered + _by_columns(block, spans)


def _spans(pieces: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for left, right in sorted(pieces):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _by_columns(block: list[_Line], spans: list[tuple[float, float]]) -> list[_Line]:
    columns = [[line for line in block if left <= line.left <= right] for left, right in spans]
    prose = all(len(c) >= _PROSE_LINES and np.mean([len(line.words) for line in c]) >= _PROSE_WORDS for c in columns)
    return [line for column in columns for line in column] if prose else block
