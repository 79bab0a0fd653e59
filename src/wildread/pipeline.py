"""From a photo's pixels to its scene: detect, recognise, lay out."""

from collections.abc import Mapping
from functools import partial

from wildread.detection.detector import TextDetector
from wildread.imaging.prepare import Pixels
from wildread.layout.matching import matches
from wildread.layout.scene import lay_out, scene_of
from wildread.layout.words import PlacedWord
from wildread.recognition.recogniser import TextRecogniser
from wildread.results import Scene
from wildread.spotting.levels import add_level, mostly_tiny
from wildread.spotting.regions import UNFITTED, RegionRecogniser
from wildread.spotting.whole_image import read_upright, words_or_whole_image
from wildread.text.constraints import Constraint


class PhotoPipeline:
    def __init__(
        self, detector: TextDetector, recogniser: TextRecogniser, calibration: Mapping[str, float] = UNFITTED
    ) -> None:
        self.detector, self.recogniser, self.regions = detector, recogniser, RegionRecogniser(recogniser, calibration)

    def read(
        self, photo: Pixels, constraint: Constraint | None = None, min_confidence: float = 0, threads: int = 1
    ) -> Scene:
        spot = partial(self._spot, threads=threads)
        lines = lay_out(read_upright(photo, spot) if self.recogniser.rotate else spot(photo))
        if constraint:
            lines = matches(lines, constraint, partial(self.regions.read_again, photo, threads=threads))
        return scene_of(lines, (photo.shape[1], photo.shape[0]), min_confidence)

    def _spot(self, photo: Pixels, threads: int) -> list[PlacedWord]:
        """Detect at every pyramid level. Recognise a level at a time, so that sure words aren't read twice."""
        levels = self.detector(photo, threads)
        recognise = partial(self.regions.read_detections, photo, threads=threads)
        words: list[PlacedWord] = []
        for detections in levels:
            words = add_level(words, detections, recognise)
        if mostly_tiny(words):
            words = add_level(words, self.detector.enlarged(photo, threads), recognise)
        return words_or_whole_image(photo, levels, words, self.recogniser)
