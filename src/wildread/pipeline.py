"""From a photo's pixels to its scene: detect, recognise, lay out."""

from collections.abc import Mapping
from functools import partial

from wildread.detection.detector import TextDetector
from wildread.imaging.prepare import Pixels
from wildread.layout import scene
from wildread.layout.matching import matches
from wildread.layout.words import PlacedWord
from wildread.parallel import in_turn
from wildread.recognition.cascade import CascadeRecogniser, CropRecogniser
from wildread.results import Scene
from wildread.spotting import lines, regions
from wildread.spotting.levels import Spotter
from wildread.spotting.whole_image import read_upright, words_or_whole_image
from wildread.text.constraints import Constraint

UNFITTED = {"finds": regions.UNFITTED, **lines.UNFITTED, "lines": scene.UNFITTED}
"""A detector's part in the confidence of a word, of a line's word, and of a whole line."""


class PhotoPipeline:
    def __init__(
        self,
        detector: TextDetector,
        recogniser: CropRecogniser,
        calibration: Mapping[str, Mapping[str, float]],
        whole_boxes: bool = False,
    ) -> None:
        self.whole_boxes = whole_boxes
        self.detector, self.recogniser, self.calibration = detector, recogniser, {**UNFITTED, **calibration}
        self.regions = regions.RegionRecogniser(recogniser, self.calibration["finds"])
        self.lines = None
        if isinstance(recogniser, CascadeRecogniser):
            self.lines = lines.RegionLineRecogniser(recogniser.lines, recogniser.rotate, self.calibration)

    @in_turn()
    def read(
        self, photo: Pixels, constraint: Constraint | None = None, min_confidence: float = 0, threads: int = 1
    ) -> Scene:
        spot = partial(self._spot, threads=threads)
        spotted = read_upright(photo, spot) if self.recogniser.rotate else spot(photo)
        rows, unread = scene.lay_out(spotted, split=not self.whole_boxes)
        if self.recogniser.model.alphabet.shares_classes:
            rows = scene.in_their_scripts(rows, self.recogniser.model.scripts)
        if constraint:
            rows = matches(rows, constraint, partial(self.regions.read_again, photo, threads=threads))
        return scene.scene_of(rows, unread, (photo.shape[1], len(photo)), min_confidence, self.calibration["lines"])

    def _spot(self, photo: Pixels, threads: int) -> list[PlacedWord]:
        """Detect at every pyramid level. Recognise a level at a time, so that sure words aren't read twice."""
        spotter = Spotter(photo, self.lines, self.regions, threads)
        for level in self.detector(photo, threads):
            spotter.add(level)
        for level in self.detector.enlarged(photo, threads) if spotter.mostly_tiny else []:
            spotter.add(level)
        if self.whole_boxes:  # a photo without such a box has nothing to read
            return spotter.with_unread(spotter.words)
        return spotter.with_unread(words_or_whole_image(photo, spotter.tallest, spotter.words, self.recogniser))
