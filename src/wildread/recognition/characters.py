"""Tie a text back to the image: each character's case, place and confidence."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from wildread.imaging.crop import place_through
from wildread.imaging.region import TextRegion, polygon_of
from wildread.recognition.model import CtcModel, ModelOutput
from wildread.results import Char, Polygon
from wildread.text.ctc import align


def _classes(model: CtcModel, text: str) -> list[int]:
    """A caller's lexicon entry may hold a character, such as a combining accent, that has no class."""
    return [model.alphabet.index.get(character, 1) for character in model.case.fold(text)]


def _peaks(model: CtcModel, output: ModelOutput, texts: list[str]) -> list[list[int]]:
    keys = [tuple(_classes(model, text)) for text in texts]
    if new := [key for key in keys if key not in output.peaks]:
        output.peaks.update(zip(new, align(output.folded, new), strict=True))
    return [output.peaks[key] for key in keys]


def with_case(model: CtcModel, output: ModelOutput, texts: list[str]) -> list[str]:
    """Case-folded texts, each letter in the case that its own frame shows."""
    index, capital_of = model.alphabet.index, model.case.capital_of

    def capital_odds(character: str, peak: int) -> float:
        capital, small = (output.frames.item(peak, index[c]) for c in (capital_of.get(character, character), character))
        return math.log((capital + 1e-30) / (small + 1e-30))

    return [
        model.case.restore(text, list(map(capital_odds, text, peaks, strict=False)))
        for text, peaks in zip(texts, _peaks(model, output, texts), strict=True)
    ]


def place_characters(model: CtcModel, output: ModelOutput, text: str, confidence: float) -> Callable[[], list[Char]]:
    """What makes the characters. A box reaches halfway to each neighbour, and spans the height of its row."""
    classes = _classes(model, text)
    (peaks,) = _peaks(model, output, [text])
    cells = [output.cells[peak] for peak in peaks]
    chances, corners = [], defaultdict[int, list[tuple[float, float]]](list)  # by row
    for position, (row, centre) in enumerate(cells):
        gaps = [
            abs(cells[other][1] - centre) if 0 <= other < len(cells) and cells[other][0] is row else None
            for other in (position - 1, position + 1)
        ]
        before, after = (gap if gap is not None else opposite or 2 for gap, opposite in (gaps, gaps[::-1]))
        widest = 1 if len(cells) == 1 else 0.8 / row.aspect
        left, right = max(centre - min(before / 2, widest), 0), min(centre + min(after / 2, widest), 1)
        # A character is right at least as often as the whole text.
        chances.append(round(min(max(output.folded.item(peaks[position], classes[position]), confidence), 1), 4))
        corners[id(row)] += [(left, 0), (right, 0), (right, 1), (left, 1)]
    regions = {id(row): row.regions for row, _ in cells}
    return partial(_chars, text, chances, [(regions[key], shares) for key, shares in corners.items()])


def _chars(text: str, chances: list[float], rows: list[tuple[list[TextRegion], Polygon]]) -> list[Char]:
    points = [point for regions, shares in rows for point in polygon_of(place_through(regions, shares))]
    return [Char(text[n], chance, points[4 * n : 4 * n + 4]) for n, chance in enumerate(chances)]
