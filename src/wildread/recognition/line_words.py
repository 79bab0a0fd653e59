"""A line's words, each tied back to its ink."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildread.imaging.lines import FRAME_WIDTH, LINE_HEIGHT, MARGIN, runs_of
from wildread.imaging.region import Points, polygon_of
from wildread.recognition.line_model import LineOutput
from wildread.results import Alternative, Char
from wildread.text.alphabet import UNKNOWN

_INK, _TEXT_ROWS = 0.6, slice(3, LINE_HEIGHT - 2)
_REACH = 22
"""The most columns between a word's edge and the peak of its outermost character."""


class LineWord(NamedTuple):
    text: str
    """In the alphabet's classes."""
    confidence: float
    peaks: list[int]
    chances: list[float]
    alternatives: list[Alternative]


class WordInk(NamedTuple):
    """In shares of the crop."""

    edges: list[float]
    """Before each character, and after the last."""
    top: float
    bottom: float


def word_inks(line: LineOutput, words: Sequence[LineWord]) -> list[WordInk]:
    """Neighbours part where there is least ink, and each word then shrinks to its own."""
    inked = line.ink > _INK
    rules = inked.all(0) | inked[:, MARGIN:-MARGIN].all(1, keepdims=True)
    inked = (inked & ~rules)[_TEXT_ROWS]
    amounts, width = inked.sum(0), line.ink.shape[1]
    centres = [[FRAME_WIDTH * peak for peak in word.peaks] for word in words]
    parts = [_parting(amounts, one[-1], other[0]) for one, other in itertools.pairwise(centres)]
    inks = []
    for word, middles, (low, high) in zip(words, centres, itertools.pairwise([0, *parts, width]), strict=False):
        if word.text[0] != UNKNOWN:
            low = max(low, middles[0] - _REACH)
        if word.text[-1] != UNKNOWN:
            high = min(high, middles[-1] + _REACH)
        columns = np.flatnonzero(amounts[low:high])
        left, right = (low + int(columns[0]), low + int(columns[-1]) + 1) if columns.size else (low, max(high, low + 1))
        rows = np.flatnonzero(inked[:, left:right].any(1)).tolist() or [0, len(inked) - 1]
        inner = [min(max((a + b) / 2, left), right) for a, b in itertools.pairwise(middles)]
        edges = line.along(np.array([left - 0.5, *inner, right + 0.5])).clip(0, 1).tolist()
        inks.append(
            WordInk(edges, *((_TEXT_ROWS.start + row) / LINE_HEIGHT for row in (rows[0] - 0.5, rows[-1] + 1.5)))
        )
    return inks


def _parting(amounts: np.ndarray, start: int, stop: int) -> int:
    """The middle of the longest run of emptiest columns."""
    between = amounts[start : stop + 1]
    first, last = max(runs_of(between == between.min()).tolist(), key=lambda run: run[1] - run[0])
    return start + (first + last) // 2


def chars_of(word: LineWord, tops: Points, bottoms: Points) -> list[Char]:
    """From the points at its `edges`. A character is right at least as often as its word."""
    top, bottom = polygon_of(tops), polygon_of(bottoms)
    return [
        Char(character, round(max(chance, word.confidence), 4), [top[n], top[n + 1], bottom[n + 1], bottom[n]])
        for n, (character, chance) in enumerate(zip(word.text, word.chances, strict=True))
    ]
