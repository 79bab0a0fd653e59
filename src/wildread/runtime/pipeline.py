"""From a crop's pixels to its reading."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum

from wildread.errors import ImageError
from wildread.imaging.geometry import Patch
from wildread.imaging.prepare import Pixels
from wildread.results import Reading
from wildread.runtime.answers import constrained_answers, free_answers
from wildread.runtime.confidence import UNFITTED, confidence
from wildread.runtime.looks import Look, Viewer
from wildread.runtime.orientation import TurnRules, orient
from wildread.runtime.search import Effort, Search, Verdict
from wildread.runtime.spelling import place_characters
from wildread.text.constraints import Constraint
from wildread.text.prior import WordPrior

MAX_ASPECT = 400
"""The longest line, in heights: about 900 characters."""
SMALLEST_SIDE, AMPLE_SIDE = 4, 96


class Decoding(StrEnum):
    """How hard to try. All but the first are for comparing with the papers, and aren't calibrated."""

    FULL = "full"
    ONE_VIEW = "one-view"
    CTC = "ctc"
    PAPER = "paper"


def _length(patch: Patch) -> float:
    return max(patch.aspect, 1 / patch.aspect)


class CropPipeline:
    def __init__(
        self,
        viewer: Viewer,
        prior: WordPrior | None = None,
        calibration: Mapping[str, float] = UNFITTED,
        rotate: bool = True,
        decoding: Decoding = Decoding.FULL,
    ) -> None:
        self.viewer, self.calibration, self.rotate, self.decoding = viewer, calibration, rotate, decoding
        self.turn_rules, effort = TurnRules(), Effort()
        self.search = Search(viewer, prior, effort if decoding is Decoding.FULL else replace(effort, settled=()))

    def for_finds(self) -> "CropPipeline":
        """A copy for a photo's finds, which are straight already, nearly all upright, and often no text at all."""
        quick = copy.copy(self)
        quick.turn_rules = replace(self.turn_rules, doubt=0.3)
        settled = (0.6,) if self.decoding is Decoding.FULL else ()
        quick.search = Search(self.viewer, self.search.prior, replace(self.search.effort, settled=settled, hopeless=-1))
        return quick

    def judge(self, pixels: Pixels) -> tuple[Verdict, int] | None:
        """The ranked texts and their angle, or None where there is nothing to look at."""
        whole = Patch.whole(pixels)
        if min(whole.height, whole.width) < SMALLEST_SIDE or not (patch := whole.trimmed()):
            return None
        if _length(patch) > MAX_ASPECT:
            if _length(whole) > MAX_ASPECT:
                raise ImageError(f"a line may be at most {MAX_ASPECT} times as long as it is high")
            if min(patch.height, patch.width) < 2 * SMALLEST_SIDE:  # a rule across a blank field
                return None
            patch = whole
        look, angle = orient(self.viewer, patch.shrunk(AMPLE_SIDE), self.rotate, self.turn_rules)
        return self._verdict(look), angle

    def _verdict(self, look: Look) -> Verdict:
        if self.decoding is Decoding.CTC:
            return self.search.first_reading(look)
        if self.decoding is Decoding.PAPER and (own := self.viewer.head_reading(look)) is not None:
            return Verdict(self.search.rank([look], [self.viewer.case.fold(own)]), [look], searched=False)
        return self.search(look)

    def read(self, pixels: Pixels, constraint: Constraint | None = None) -> Reading:
        whole = Patch.whole(pixels)
        if judged := self.judge(pixels):
            verdict, angle = judged
            chance = confidence(verdict, self.calibration)
            answers = (
                constrained_answers(self.search, verdict, chance, constraint)
                if constraint
                else free_answers(self.search, verdict, chance)
            )
            if answers:
                (best, *others), corners, first = answers, whole.outline(), -angle // 90 % 4
                chars = place_characters(self.viewer, verdict.clearest, best.text, best.confidence)
                return Reading(best.text, best.confidence, corners[first:] + corners[:first], angle, chars, others)
        return Reading("", 0.0, whole.outline())
