"""Scenes made from text, with no model: a grid of characters that is tilted, bent or set in proportional type."""

import cmath
import re

from wildread import Char, Reading, Scene

_NARROW, _WIDE = "iljtfr.,:;'1-() ", "mwMW"


def scene_from(text, turn=0.0, bend=0.0, tight=False, proportional=False, rng=None):
    """A gap of four spaces or more parts two lines. `tight` fits words to their ink; `bend` curls the page."""
    lines, words, numbers = [], [], []

    def outline(left, right, top, bottom):
        corners = [complex(x, y) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom))]
        corners = [(z + 1j * bend * (z.real - 200) ** 2) * cmath.exp(1j * turn) + 3000 + 3000j for z in corners]
        return [(z.real, z.imag) for z in corners]

    for row, source in enumerate(text.split("\n")):
        top = 26 * row + (rng.uniform(-1.5, 1.5) if rng else 0)
        edges = _edges(source, proportional)
        for part in re.finditer(r"\S+(?: {1,3}\S+)*", source):
            for word in re.finditer(r"\S+", part[0]):
                start, stop = (part.start() + at for at in word.span())
                chars = [Char(source[n], 1, outline(*edges[n], top, top + 20)) for n in range(start, stop)]
                left, right = edges[start][0], edges[stop - 1][1]
                if rng:
                    left, right = left + rng.uniform(-1, 1), right + rng.uniform(-1, 1)
                ink = _ink(word[0]) if tight else (0, 20)
                margin = (3.5 if word[0] in ".-" else 1) * tight
                polygon = outline(left + margin, right - margin, top + ink[0], top + ink[1])
                words.append(Reading(word[0], 0.9, polygon, 0, chars))
                numbers.append(len(lines))
            polygon = outline(edges[part.start()][0], edges[part.end() - 1][1], top, top + 20)
            lines.append(Reading(" ".join(part[0].split()), 0.9, polygon))
    return Scene(lines, words, numbers, (6000, 6000))


def _edges(source, proportional):
    """In proportional type, a cell keeps its left edge, or its right one if it ends in a digit."""
    edges = [(10 * n, 10 * n + 10) for n in range(len(source))]
    for cell in re.finditer(r"\S+(?: \S+)*", source) if proportional else ():
        widths = [5 if c in _NARROW and c != "1" else 14 if c in _WIDE else 10 for c in cell[0]]
        x = 10 * cell.end() - sum(widths) if cell[0][-1].isdigit() else 10 * cell.start()
        for n, width in enumerate(widths, cell.start()):
            edges[n], x = (x, x + width), x + width
    return edges


def _ink(word):
    """The baseline is at 16 of 20."""
    if word in ".-":
        return (14, 16) if word == "." else (10, 12)
    return 7 if set(word) <= set("acegmnopqrsuvwxyz") else 2, 20 if set(word) & set("gjpqy") else 16
