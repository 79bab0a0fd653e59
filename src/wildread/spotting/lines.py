"""Read a photo's detected lines. One that the line recogniser can't make out is left to the word detections."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from wildread.detection.kernels import Detection
from wildread.imaging.crop import Crop
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion, box_corners, polygon_of
from wildread.layout.reading_order import chains
from wildread.layout.words import PlacedWord
from wildread.logistic import log_odds, logistic
from wildread.parallel import batched_map, in_turn
from wildread.recognition.line_model import LineOutput
from wildread.recognition.line_recogniser import LineRecogniser, legibility
from wildread.recognition.line_words import LineWord, chars_of, word_inks
from wildread.recognition.recogniser import MAX_ASPECT
from wildread.results import Reading
from wildread.results.reading import revised
from wildread.spotting.ink import cells_of, plainness, plainness_around, with_marks
from wildread.text.alphabet import UNKNOWN

_WEIGHTS = {"base": -0.5, "reading": 0.9, "core": 0.4, "short": -0.5, "plain": 0.5, "alone": 0.0, "line": 0.1}
UNFITTED = {"print_words": _WEIGHTS, "scene_words": _WEIGHTS | {"base": -1.0}}
"""The weights of a word's features, in a line of print and in any other."""

# Chosen on the validation sets.
_SIDES, _ENDS = 0.14, 0.3
"""A line's margins, in heights."""
_LEVEL = 1.15
"""A line is level if its upright box is no more than this many times as high."""
_WIDEST_BREAK = 0.7
"""In heights. A narrower gap in a line's kernel may be within a word."""
_LEGIBLE_PRINT, _LEGIBLE_BUSY, _LEGIBLE, _LEGIBLE_ALONE, _PLAIN = 0.7, 0.8, 0.93, 0.985, 0.3
"""The least legibility of a line: on plain ground, on a page without that, in a street, and of one word there."""
_LEGIBLE_SIGN = 0.4
"""One or two characters in print may be plain to see, and yet be either of two that look alike."""
_LEAST_SCENE_SCORE, _SHORTEST_SCENE = 0.7, 4
"""Off print, a line that is fainter, or fewer heights long, is left to the word detections."""
_TURNABLE, _BATCH = 2, 12
"""The least width, in heights, of a line that may be upside down; and the most lines in one batch."""
_PAGE_LINES = 10
"""A photo with this many lines of some length is a page of print, even if its ground isn't plain."""
_PADDING, _NARROWEST = 0.1, 0.4
"""Layout takes words with room around them, as the detector gives them. In heights."""


class _Legible(NamedTuple):
    detection: Detection
    output: LineOutput
    plainness: float
    is_print: bool


class ReadLine(NamedTuple):
    region: TextRegion
    is_print: bool
    words: list[PlacedWord]
    features: list[dict[str, float]]
    """For each word."""


class RegionLineRecogniser:
    def __init__(
        self, recogniser: LineRecogniser, rotate: bool, calibration: Mapping[str, Mapping[str, float]]
    ) -> None:
        self.recogniser, self.rotate, self.calibration = recogniser, rotate, calibration

    def read(self, photo: Pixels, detections: Sequence[Detection], threads: int = 1) -> list[ReadLine]:
        """Those that are legible. Each word's confidence allows for a false or partial detection."""
        on_a_page = sum(region.length > 3 * region.height for region, _ in detections) >= _PAGE_LINES

        detections = mended(detections)
        regions = [detection.region for detection in detections]
        neighbours = Neighbours(regions)

        def worth_reading(number: int) -> list[Detection]:
            region, score = detections[number]
            if on_a_page or plainness_around(photo, region) > _PLAIN:
                return [Detection(with_marks(photo, regions, number, neighbours), score)]
            is_clear_line = score >= _LEAST_SCENE_SCORE and region.length > _SHORTEST_SCENE * region.height
            return [detections[number]] * is_clear_line

        @in_turn()
        def read_batch(batch: list[int]) -> list[ReadLine]:
            tried, legible = [each for number in batch for each in worth_reading(number)], []
            for detection, line in zip(tried, self._legible(photo, tried, on_a_page), strict=True):
                legible += [line] if line else self._digits_down(photo, detection, on_a_page)
            read = self.recogniser.read([each.output for each in legible])
            return [self._placed(each, words) for each, words in zip(legible, read, strict=True) if words]

        return list(batched_map(read_batch, range(len(detections)), threads, _BATCH))

    def _legible(self, photo: Pixels, detections: Sequence[Detection], on_a_page: bool) -> list[_Legible | None]:
        wide = (detection.region.grown(_SIDES, _ENDS) for detection in detections)
        crops = {
            n: _cut(photo, region, grey=on_a_page)
            for n, region in enumerate(wide)
            if (self.rotate or not region.rotation) and region.length <= MAX_ASPECT * region.height  # or it is a rule
        }
        read = self.recogniser.upright(list(crops.values()), _TURNABLE if self.rotate else math.inf)
        judged = {n: _if_legible(detections[n], *each, on_a_page) for n, each in zip(crops, read, strict=True)}
        return [judged.get(n) for n in range(len(detections))]

    def _digits_down(self, photo: Pixels, column: Detection, on_a_page: bool) -> list[_Legible]:
        """A table's column of short numbers is detected as stacked letters are."""
        if column.region.rotation % 2 == 0 or not (on_a_page or plainness_around(photo, column.region) > _PLAIN):
            return []
        cells = [Detection(cell, column.score) for cell in cells_of(photo, column.region)]
        read = list(filter(None, self._legible(photo, cells, True)))
        return read if 2 * sum(cell.output.text.isdigit() for cell in read) > len(read) else []

    def _placed(self, legible: _Legible, words: list[LineWord]) -> ReadLine:
        detection, line, plain, is_print = legible
        top, bottom = _SIDES / (1 + 2 * _SIDES), (1 + _SIDES) / (1 + 2 * _SIDES)
        shared = {
            "base": 1,
            "core": log_odds(detection.score),
            "short": sum(len(word.text) for word in words) < 3,
            "plain": plain,
            "alone": not words[1:],
            "line": log_odds(legibility(line)),
        }
        weights = self.calibration["print_words" if is_print else "scene_words"]
        placed, features, height = [], [], detection.region.height / line.crop.region.length
        for word, ink in zip(words, word_inks(line, words), strict=True):
            left, right = ink.edges[0], ink.edges[-1]
            padding = max(_PADDING * height, (_NARROWEST * height - right + left) / 2)
            pieces = 1 if len(detection.region.top) == 2 else math.ceil((right - left) / height / 2)
            region = line.crop.region.part(left - padding, top, right + padding, bottom, pieces)
            tight = line.crop.region.part(left, ink.top, right, ink.bottom, pieces)
            features.append(shared | {"reading": log_odds(word.confidence)})
            share = 1 if UNKNOWN in word.text else logistic(features[-1], weights) / word.confidence
            reading = Reading(word.text, word.confidence, polygon_of(tight.outline), 0, [], word.alternatives)
            reading = revised(reading, partial(chars_of, word, line.crop.regions, ink.edges, top, bottom))
            placed.append(PlacedWord(region, reading).doubted(share))
        return ReadLine(detection.region, is_print, placed, features)


def _if_legible(detection: Detection, line: LineOutput, rotation: int, on_a_page: bool) -> _Legible | None:
    known = [span for span in line.spans if span.text != UNKNOWN]
    score = legibility(line._replace(spans=known))
    if score < (_LEGIBLE_PRINT if line.text[2:] else _LEGIBLE_SIGN) or 2 * len(known) < len(line.spans):
        return None
    plain = plainness(line.crop.pixels)
    in_a_street = _LEGIBLE if len(line.spans) > 1 else _LEGIBLE_ALONE
    if plain <= _PLAIN and score < (_LEGIBLE_BUSY * bool(line.text[2:]) if on_a_page else in_a_street):
        return None
    is_print = on_a_page or plain > _PLAIN
    return _Legible(detection._replace(region=detection.region.turned(rotation)), line, plain, is_print)


def _cut(photo: Pixels, region: TextRegion, grey: bool) -> Crop:
    """A level line is taken pixel for pixel, as resampling would blur a screen's small print."""
    left, top, right, bottom = map(round, region.bounds)
    inside = min(left, top) >= 0 and right <= photo.shape[1] and bottom <= len(photo)
    if inside and not region.rotation and 4 <= bottom - top < min(_LEVEL * region.height + 1, 64):
        spare = int((bottom - top - region.height) / 2 + 0.5)
        top, bottom = top + spare, bottom - spare
        return Crop(photo[top:bottom, left:right], TextRegion.of_corners(box_corners(left, top, right, bottom)))
    return Crop(region.cut(photo, grey=grey), region)


def mended(detections: Sequence[Detection]) -> list[Detection]:
    """With the pieces of a broken line joined again."""
    joined = []
    for numbers in chains([detection.region for detection in detections], _WIDEST_BREAK):
        pieces = [detections[number] for number in numbers]
        region = TextRegion.joining([piece.region for piece in pieces])
        joined.append(Detection(region, max(pieces, key=lambda piece: piece.region.length).score))
    return joined
