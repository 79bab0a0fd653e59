"""Read a photo's detected lines. One that the line recogniser can't make out is left to the word detections."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wildread.detection.kernels import Detection
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion, box_corners, polygon_of
from wildread.layout.reading_order import chains
from wildread.layout.words import PlacedWord
from wildread.logistic import log_odds, logistic
from wildread.parallel import batched_map
from wildread.recognition.line_model import LineOutput
from wildread.recognition.line_recogniser import LineRecogniser, legibility
from wildread.recognition.line_words import LineWord, chars_of, word_inks
from wildread.recognition.recogniser import MAX_ASPECT
from wildread.results import Reading
from wildread.spotting.regions import plainness
from wildread.text.alphabet import UNKNOWN

UNFITTED = {"base": -0.5, "reading": 0.9, "core": 0.4, "short": -0.5, "plain": 0.5, "alone": 0.0, "line": 0.1}
"""The weights of a word's `features`."""

# Chosen on the validation sets.
_SIDES, _ENDS = 0.14, 0.3
"""A line's margins, in heights."""
_LEVEL = 1.15
"""A line is level if its upright box is no more than this many times as high."""
_WIDEST_BREAK = 0.7
"""In heights. A narrower gap in a line's kernel may be within a word."""
_LEGIBLE, _LEGIBLE_PRINT, _LEGIBLE_ALONE, _PLAIN = 0.9, 0.7, 0.985, 0.3
_PADDING, _NARROWEST = 0.1, 0.4
"""Layout takes words with room around them, as the detector gives them. In heights."""


class ReadLine(NamedTuple):
    is_print: bool
    words: list[PlacedWord]
    features: list[dict[str, float]]
    """For each word."""


class RegionLineRecogniser:
    def __init__(self, recogniser: LineRecogniser, rotate: bool, calibration: Mapping[str, float] = UNFITTED) -> None:
        self.recogniser, self.rotate, self.calibration = recogniser, rotate, calibration

    def read(self, photo: Pixels, detections: Sequence[Detection], threads: int = 1) -> list[ReadLine]:
        """Those that are legible. Each word's confidence allows for a false or partial detection."""

        def read_batch(batch: list[Detection]) -> list[ReadLine]:
            legible = [each for detection in batch if (each := self._legible(photo, detection))]
            read = self.recogniser.read([line for _, line, _ in legible])
            return [self._placed(*each, words) for each, words in zip(legible, read, strict=True) if words]

        return list(batched_map(read_batch, mended(detections), threads))

    def _legible(self, photo: Pixels, detection: Detection) -> tuple[Detection, LineOutput, float] | None:
        region = detection.region
        if not self.rotate and region.rotation:
            return None
        wide = region.grown(_SIDES, _ENDS)
        if wide.length > MAX_ASPECT * wide.height:  # a rule, or a fence
            return None
        line, rotation = self.recogniser.upright(_cut(photo, wide), self.rotate)
        plain = plainness(line.crop.pixels[:, :: max(line.crop.width // 200, 1)])
        least = _LEGIBLE_PRINT if plain > _PLAIN else _LEGIBLE if len(line.spans) > 1 else _LEGIBLE_ALONE
        known = [span for span in line.spans if span.text != UNKNOWN]
        if legibility(line._replace(spans=known)) < least or 2 * len(known) < len(line.spans):
            return None
        return detection._replace(region=region.turned(rotation)), line, plain

    def _placed(self, detection: Detection, line: LineOutput, plain: float, words: list[LineWord]) -> ReadLine:
        top, bottom = _SIDES / (1 + 2 * _SIDES), (1 + _SIDES) / (1 + 2 * _SIDES)
        length = sum(len(word.text) for word in words)
        shared = {
            "base": 1,
            "core": log_odds(detection.score),
            "short": length < 3,
            "plain": plain,
            "alone": not words[1:],
        }
        shared["line"] = log_odds(legibility(line))
        placed, features, height = [], [], detection.region.height / line.crop.region.length
        for word, ink in zip(words, word_inks(line, words), strict=True):
            left, right = ink.edges[0], ink.edges[-1]
            padding = max(_PADDING * height, (_NARROWEST * height - right + left) / 2)
            pieces = 1 if len(detection.region.top) == 2 else math.ceil((right - left) / height / 2)
            region = line.crop.region.part(left - padding, top, right + padding, bottom, pieces)
            tight = line.crop.region.part(left, ink.top, right, ink.bottom, pieces)
            points = line.crop.place([(edge, down) for down in (top, bottom) for edge in ink.edges])
            chars = chars_of(word, *np.split(points, 2))
            features.append(shared | {"reading": log_odds(word.confidence)})
            share = 1 if UNKNOWN in word.text else logistic(features[-1], self.calibration) / word.confidence
            reading = Reading(word.text, word.confidence, polygon_of(tight.outline), 0, chars, word.alternatives)
            placed.append(PlacedWord(region, reading).doubted(share))
        return ReadLine(plain > _PLAIN, placed, features)


def _cut(photo: Pixels, region: TextRegion) -> Crop:
    """A level line is taken pixel for pixel, as resampling would blur a screen's small print."""
    left, top, right, bottom = map(round, region.bounds)
    inside = min(left, top) >= 0 and right <= photo.shape[1] and bottom <= len(photo)
    if inside and not region.rotation and 4 <= bottom - top < min(_LEVEL * region.height + 1, 64):
        spare = int((bottom - top - region.height) / 2 + 0.5)
        top, bottom = top + spare, bottom - spare
        return Crop(photo[top:bottom, left:right], TextRegion.of_corners(box_corners(left, top, right, bottom)))
    return Crop(region.cut(photo), region)


def mended(detections: Sequence[Detection]) -> list[Detection]:
    """With the pieces of a broken line joined again."""
    joined = []
    for numbers in chains([detection.region for detection in detections], _WIDEST_BREAK):
        pieces = [detections[number] for number in numbers]
        region = TextRegion.joining([piece.region for piece in pieces])
        joined.append(Detection(region, max(pieces, key=lambda piece: piece.region.length).score))
    return joined
