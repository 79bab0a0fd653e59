"""Tie a text back to the image: each character's case, place and confidence."""

import math

from wildread.results import Char
from wildread.runtime.looks import Look, Viewer
from wildread.text.ctc import align


def _classes(viewer: Viewer, text: str) -> list[int]:
    """A caller's lexicon entry may hold a character, such as a combining accent, that has no class."""
    return [viewer.alphabet.index.get(character, 1) for character in viewer.case.fold(text)]


def with_case(viewer: Viewer, look: Look, folded: str) -> str:
    index, capital_of = viewer.alphabet.index, viewer.case.capital_of
    if capital_of.keys().isdisjoint(folded):
        return folded
    odds = []
    for character, peak in zip(folded, align(look.folded, _classes(viewer, folded)), strict=True):
        capital, small = index[capital_of.get(character, character)], index[character]
        odds.append(math.log((look.frames.item(peak, capital) + 1e-30) / (look.frames.item(peak, small) + 1e-30)))
    return viewer.case.restore(folded, odds)


def place_characters(viewer: Viewer, look: Look, text: str, confidence: float) -> list[Char]:
    """A box reaches halfway to each neighbour, and spans the height of its row."""
    classes = _classes(viewer, text)
    peaks = align(look.folded, classes)
    cells = [look.cells[peak] for peak in peaks]
    chars = []
    for position, (row, centre) in enumerate(cells):
        gaps = [
            abs(cells[other][1] - centre) if 0 <= other < len(cells) and cells[other][0] is row else None
            for other in (position - 1, position + 1)
        ]
        before, after = (gap if gap is not None else opposite or 2 for gap, opposite in (gaps, gaps[::-1]))
        widest = 1 if len(cells) == 1 else 0.8 / row.aspect
        left, right = max(centre - min(before / 2, widest), 0), min(centre + min(after / 2, widest), 1)
        # A character is right at least as often as the whole text.
        chance = min(max(look.folded.item(peaks[position], classes[position]), confidence), 1)
        chars.append(Char(text[position], round(chance, 4), row.outline(left, right)))
    return chars
