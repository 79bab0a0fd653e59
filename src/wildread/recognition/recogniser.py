"""From crops' pixels to their readings."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Pixels
from wildread.logistic import logistic
from wildread.parallel import in_turn
from wildread.recognition.answers import constrained_answers, free_answers
from wildread.recognition.characters import place_characters
from wildread.recognition.confidence import UNFITTED, features
from wildread.recognition.decoder import Decoder, DecoderConfig, Hypotheses
from wildread.recognition.model import CtcModel, ModelOutput, RecognitionModel
from wildread.recognition.orientation import OrientationConfig, orient
from wildread.results import Alternative, Polygon, Reading
from wildread.results.reading import revised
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


def is_too_long(pixels: Pixels) -> bool:
    """Whether an image holds a line past `MAX_ASPECT`. The recogniser reads no text there."""
    if min(pixels.shape[:2]) < SMALLEST_SIDE or max(pixels.shape[:2]) <= MAX_ASPECT * min(pixels.shape[:2]):
        return False
    return bool((crop := Crop.whole(pixels).trimmed()) and _length(crop) > MAX_ASPECT)


def text_crop(pixels: Pixels) -> Crop | None:
    """The part of an image to show the network, or None if there is nothing to read."""
    whole = Crop.whole(pixels)
    if min(whole.height, whole.width) < SMALLEST_SIDE or not (crop := whole.trimmed()):
        return None
    if _length(crop) <= MAX_ASPECT:
        return crop.shrunk(AMPLE_SIDE)
    rule = min(crop.height, crop.width) < 2 * SMALLEST_SIDE  # across a blank field
    return None if rule or _length(whole) > MAX_ASPECT else whole.shrunk(AMPLE_SIDE)


class TextRecogniser:
    def __init__(
        self,
        model: RecognitionModel,
        prior: WordPrior | None = None,
        calibration: Mapping[str, float] = UNFITTED,
        rotate: bool = True,
        decoding: Decoding = Decoding.FULL,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`settings` are the decoder's, where they were fitted to the model."""
        self.model, self.calibration, self.rotate, self.decoding = model, calibration, rotate, decoding
        self.orientation_config, config = OrientationConfig(), DecoderConfig(**settings or {})
        self.decoder = Decoder(model, prior, config if decoding is Decoding.FULL else replace(config, settled=()))

    def expects(self, text: str) -> bool:
        """Whether a text is like the labels that the model was tuned on."""
        return bool(self.decoder.prior and self.decoder.prior.resembles_labels(text))

    def for_detections(self) -> TextRecogniser:
        """A copy for a photo's detections, which are straight already, nearly all upright, and often no text at all."""
        quick = copy.copy(self)
        quick.orientation_config = replace(self.orientation_config, doubt=0.3, tall=0.6)
        settled = (0.6,) if self.decoding is Decoding.FULL else ()
        quick.decoder = Decoder(
            self.model, self.decoder.prior, replace(self.decoder.config, settled=settled, hopeless=-1)
        )
        return quick

    @in_turn()
    def read(self, images: Sequence[Pixels], constraint: Constraint | None = None) -> list[Reading]:
        """One batch, on the caller's thread. `batched_map` spreads a longer stream."""
        return [self.reading(*each, constraint) for each in zip(images, self.recognise(images), strict=True)]

    def recognise(self, images: Sequence[Pixels], upright: Collection[int] = ()) -> list[Hypotheses | None]:
        """Each image's ranked texts, or None where there is nothing to read. The network runs in rounds.

        `upright` has the numbers of the images that are known to be.
        """
        crops = {n: crop for n, pixels in enumerate(images) if (crop := text_crop(pixels))}
        known = {place for place, n in enumerate(crops) if n in upright}
        oriented = orient(self.model, list(crops.values()), self.rotate, self.orientation_config, known)
        outputs = [output for output, _ in oriented]
        searching = self.decoding in (Decoding.FULL, Decoding.ONE_VIEW)
        decoded = self.decoder(outputs) if searching else map(self._by_one_head, outputs)
        results = (each._replace(angle=angle) for each, (_, angle) in zip(decoded, oriented, strict=True))
        return [next(results) if n in crops else None for n in range(len(images))]

    def _by_one_head(self, output: ModelOutput) -> Hypotheses:
        if self.decoding is Decoding.CTC:
            return self.decoder.first_reading(output)
        if (own := self.model.head_reading(output)) is None:
            return self.decoder([output])[0]
        return Hypotheses(self.decoder.rank([output], [self.model.case.fold(own)]), [output], searched=False)

    def chance_of(self, hypotheses: Hypotheses) -> float:
        """That the best text is right, by this network alone."""
        return logistic(features(hypotheses), self.calibration)

    def reading(
        self,
        pixels: Pixels,
        hypotheses: Hypotheses | None,
        constraint: Constraint | None = None,
        chance: float | None = None,
    ) -> Reading:
        """What `recognise` made of an image, with letter case, confidence, alternatives and places.

        `chance` is that of the best text, where more is known of it than this network says.
        """
        if hypotheses:
            chance = chance or self.chance_of(hypotheses)
            answers = (
                constrained_answers(self.decoder, hypotheses, chance, constraint)
                if constraint
                else free_answers(self.decoder, hypotheses, chance)
            )
            if answers:
                return reading_of(pixels, self.model, hypotheses, answers)
        return Reading("", 0.0, outline_of(pixels))


def reading_of(pixels: Pixels, model: CtcModel, hypotheses: Hypotheses, answers: list[Alternative]) -> Reading:
    (best, *others), angle = answers, hypotheses.angle
    chars = place_characters(model, hypotheses.clearest, best.text, best.confidence)
    return revised(Reading(best.text, best.confidence, outline_of(pixels, angle), angle, [], others), chars)


def outline_of(pixels: Pixels, angle: int = 0) -> Polygon:
    """An image's corners, from the top left of text at this angle."""
    height, width = map(float, pixels.shape[:2])
    corners, first = [(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)], -angle // 90 % 4
    return corners[first:] + corners[:first]
