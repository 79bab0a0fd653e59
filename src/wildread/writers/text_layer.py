"""A scene as OCRmyPDF's tree of elements, from which its renderer writes a PDF's invisible text.

The renderer sets a line on one baseline, in type as high as the line's box, and stretches each word to its box's
length. So the boxes here say where the type goes, and don't outline the ink.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ocrmypdf.models.ocr_element import Baseline, BoundingBox, OcrClass, OcrElement

from wildread.results import Reading, Scene
from wildread.writers.hocr import words_by_line

_TYPE_SIZE, _BASELINE_DROP, _SPACE = 0.7, 0.35, 0.25
"""Of a word's height; below its middle, and between words, in ems."""
_MOST_DRIFT = 0.3
"""How far, in ems, a word may be from the baseline that it is set on."""


class _Word(NamedTuple):
    """Points are x + iy, turned by quarters so that the text runs to the right."""

    text: str
    start: complex
    end: complex
    height: float

    @property
    def middle(self) -> complex:
        return (self.start + self.end) / 2


def text_layer(scene: Scene, dpi: float) -> OcrElement:
    lines = [line for words in words_by_line(scene) if words for line in _lines(words)]
    return OcrElement(OcrClass.PAGE, BoundingBox(0, 0, *scene.size), dpi=dpi, children=lines)


def _lines(readings: list[Reading]) -> Iterator[OcrElement]:
    """Viewers break up words on a sloping baseline, so a slanted or curved line is set in level steps."""
    ends = [_ends(reading) for reading in readings]
    quarters = round(-np.angle(sum(word.end - word.start for word in ends)) / (math.pi / 2)) % 4
    turn = 1j**quarters
    words = [word._replace(start=word.start * turn, end=word.end * turn) for word in ends]
    size = max(_TYPE_SIZE * float(np.median([word.height for word in words])), 1)
    steps: list[list[tuple[_Word, float]]] = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        length = max(word.end.real - word.start.real, abs(word.end - word.start) / 2, 1)
        if following and (room := following.start.real - word.start.real) > 0:
            length = min(length, max(room - _SPACE * size, room / 2))
        if not steps or abs((word.middle - steps[-1][0][0].middle).imag) > 2 * _MOST_DRIFT * size:
            steps.append([])
        steps[-1].append((word, length))
    for step in steps:
        base = 1j * (float(np.mean([word.middle.imag for word, _ in step])) + _BASELINE_DROP * size)
        spans = [(word.start.real + base, word.start.real + length + base) for word, length in step]
        children = [
            OcrElement(OcrClass.WORD, _box(start - 1j * size, end, turn), text=word.text)
            for (word, _), (start, end) in zip(step, spans, strict=True)
        ]
        box = _box(spans[0][0] - 1j * size, spans[-1][1], turn)
        yield OcrElement(OcrClass.LINE, box, children=children, baseline=Baseline(), textangle=90 * quarters)


def _ends(reading: Reading) -> _Word:
    points = [complex(*point) for point in reading.polygon]
    half = len(points) // 2
    left, right = (points[0], points[-1]), (points[half - 1], points[half])
    return _Word(reading.text, sum(left) / 2, sum(right) / 2, (abs(left[0] - left[1]) + abs(right[0] - right[1])) / 2)


def _box(corner: complex, opposite: complex, turn: complex) -> BoundingBox:
    a, b = corner / turn, opposite / turn
    return BoundingBox(min(a.real, b.real), min(a.imag, b.imag), max(a.real, b.real), max(a.imag, b.imag))
