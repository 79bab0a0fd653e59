"""Text that one pass can't take: a line past the widest bucket, or two rows."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from wildread.imaging.crop import Crop
from wildread.recognition.model import ModelOutput, RecognitionModel
from wildread.text.alphabet import BLANK
from wildread.text.ctc import Table, best_path

# In heights of the line.
_WINDOW, _OVERLAP, _WORD_GAP = 8.5, 2.5, 1.8


def run_in_windows(model: RecognitionModel, crops: Sequence[Crop]) -> list[ModelOutput]:
    """Run the network on crops of any width, in overlapping windows if need be."""
    windows = [windows_of(crop, model.buckets[-1].max_aspect) for crop in crops]
    outputs = iter(model.run([window for each in windows for window in each.values()]))
    return [
        _stitched(model, crop, list(each), [next(outputs) for _ in each])
        for crop, each in zip(crops, windows, strict=True)
    ]


def windows_of(crop: Crop, max_aspect: float) -> dict[int, Crop]:
    """By their left edges."""
    if crop.aspect <= max_aspect:
        return {0: crop}
    window = min(_WINDOW, max_aspect)
    overlap = window * _OVERLAP / _WINDOW
    count = math.ceil((crop.aspect - overlap) / (window - overlap))
    width = round(window * crop.height)
    lefts = np.linspace(0, crop.width - width, count).round().astype(int).tolist()
    return {left: crop.cut(left, 0, left + width, crop.height) for left in lefts}


def _stitched(model: RecognitionModel, crop: Crop, lefts: list[int], outputs: list[ModelOutput]) -> ModelOutput:
    if outputs[0].crop is crop:
        return outputs[0]
    count, width = len(outputs), outputs[0].crop.width
    places = [
        np.array([left + u * width for _, u in output.cells]) for left, output in zip(lefts, outputs, strict=True)
    ]

    seams = [
        _seam(outputs[n].folded, places[n], outputs[n + 1].folded, places[n + 1], crop.height) for n in range(count - 1)
    ]
    starts, stops = [0, *(start for _, start in seams)], [*(stop for stop, _ in seams), None]
    frames = np.concatenate([output.frames[a:b] for output, a, b in zip(outputs, starts, stops, strict=True)])
    along = np.concatenate([x[a:b] for x, a, b in zip(places, starts, stops, strict=True)])
    _space_wide_gaps(model, frames, along / crop.height)
    cells = [(crop, x / crop.width) for x in along.tolist()]
    inked = [1e-6 + len(output.spelt) for output in outputs]
    orientation = np.average([output.orientation for output in outputs], 0, inked)
    return ModelOutput(crop, frames, model.case.merge(frames), cells, orientation)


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


def _space_wide_gaps(model: RecognitionModel, frames: Table, along: Table) -> None:
    """No window may have seen both sides of a wide gap, and so none put a space in it."""
    if space := model.alphabet.index.get(" "):
        for (one, a), (other, b) in itertools.pairwise(zip(*best_path(frames), strict=True)):
            if space not in (one, other) and along[b] - along[a] > _WORD_GAP and b - a > 1:
                frames[(a + b) // 2] = _sure_frame(model, space)


def _sure_frame(model: RecognitionModel, number: int) -> Table:
    frame = np.full(model.alphabet.classes, 1e-12, np.float32)
    frame[number] = 1
    return frame


def run_on_rows(model: RecognitionModel, wholes: Sequence[ModelOutput]) -> list[ModelOutput | None]:
    """Read each crop again as two rows, joined as the model's labels are. None unless both have text."""
    rows = run_in_windows(model, [row.trimmed() or row for whole in wholes for row in whole.crop.rows()])
    return [_joined(model, *each) for each in zip(wholes, rows[::2], rows[1::2], strict=True)]


def _joined(model: RecognitionModel, whole: ModelOutput, upper: ModelOutput, lower: ModelOutput) -> ModelOutput | None:
    if not (upper.spelt and lower.spelt):
        return None
    between = model.alphabet.index.get(" ", BLANK) if model.config.space_between_rows else BLANK
    frames = np.vstack([upper.frames, _sure_frame(model, between), lower.frames])
    cells = [*upper.cells, (upper.crop, 1.0), *lower.cells]
    return ModelOutput(whole.crop, frames, model.case.merge(frames), cells, whole.orientation)
