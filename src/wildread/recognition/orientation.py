"""Which way is a crop's text turned? A turn is kept only if it reads clearly better."""

import math
from collections.abc import Collection, Sequence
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
    """The layout head's chance from which a turn is worth a pass."""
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


def orient(
    model: RecognitionModel, crops: Sequence[Crop], rotate: bool, config: OrientationConfig, known: Collection[int] = ()
) -> list[Oriented]:
    """Three rounds: every crop as it stands, the turns of those in doubt, and the rows of those with two.

    `known` has the numbers of the crops that are known to be upright.
    """
    upright = run_in_windows(model, crops)
    best = [Oriented(output, 0) for output in upright]
    if not model.has_orientation_head:
        return best

    turns = [
        (n, rotation)
        for n, each in enumerate(upright)
        if n not in known
        for rotation in _rotations(each, rotate, config)
    ]
    to_beat = {n: _merit(upright[n]) + config.margin for n, _ in turns}
    for (n, rotation), output in zip(turns, run_in_windows(model, [crops[n].turned(r) for n, r in turns]), strict=True):
        stacked, merit = bool(output.orientation.argmax() == Orientation.STACKED), _merit(output)
        if not shows_its_way_up(model.alphabet.decode(best_path(output.frames)[0])):
            merit -= config.ambiguous
        if output.spelt and (rotate or stacked) and merit > to_beat[n]:
            best[n], to_beat[n] = Oriented(output, (90 * stacked - 90 * rotation) % 360), merit

    two_rows = {
        n: output
        for n, (output, _) in enumerate(best)
        if output.orientation[Orientation.TWO_ROWS] > config.two_rows and output.crop.height >= 12
    }
    for n, rows in zip(two_rows, run_on_rows(model, list(two_rows.values())), strict=True):
        if rows and _clarity(rows) > _clarity(two_rows[n]) - 0.5:
            best[n] = Oriented(rows, best[n].angle)
    return best


def _rotations(upright: ModelOutput, rotate: bool, config: OrientationConfig) -> list[int]:
    """The quarter turns that are worth trying."""
    rotations = [2] if rotate and upright.orientation[Orientation.UPSIDE_DOWN] > config.doubt else []
    tall_and_unclear = upright.crop.aspect < config.tall and _clarity(upright) < -1
    if upright.orientation[Orientation.SIDEWAYS] > 3 * config.doubt or tall_and_unclear:
        rotations += [1, 3] if rotate else [1]
    return rotations
