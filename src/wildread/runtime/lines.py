"""Text that one pass can't take: a line past the widest bucket, or two rows."""

import itertools
import math

import numpy as np

from wildread.imaging.geometry import Patch
from wildread.runtime.looks import Look, Viewer
from wildread.text.ctc import Table, best_path

# In heights of the line.
_WINDOW, _OVERLAP, _WORD_GAP = 8.5, 2.5, 1.8


def look_along(viewer: Viewer, patch: Patch) -> Look:
    """Look at a patch of any width, in overlapping windows if need be."""
    if patch.aspect <= viewer.buckets[-1].max_aspect:
        return viewer.look(patch)
    window = min(_WINDOW, viewer.buckets[-1].max_aspect)
    overlap = window * _OVERLAP / _WINDOW
    count = math.ceil((patch.aspect - overlap) / (window - overlap))
    width = round(window * patch.height)
    lefts = np.linspace(0, patch.width - width, count).round().astype(int).tolist()
    looks = [viewer.look(patch.cut(left, 0, left + width, patch.height)) for left in lefts]
    places = [np.array([left + u * width for _, u in look.cells]) for left, look in zip(lefts, looks, strict=True)]

    seams = [
        _seam(looks[n].folded, places[n], looks[n + 1].folded, places[n + 1], patch.height) for n in range(count - 1)
    ]
    starts, stops = [0, *(start for _, start in seams)], [*(stop for stop, _ in seams), None]
    frames = np.concatenate([look.frames[a:b] for look, a, b in zip(looks, starts, stops, strict=True)])
    along = np.concatenate([x[a:b] for x, a, b in zip(places, starts, stops, strict=True)])
    _space_wide_gaps(viewer, frames, along / patch.height)
    cells = [(patch, x / patch.width) for x in along.tolist()]
    inked = [1e-6 + len(look.spelt) for look in looks]
    layout = np.average([look.layout for look in looks], 0, inked)
    return Look(patch, frames, viewer.case.merge(frames), cells, layout)


def _seam(first: Table, first_x: Table, second: Table, second_x: Table, height: int) -> tuple[int, int]:
    """The frame at which to leave one window, and that at which to enter the next.

    They change over just after a character that both read at one place, so none is lost or doubled.
    """
    middle, reach = (first_x[-1] + second_x[0]) / 2, min((first_x[-1] - second_x[0]) / 2, 1.5 * height)
    ours, theirs = (_landmarks(frames) for frames in (first, second))
    shared = [
        (twin or other_twin, 3 * apart + abs(first_x[a] - middle), a, b)
        for (one, a, twin), (other, b, other_twin) in itertools.product(ours, theirs)
        if one == other
        and (apart := abs(first_x[a] - second_x[b])) < 0.3 * height
        and abs(first_x[a] - middle) < reach - 0.3 * height
    ]
    if not shared:
        return int(first_x.searchsorted(middle)), int(second_x.searchsorted(middle))
    *_, a, b = min(shared)
    return a + 1, b + 1


def _landmarks(frames: Table) -> list[tuple[int, int, bool]]:
    """Each character's class and frame, and whether it stands beside a twin that it could be taken for."""
    classes, peaks = best_path(frames)
    return [(c, peaks[n], classes[max(n - 1, 0) : n + 2].count(c) > 1) for n, c in enumerate(classes)]


def _space_wide_gaps(viewer: Viewer, frames: Table, along: Table) -> None:
    """No window may have seen both sides of a wide gap, and so none put a space in it."""
    if space := viewer.alphabet.index.get(" "):
        for (one, a), (other, b) in itertools.pairwise(zip(*best_path(frames), strict=True)):
            if space not in (one, other) and along[b] - along[a] > _WORD_GAP and b - a > 1:
                frames[(a + b) // 2] = _sure_frame(viewer, space)


def _sure_frame(viewer: Viewer, number: int) -> Table:
    frame = np.full(viewer.alphabet.classes, 1e-12, np.float32)
    frame[number] = 1
    return frame


def look_at_rows(viewer: Viewer, patch: Patch, layout: Table) -> Look | None:
    """Read each of two rows, and join them with a space. None unless both have text."""
    upper, lower = (look_along(viewer, row.trimmed() or row) for row in patch.rows())
    if not (upper.spelt and lower.spelt):
        return None
    frames = np.vstack([upper.frames, _sure_frame(viewer, viewer.alphabet.index.get(" ", 0)), lower.frames])
    cells = [*upper.cells, (upper.patch, 1.0), *lower.cells]
    return Look(patch, frames, viewer.case.merge(frames), cells, layout)
