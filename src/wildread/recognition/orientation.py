"""Which way does a crop's text lie? A turn is kept only if it reads clearly better."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation
from wildread.recognition.model import ModelOutput, RecognitionModel
from wildread.recognition.stitching import run_in_windows, run_on_rows
from wildread.text.ctc import best_path
from wildread.text.symmetry import shows_its_way_up


@dataclass(frozen=True)
class OrientationConfig:
    """Chosen on the validation sets."""

    doubt: float = 0.05
    """The layout head's chance from which a turn is worth a look."""
    tall: float = 0.8
    """Under this width-to-height ratio, a crop that reads badly is tried on its side."""
    margin: float = 2.0
    """How many nats better a turn must read."""
    ambiguous: float = 3.0
    """How many more, if the turned text would also be text upside down."""
    two_rows: float = 0.5


class Oriented(NamedTuple):
    output: ModelOutput
    angle: int


def readable(output: ModelOutput) -> float:
    """The log-probability that the text lies as the network can read it."""
    return math.log(
        max(1 - float(output.orientation[Orientation.UPSIDE_DOWN] + output.orientation[Orientation.SIDEWAYS]), 1e-6)
    )


def _clarity(output: ModelOutput) -> float:
    """How decided the frames are, as a log-probability a character. No text is no reading at all."""
    return 4 * output.decidedness / len(output.spelt) if output.spelt else -4.0


def _merit(output: ModelOutput) -> float:
    """The log-odds that the text lies as it should, less a penalty for reading badly."""
    fine = readable(output)
    return fine - math.log(max(1 - math.exp(fine), 1e-6)) + _clarity(output)


def orient(model: RecognitionModel, crop: Crop, rotate: bool, rules: OrientationConfig) -> Oriented:
    best = Oriented(upright := run_in_windows(model, crop), 0)
    if not model.has_orientation_head:
        return best

    rotation = [2] if rotate and upright.orientation[Orientation.UPSIDE_DOWN] > rules.doubt else []
    if upright.orientation[Orientation.SIDEWAYS] > 3 * rules.doubt or (
        crop.aspect < rules.tall and _clarity(upright) < -1
    ):
        rotation += [1, 3] if rotate else [1]
    to_beat = _merit(upright) + rules.margin if rotation else 0
    for quarter in rotation:
        output = run_in_windows(model, crop.turned(quarter))
        stacked, merit = bool(output.orientation.argmax() == Orientation.STACKED), _merit(output)
        if not shows_its_way_up(model.alphabet.decode(best_path(output.frames)[0])):
            merit -= rules.ambiguous
        if output.spelt and (rotate or stacked) and merit > to_beat:
            best, to_beat = Oriented(output, (90 * stacked - 90 * quarter) % 360), merit

    output = best.output
    if output.orientation[Orientation.TWO_ROWS] > rules.two_rows and output.crop.height >= 12:
        rows = run_on_rows(model, output.crop, output.orientation)
        if rows and _clarity(rows) > _clarity(output) - 0.5:
            return Oriented(rows, best.angle)
    return best
