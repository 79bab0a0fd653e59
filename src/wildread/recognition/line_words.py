"""A line's words, each tied back to its ink."""

import itertools
import operator
import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from wildread.imaging.crop import place_through
from wildread.imaging.lines import FRAME_WIDTH, LINE_HEIGHT, MARGIN
from wildread.imaging.region import TextRegion, polygon_of
from wildread.recognition.line_model import LineOutput
from wildread.results import Alternative, Char
from wildread.text.alphabet import UNKNOWN

_INK, _TEXT_ROWS = 0.6, slice(3, LINE_HEIGHT - 2)
_ROW_BITS = 2 ** np.arange(_TEXT_ROWS.stop - _TEXT_ROWS.start)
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
    rows = ~inked[_TEXT_ROWS, MARGIN:-MARGIN].all(1)  # a rule is not ink, across or down
    weights = np.array([rows, rows * _ROW_BITS], np.float64)
    counts, bits = ((weights @ inked[_TEXT_ROWS]) * ~inked.all(0)).astype(np.int32)
    amounts, masks, width = counts.astype(np.uint8).tobytes(), bits.tolist(), line.ink.shape[1]
    centres = [[FRAME_WIDTH * peak for peak in word.peaks] for word in words]
    parts = [_parting(amounts, one[-1], other[0]) for one, other in itertools.pairwise(centres)]
    inks = []
    for word, middles, (low, high) in zip(words, centres, itertools.pairwise([0, *parts, width]), strict=False):
        if word.text[0] != UNKNOWN:
            low = max(low, middles[0] - _REACH)
        if word.text[-1] != UNKNOWN:
            high = min(high, middles[-1] + _REACH)
        left, right = low, max(high, low + 1)
        if own := amounts[low:high].rstrip(b"\0"):
            left, right = low + len(own) - len(own.lstrip(b"\0")), low + len(own)
        mask = reduce(operator.or_, masks[left:right], 0) or int(_ROW_BITS.sum())
        top, bottom = (mask & -mask).bit_length() - 1.5, mask.bit_length() + 0.5
        inner = [min(max((a + b) / 2, left), right) for a, b in itertools.pairwise(middles)]
        edges = line.along([left - 0.5, *inner, right + 0.5])
        inks.append(WordInk(edges, (_TEXT_ROWS.start + top) / LINE_HEIGHT, (_TEXT_ROWS.start + bottom) / LINE_HEIGHT))
    return inks


def _parting(amounts: bytes, start: int, stop: int) -> int:
    """The middle of the longest run of emptiest columns."""
    between = amounts[start : stop + 1]
    run = max(re.findall(re.escape(bytes([min(between)])) + b"+", between), key=len)
    return start + between.index(run) + len(run) // 2


def chars_of(
    word: LineWord, regions: list[TextRegion], edges: list[float], top: float = 0, bottom: float = 1
) -> list[Char]:
    """Between `edges`, in shares of the crop that has these `regions`. A character is as sure as its word at least."""
    tops, bottoms = (polygon_of(place_through(regions, [(edge, down) for edge in edges])) for down in (top, bottom))
    return [
        Char(character, round(max(chance, word.confidence), 4), [tops[n], tops[n + 1], bottoms[n + 1], bottoms[n]])
        for n, (character, chance) in enumerate(zip(word.text, word.chances, strict=True))
    ]
