"""Show a labelled crop in training as the reader will show it: turned upright, row by row, a long line in parts.

The label tells a crop's orientation: it is the one in which the starting model reads most of it.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from wildread.data.sample import Sample
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation, orientation_after
from wildread.recognition.model import ModelOutput, RecognitionModel
from wildread.recognition.stitching import run_in_windows
from wildread.text.alphabet import BLANK
from wildread.text.ctc import align, log_likelihoods

_LEGIBLE = 0.6
"""The share of a label from which a reading counts as a reading of it."""
_CLEARLY_BETTER = 0.3
_FAR_LIKELIER, _LEAST_LOG_PROB = 5.0, -4.0
"""In nats: for a whole label, and for each character."""
_TALL, _TWO_ROWS_WIDEST = 0.45, 5


class Arrangement(NamedTuple):
    rotation: int = 0
    """The counter-clockwise turns that make the text run left to right."""
    two_rows: bool = False


UPRIGHT, TWO_ROWS = Arrangement(), Arrangement(two_rows=True)


def find_arrangement(model: RecognitionModel, crop: Crop, label: str) -> Arrangement | None:
    """None if the model can't read the crop in any way."""
    if not model.has_orientation_head or (upright := _likeness(label, read(model, crop))) > 1 - _CLEARLY_BETTER:
        return UPRIGHT
    rotation = [1, 3] if crop.aspect < 1 and len(label) > 1 else [2] if len(label) > 1 else []
    others = {Arrangement(turns): _likeness(label, read(model, crop.turned(turns))) for turns in rotation}
    if _could_be_two_rows(crop, label):
        others[TWO_ROWS] = _row_break(model, crop, label)[0]
    best = max(others, key=others.__getitem__, default=None)
    if best and others[best] >= max(_LEGIBLE, upright + _CLEARLY_BETTER):
        return best
    if upright >= _LEGIBLE:
        return UPRIGHT
    if 3 * len(model.alphabet.missing(label)) > len(label):
        return None
    # A label may still be far likelier one way up, though the model would never have guessed it.
    fits = {r: label_log_prob(model, run_in_windows(model, [crop.turned(r)])[0], label) for r in [0, *rotation]}
    likeliest, length = max(fits, key=fits.__getitem__), sum(map(str.isalnum, label))
    clear = fits[likeliest] > max(sorted(fits.values())[-2:][0] + _FAR_LIKELIER, _LEAST_LOG_PROB * length)
    return Arrangement(likeliest) if clear and likeliest else None


def guess_arrangement(crop: Crop, label: str, usual: Arrangement) -> Arrangement:
    """For a crop that can't be read yet. `usual` is the arrangement of the legible crops of its shape."""
    if usual.two_rows and not _could_be_two_rows(crop, label):
        return UPRIGHT
    return Arrangement(1) if usual == UPRIGHT and crop.aspect < _TALL and len(label) > 2 else usual


def arrange(model: RecognitionModel, crop: Crop, label: str, arrangement: Arrangement) -> list[Sample]:
    """The samples that teach one crop. Any but an upright one is also shown whole, for the layout head."""
    if arrangement.two_rows:
        cut = _row_break(model, crop, label)[1]
        rows = zip(_rows(crop), (label[:cut].strip(), label[cut:].strip()), strict=True)
        parts = [sample for row, text in rows for sample in _parts(model, row, text)]
        return [*parts, Sample(crop.pixels, label, Orientation.TWO_ROWS)]
    if arrangement == UPRIGHT:
        return list(_parts(model, crop, label))
    turned = crop.turned(arrangement.rotation)
    stacked = (
        arrangement.rotation == 1 and run_in_windows(model, [turned])[0].orientation.argmax() == Orientation.STACKED
    )
    parts = [
        part._replace(orientation=Orientation.STACKED) if stacked else part for part in _parts(model, turned, label)
    ]
    return [*parts, Sample(crop.pixels, "", orientation_after(arrangement.rotation))]


def label_log_prob(model: RecognitionModel, output: ModelOutput, label: str) -> float:
    """Of its letters and digits alone."""
    frames = np.column_stack([output.folded, 1 - output.folded[:, BLANK]])  # one more class, for any new character
    frames[:, BLANK] += frames[:, [n for c, n in model.alphabet.index.items() if not c.isalnum()]].sum(1)
    classes = [model.alphabet.index.get(c, frames.shape[1] - 1) for c in model.case.fold(label) if c.isalnum()]
    return float(log_likelihoods(frames, [classes])[0])


def read(model: RecognitionModel, crop: Crop) -> str:
    """From one pass, without letter case."""
    return model.alphabet.decode(run_in_windows(model, [crop])[0].spelt)


def _likeness(label: str, reading: str) -> float:
    """Case, spaces and marks aside, since users' labels often leave them out."""
    one, other = ("".join(filter(str.isalnum, text.lower())) for text in (label, reading))
    return Levenshtein.normalized_similarity(one, other)


def _could_be_two_rows(crop: Crop, label: str) -> bool:
    return len(label) > 3 and crop.height >= 12 and crop.aspect < _TWO_ROWS_WIDEST


def _rows(crop: Crop) -> list[Crop]:
    return [row.trimmed() or row for row in crop.rows()]


def _row_break(model: RecognitionModel, crop: Crop, label: str) -> tuple[float, int]:
    """How well the worse row reads, and where in the label the second one starts."""
    upper, lower = (read(model, row) for row in _rows(crop))

    def fits(cut: int) -> tuple[float, float]:
        return _likeness(label[:cut], upper), _likeness(label[cut:], lower)

    cuts = range(2, len(label) - 1)
    best = max(cuts, key=lambda cut: (sum(fits(cut)) + 0.5 * (label[cut] == " "), -abs(2 * cut - len(label))))
    return min(fits(best)), best


def _parts(model: RecognitionModel, crop: Crop, label: str) -> Iterator[Sample]:
    """A line past the widest bucket is cut between characters, at spaces where it has them."""
    widest = model.buckets[-1].max_aspect * crop.height
    if crop.width <= widest or len(label) < 2:
        yield Sample(np.ascontiguousarray(crop.pixels), label, Orientation.UPRIGHT)
        return
    output = run_in_windows(model, [crop])[0]
    inked = [position for position, character in enumerate(label) if character != " "]
    frames = np.column_stack([output.folded, 1 - output.folded[:, 0]])  # one more class, for any new character
    classes = [model.alphabet.index.get(c, frames.shape[1] - 1) for c in model.case.fold(label)]
    places = [output.cells[peak][1] * crop.width for peak in align(frames, [classes])[0]]
    gaps = [(b, round((places[a] + places[b]) / 2)) for a, b in itertools.pairwise(inked)]

    start, left = 0, 0
    while start < len(label):
        ahead = [(position, x) for position, x in gaps if position > start and x > left]
        near = [(position, x) for position, x in ahead if x - left <= 0.8 * widest] or ahead[:1]
        spaces = [(position, x) for position, x in near if label[position - 1] == " "]
        last = crop.width - left <= widest or not near
        stop, right = (len(label), crop.width) if last else (spaces or near)[-1]
        yield Sample(np.ascontiguousarray(crop.pixels[:, left:right]), label[start:stop].strip(), Orientation.UPRIGHT)
        start, left = stop, right
