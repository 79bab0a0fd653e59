"""From a crop's pixels to its reading."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum

from wildread.errors import ImageError
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Pixels
from wildread.recognition.answers import constrained_answers, free_answers
from wildread.recognition.characters import place_characters
from wildread.recognition.confidence import UNFITTED, confidence
from wildread.recognition.decoder import Decoder, DecoderConfig, Hypotheses
from wildread.recognition.model import ModelOutput, RecognitionModel
from wildread.recognition.orientation import OrientationConfig, orient
from wildread.results import Reading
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


def _length(crop: Crop) -> float:
    return max(crop.aspect, 1 / crop.aspect)


class TextRecogniser:
    def __init__(
        self,
        model: RecognitionModel,
        prior: WordPrior | None = None,
        calibration: Mapping[str, float] = UNFITTED,
        rotate: bool = True,
        decoding: Decoding = Decoding.FULL,
    ) -> None:
        self.model, self.calibration, self.rotate, self.decoding = model, calibration, rotate, decoding
        self.orientation_config, config = OrientationConfig(), DecoderConfig()
        self.decoder = Decoder(model, prior, config if decoding is Decoding.FULL else replace(config, settled=()))

    def for_detections(self) -> "TextRecogniser":
        """A copy for a photo's finds, which are straight already, nearly all upright, and often no text at all."""
        quick = copy.copy(self)
        quick.orientation_config = replace(self.orientation_config, doubt=0.3)
        settled = (0.6,) if self.decoding is Decoding.FULL else ()
        quick.decoder = Decoder(
            self.model, self.decoder.prior, replace(self.decoder.config, settled=settled, hopeless=-1)
        )
        return quick

    def judge(self, pixels: Pixels) -> tuple[Hypotheses, int] | None:
        """The ranked texts and their angle, or None where there is nothing to look at."""
        whole = Crop.whole(pixels)
        if min(whole.height, whole.width) < SMALLEST_SIDE or not (crop := whole.trimmed()):
            return None
        if _length(crop) > MAX_ASPECT:
            if _length(whole) > MAX_ASPECT:
                raise ImageError(f"a line may be at most {MAX_ASPECT} times as long as it is high")
            if min(crop.height, crop.width) < 2 * SMALLEST_SIDE:  # a rule across a blank field
                return None
            crop = whole
        output, angle = orient(self.model, crop.shrunk(AMPLE_SIDE), self.rotate, self.orientation_config)
        return self._verdict(output), angle

    def _verdict(self, output: ModelOutput) -> Hypotheses:
        if self.decoding is Decoding.CTC:
            return self.decoder.first_reading(output)
        if self.decoding is Decoding.PAPER and (own := self.model.head_reading(output)) is not None:
            return Hypotheses(self.decoder.rank([output], [self.model.case.fold(own)]), [output], searched=False)
        return self.decoder(output)

    def read(self, pixels: Pixels, constraint: Constraint | None = None) -> Reading:
        whole = Crop.whole(pixels)
        if judged := self.judge(pixels):
            hypotheses, angle = judged
            chance = confidence(hypotheses, self.calibration)
            answers = (
                constrained_answers(self.decoder, hypotheses, chance, constraint)
                if constraint
                else free_answers(self.decoder, hypotheses, chance)
            )
            if answers:
                (best, *others), corners, first = answers, whole.outline(), -angle // 90 % 4
                chars = place_characters(self.model, hypotheses.clearest, best.text, best.confidence)
                return Reading(best.text, best.confidence, corners[first:] + corners[:first], angle, chars, others)
        return Reading("", 0.0, whole.outline())
