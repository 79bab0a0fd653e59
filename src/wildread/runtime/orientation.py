"""Which way does a crop's text lie? A turn is kept only if it reads clearly better."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from wildread.imaging.geometry import Patch
from wildread.imaging.prepare import Layout
from wildread.runtime.lines import look_along, look_at_rows
from wildread.runtime.looks import Look, Viewer
from wildread.text.ctc import best_path
from wildread.text.symmetry import shows_its_way_up


@dataclass(frozen=True)
class TurnRules:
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
    look: Look
    angle: int


def readable(look: Look) -> float:
    """The log-probability that the text lies as the network can read it."""
    return math.log(max(1 - float(look.layout[Layout.UPSIDE_DOWN] + look.layout[Layout.SIDEWAYS]), 1e-6))


def _clarity(look: Look) -> float:
    """How decided the frames are, as a log-probability a character. No text is no reading at all."""
    return 4 * look.decidedness / len(look.spelt) if look.spelt else -4.0


def _merit(look: Look) -> float:
    """The log-odds that the text lies as it should, less a penalty for reading badly."""
    fine = readable(look)
    return fine - math.log(max(1 - math.exp(fine), 1e-6)) + _clarity(look)


def orient(viewer: Viewer, patch: Patch, rotate: bool, rules: TurnRules) -> Oriented:
    best = Oriented(upright := look_along(viewer, patch), 0)
    if not viewer.knows_layout:
        return best

    quarters = [2] if rotate and upright.layout[Layout.UPSIDE_DOWN] > rules.doubt else []
    if upright.layout[Layout.SIDEWAYS] > 3 * rules.doubt or (patch.aspect < rules.tall and _clarity(upright) < -1):
        quarters += [1, 3] if rotate else [1]
    to_beat = _merit(upright) + rules.margin if quarters else 0
    for quarter in quarters:
        look = look_along(viewer, patch.turned(quarter))
        stacked, merit = bool(look.layout.argmax() == Layout.STACKED), _merit(look)
        if not shows_its_way_up(viewer.alphabet.decode(best_path(look.frames)[0])):
            merit -= rules.ambiguous
        if look.spelt and (rotate or stacked) and merit > to_beat:
            best, to_beat = Oriented(look, (90 * stacked - 90 * quarter) % 360), merit

    look = best.look
    if look.layout[Layout.TWO_ROWS] > rules.two_rows and look.patch.height >= 12:
        rows = look_at_rows(viewer, look.patch, look.layout)
        if rows and _clarity(rows) > _clarity(look) - 0.5:
            return Oriented(rows, best.angle)
    return best
