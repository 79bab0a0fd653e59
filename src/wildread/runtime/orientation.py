"""Which way does a crop's text lie? A turn is kept only if it reads clearly better."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wildread.imaging.geometry import Patch
from wildread.imaging.prepare import Layout
from wildread.runtime.lines import look_along, look_at_rows
from wildread.runtime.looks import Look, Viewer
from wildread.text.ctc import best_path
from wildread.text.symmetry import shows_its_way_up


@dataclass(frozen=True)
class TurnRules:
    doubt: float = 0.05
    """The layout head's chance from which a turn is worth a look."""
    tall: float = 0.6
    """Under this width-to-height ratio, a crop that reads badly is tried on its side."""
    margin: float = 1.0
    """How many nats better a turn must read."""
    clarity_weight: float = 1.0
    two_rows: float = 0.5


class Oriented(NamedTuple):
    look: Look
    angle: int


def readable(look: Look) -> float:
    """The log-probability that the text lies as the network can read it."""
    return math.log(max(1 - float(look.layout[Layout.UPSIDE_DOWN] + look.layout[Layout.SIDEWAYS]), 1e-6))


def _clarity(look: Look) -> float:
    """How decided the frames are, as a log-probability a character. No text is no reading at all."""
    return 4 * float(np.log(look.folded.max(1)).sum()) / len(look.spelt) if look.spelt else -4.0


def orient(viewer: Viewer, patch: Patch, rotate: bool, rules: TurnRules) -> Oriented:
    best = Oriented(upright := look_along(viewer, patch), 0)
    if not viewer.knows_layout:
        return best

    def merit(look: Look) -> float:
        return readable(look) + rules.clarity_weight * _clarity(look)

    quarters = [2] if rotate and upright.layout[Layout.UPSIDE_DOWN] > rules.doubt else []
    to_beat = merit(upright) + rules.margin
    if upright.layout[Layout.SIDEWAYS] > rules.doubt or patch.aspect < rules.tall:
        quarters += [1, 3] if rotate else [1]
    for quarter in quarters:
        if to_beat > 0:  # no merit is above 0
            break
        look = look_along(viewer, patch.turned(quarter))
        stacked = look.layout.argmax() == Layout.STACKED
        if quarter == 2 and not shows_its_way_up(viewer.alphabet.decode(best_path(look.frames)[0])):
            continue
        if (rotate or stacked) and merit(look) > to_beat:
            best, to_beat = Oriented(look, (90 * stacked - 90 * quarter) % 360), merit(look)

    look = best.look
    if look.layout[Layout.TWO_ROWS] > rules.two_rows and look.patch.height >= 12:
        rows = look_at_rows(viewer, look.patch, look.layout)
        if rows and _clarity(rows) > _clarity(look) - 0.5:
            return Oriented(rows, best.angle)
    return best
