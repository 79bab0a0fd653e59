"""From a photo's pixels to its scene: find, straighten, read, choose and assemble."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from wildread.detection.detector import TextDetector
from wildread.detection.kernels import Detection
from wildread.imaging.neighbours import Neighbours
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.matching import matches
from wildread.layout.reading_order import arrange
from wildread.layout.words import PlacedWord, join, split_words
from wildread.parallel import ordered_map
from wildread.recognition.confidence import log_odds
from wildread.recognition.recogniser import MAX_ASPECT, TextRecogniser
from wildread.results import Reading, Scene
from wildread.text.constraints import Constraint

UNFITTED = {"base": -1.5, "reading": 0.8, "core": 1.0, "short": -0.5, "plain": 0.0}
"""Weights for the chance that a find is a whole word, rightly read."""


@dataclass(frozen=True)
class PipelineConfig:
    """Chosen on the validation sets."""

    sides: float = 0.12
    ends: float = 0.18
    """The margins of a crop, in heights."""
    least_confidence: float = 0.25
    crop_side: int = 100
    crop_share: float = 0.3
    """An image may be a crop if its short side is under the first, or a word is as high as this share of it."""
    crop_favour: float = 1.3
    sure: float = 0.8
    tiny: float = 12
    """Where the words are mostly under this height, the photo is searched again, enlarged."""


def features(photo: Pixels, detection: Detection, reading: Reading) -> dict[str, float]:
    short = len(reading.text) < 3
    odds = {"base": 1, "reading": log_odds(reading.confidence), "core": log_odds(detection.score)}
    return odds | {"short": short, "plain": _plainness(photo, detection.region) if short else 0}


def _plainness(photo: Pixels, region: TextRegion) -> float:
    """From 0 to 1: how even the ground is, against the ink. A lone "1" is a railing in a street, but not on a page."""
    low, high = np.ceil(region.outline.min(0) - region.height), np.ceil(region.outline.max(0) + region.height)
    (left, top), (right, bottom) = low.clip(0).astype(int), high.clip(1).astype(int)
    step = max(int(region.height) // 16, 1)
    around = photo[top:bottom:step, left:right:step].mean(2)
    offsets = np.abs(around - np.median(around))
    return math.exp(-30 * float(np.median(offsets) / (offsets.max() + 1e-6)))


class PhotoPipeline:
    def __init__(
        self,
        detector: TextDetector,
        crops: TextRecogniser,
        calibration: Mapping[str, float] = UNFITTED,
    ) -> None:
        self.detector, self.crops, self.calibration, self.rules = detector, crops, calibration, PipelineConfig()
        self._recogniser = crops.for_detections()

    def read(
        self, photo: Pixels, constraint: Constraint | None = None, min_confidence: float = 0, threads: int = 1
    ) -> Scene:
        words = [part for word in self._upright_words(photo, threads) for part in split_words(word)]
        lines = [[words[number] for number in line] for line in arrange([word.region for word in words])]
        if constraint:
            lines = matches(lines, constraint, lambda word: self._constrained(photo, word, constraint))
        lines = [kept for line in lines if (kept := [w for w in line if w.reading.confidence >= min_confidence])]
        size = photo.shape[1], photo.shape[0]
        return Scene(
            [join(line).finished(size) for line in lines],
            [word.finished(size) for line in lines for word in line],
            [number for number, line in enumerate(lines) for _ in line],
            size,
        )

    def _upright_words(self, photo: Pixels, threads: int) -> list[PlacedWord]:
        """A photo whose text mostly lies turned is read again the right way up, where the detector is at its best."""
        words = self._words(photo, threads)
        merits = np.bincount([word.region.rotation for word in words], [word.merit for word in words], 4)
        if not self.crops.rotate or not (rotation := int(merits.argmax())):
            return words
        turned = np.ascontiguousarray(np.rot90(photo, -rotation))
        linear = np.linalg.matrix_power(np.array([[0.0, -1], [1, 0]]), rotation)
        shift = np.maximum(-np.array(turned.shape[1::-1]) @ linear, 0)
        again = [word.moved(linear, shift) for word in self._words(turned, threads)]
        return again if _worth(again) > 0.8 * merits.sum() else words

    def _words(self, photo: Pixels, threads: int) -> list[PlacedWord]:
        rules, words = self.rules, list[PlacedWord]()
        levels = self.detector(photo, threads)
        for detections in levels:
            words = self._with(words, photo, detections, threads)
        if words and np.median([word.region.height for word in words]) < rules.tiny:
            words = self._with(words, photo, self.detector.closer(photo, threads), threads)

        short, long = sorted(photo.shape[:2])
        tallest = max((detection.region.height for detections in levels for detection in detections), default=0)
        if long > MAX_ASPECT * short:
            return words
        if short <= rules.crop_side or tallest >= rules.crop_share * short:
            return self._as_a_crop(photo, words, rules.least_confidence) or words
        # A character that fills the image leaves the detector no ground to see it against.
        return words or self._as_a_crop(photo, words, rules.sure) or []

    def _with(
        self, words: list[PlacedWord], photo: Pixels, detections: list[Detection], threads: int
    ) -> list[PlacedWord]:
        unread = _unexplained(detections, [word.region for word in words if word.reading.confidence >= self.rules.sure])
        read = ordered_map(lambda detection: self._doubted(photo, detection), unread, threads)
        return _merged(words, [word for word in read if word.reading.confidence >= self.rules.least_confidence])

    def _as_a_crop(self, photo: Pixels, words: list[PlacedWord], least_confidence: float) -> list[PlacedWord] | None:
        """The whole image's reading, if it says more than the words found and loses no sure one."""
        rules, reading = self.rules, self.crops.read(photo)
        text = reading.text.lower()
        if reading.confidence < least_confidence:
            return None
        if sorted(text.split()) == sorted(part for word in words for part in word.reading.text.lower().split()):
            return None
        # The two loops of a large 8 are found as two O's.
        its_parts = len(text) == 1 and all(w.merit < reading.confidence and len(w.reading.text) == 1 for w in words)
        lost = any(w.reading.confidence >= rules.sure and w.reading.text.lower() not in text for w in words)
        if lost and not its_parts:
            return None
        whole = PlacedWord(
            TextRegion.around(np.vstack([char.polygon for char in reading.chars])).turned(-reading.angle // 90), reading
        )
        return [whole] if its_parts or rules.crop_favour * whole.merit > _worth(words) else None

    def read_along(self, photo: Pixels, region: TextRegion, constraint: Constraint | None = None) -> PlacedWord:
        if len(region.top) == 2 and abs(region.way[1]) > 0.8:  # cut as it stands, as it may be a column of letters
            region = region.turned(-1 if region.way[1] > 0 else 1)
        wide = region.grown(self.rules.sides, self.rules.ends)
        crop = wide.cut(photo)
        if max(crop.shape[:2]) > MAX_ASPECT * min(crop.shape[:2]):  # a rule, or a fence
            crop = crop[:1, :1]
        reading = self._recogniser.read(crop, constraint)
        word = PlacedWord(region.turned(-reading.angle // 90), reading)
        return word.with_chars_at(lambda points: wide.place(points / crop.shape[1::-1]))

    def _doubted(self, photo: Pixels, detection: Detection) -> PlacedWord:
        word = self.read_along(photo, detection.region)
        if not word.reading.text:
            return word
        odds = sum(
            self.calibration.get(name, 0) * value for name, value in features(photo, detection, word.reading).items()
        )
        return word.doubted(min(1 / (1 + math.exp(-odds)) / word.reading.confidence, 1))

    def _constrained(self, photo: Pixels, word: PlacedWord, constraint: Constraint) -> PlacedWord:
        if not word.reading.alternatives and constraint.render(word.reading.text) == word.reading.text:
            return word
        again = self.read_along(photo, word.region, constraint)
        return again.doubted(min(word.reading.confidence / (again.reading.confidence + 1e-9), 1))


def _worth(words: list[PlacedWord]) -> float:
    return sum(word.merit for word in words)


def _unexplained(detections: list[Detection], sure: list[TextRegion]) -> list[Detection]:
    """Leave out the finds of another copy that only repeat one sure word."""
    neighbours = Neighbours(sure)
    return [
        detection
        for detection in detections
        if not any(
            detection.region.length < sure[number].length + 0.2 * sure[number].height
            and _overlap(sure[number], detection.region)
            for number in neighbours.near(detection.region.outline)
        )
    ]


def _merged(words: list[PlacedWord], rivals: list[PlacedWord]) -> list[PlacedWord]:
    """Add the words of another copy. Each must be worth more than the words that it covers."""
    neighbours, kept = Neighbours([word.region for word in words]), dict(enumerate(words))
    for number, rival in enumerate(rivals, len(words)):
        covered = [n for n in neighbours.near(rival.region.outline) if _overlap(words[n].region, rival.region)]
        if rival.merit > _worth([words[n] for n in covered]):
            for beaten in covered:
                kept.pop(beaten, None)
            kept[number] = rival
    return list(kept.values())


def _overlap(one: TextRegion, other: TextRegion) -> bool:
    """Whether a third of either's middle line lies in the other."""
    along = [(share / 8, 0.5) for share in range(1, 8)]
    return any(
        sum(cv2.pointPolygonTest(a.outline.astype(np.float32), point, False) >= 0 for point in b.place(along).tolist())
        > 2
        for a, b in ((one, other), (other, one))
    )
