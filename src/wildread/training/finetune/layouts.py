"""Show a labelled crop in training as the reader will show it: turned upright, row by row, a long line in parts.

The label tells how a crop lies: it is the way in which the starting model reads most of it.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from wildread.data.sample import Sample
from wildread.imaging.geometry import Patch
from wildread.imaging.prepare import Layout, layout_after
from wildread.runtime.lines import look_along
from wildread.runtime.looks import Viewer
from wildread.text.ctc import align
from wildread.text.symmetry import shows_its_way_up

_LEGIBLE = 0.6
"""The share of a label from which a reading counts as a reading of it."""
_CLEARLY_BETTER = 0.3
_TALL, _TWO_ROWS_WIDEST = 0.45, 5


class Lie(NamedTuple):
    quarters: int = 0
    """The counter-clockwise turns that make the text run left to right."""
    two_rows: bool = False


UPRIGHT, TWO_ROWS = Lie(), Lie(two_rows=True)


def find_lie(viewer: Viewer, patch: Patch, label: str) -> Lie | None:
    """None if the model can't read the crop in any way."""
    if not viewer.knows_layout or (upright := _likeness(label, read(viewer, patch))) > 1 - _CLEARLY_BETTER:
        return UPRIGHT
    quarters = [1, 3] if patch.aspect < 1 and len(label) > 1 else [2] if shows_its_way_up(label) else []
    others = {Lie(turns): _likeness(label, read(viewer, patch.turned(turns))) for turns in quarters}
    if _could_be_two_rows(patch, label):
        others[TWO_ROWS] = _row_break(viewer, patch, label)[0]
    best = max(others, key=others.__getitem__, default=None)
    if best and others[best] >= max(_LEGIBLE, upright + _CLEARLY_BETTER):
        return best
    return UPRIGHT if upright >= _LEGIBLE else None


def guess_lie(patch: Patch, label: str, usual: Lie) -> Lie:
    """For a crop that can't be read yet. `usual` is how the legible crops of its shape lie."""
    if usual.two_rows and not _could_be_two_rows(patch, label):
        return UPRIGHT
    return Lie(1) if usual == UPRIGHT and patch.aspect < _TALL and len(label) > 2 else usual


def arrange(viewer: Viewer, patch: Patch, label: str, lie: Lie) -> list[Sample]:
    """The samples that teach one crop. Any but an upright one is also shown whole, for the layout head."""
    if lie.two_rows:
        cut = _row_break(viewer, patch, label)[1]
        rows = zip(_rows(patch), (label[:cut].strip(), label[cut:].strip()), strict=True)
        parts = [sample for row, text in rows for sample in _parts(viewer, row, text)]
        return [*parts, Sample(patch.pixels, label, Layout.TWO_ROWS)]
    if lie == UPRIGHT:
        return list(_parts(viewer, patch, label))
    turned = patch.turned(lie.quarters)
    stacked = lie.quarters == 1 and look_along(viewer, turned).layout.argmax() == Layout.STACKED
    parts = [part._replace(layout=Layout.STACKED) if stacked else part for part in _parts(viewer, turned, label)]
    return [*parts, Sample(patch.pixels, "", layout_after(lie.quarters))]


def read(viewer: Viewer, patch: Patch) -> str:
    """From one look, without letter case."""
    return viewer.alphabet.decode(look_along(viewer, patch).spelt)


def _likeness(label: str, reading: str) -> float:
    """Case, spaces and marks aside, since users' labels often leave them out."""
    one, other = ("".join(filter(str.isalnum, text.lower())) for text in (label, reading))
    return Levenshtein.normalized_similarity(one, other)


def _could_be_two_rows(patch: Patch, label: str) -> bool:
    return len(label) > 3 and patch.height >= 12 and patch.aspect < _TWO_ROWS_WIDEST


def _rows(patch: Patch) -> list[Patch]:
    return [row.trimmed() or row for row in patch.rows()]


def _row_break(viewer: Viewer, patch: Patch, label: str) -> tuple[float, int]:
    """How well the worse row reads, and where in the label the second one starts."""
    upper, lower = (read(viewer, row) for row in _rows(patch))

    def fits(cut: int) -> tuple[float, float]:
        return _likeness(label[:cut], upper), _likeness(label[cut:], lower)

    cuts = range(2, len(label) - 1)
    best = max(cuts, key=lambda cut: (sum(fits(cut)) + 0.5 * (label[cut] == " "), -abs(2 * cut - len(label))))
    return min(fits(best)), best


def _parts(viewer: Viewer, patch: Patch, label: str) -> Iterator[Sample]:
    """A line past the widest bucket is cut between characters, at spaces where it has them."""
    widest = viewer.buckets[-1].max_aspect * patch.height
    if patch.width <= widest or len(label) < 2:
        yield Sample(np.ascontiguousarray(patch.pixels), label, Layout.UPRIGHT)
        return
    look = look_along(viewer, patch)
    inked = [position for position, character in enumerate(label) if character != " "]
    frames = np.column_stack([look.folded, 1 - look.folded[:, 0]])  # one more class, for any new character
    classes = [viewer.alphabet.index.get(c, frames.shape[1] - 1) for c in viewer.case.fold(label)]
    places = [look.cells[peak][1] * patch.width for peak in align(frames, [classes])[0]]
    gaps = [(b, round((places[a] + places[b]) / 2)) for a, b in itertools.pairwise(inked)]

    start, left = 0, 0
    while start < len(label):
        ahead = [(position, x) for position, x in gaps if position > start and x > left]
        near = [(position, x) for position, x in ahead if x - left <= 0.8 * widest] or ahead[:1]
        spaces = [(position, x) for position, x in near if label[position - 1] == " "]
        last = patch.width - left <= widest or not near
        stop, right = (len(label), patch.width) if last else (spaces or near)[-1]
        yield Sample(np.ascontiguousarray(patch.pixels[:, left:right]), label[start:stop].strip(), Layout.UPRIGHT)
        start, left = stop, right
