"""What is particular to exporting a detector."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from wildread.backends.onnx import OnnxBackend
from wildread.detection.detector import TextDetector
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.validation import PhotoSets, Score
from wildread.export.calibration import Trial, fit_confidence
from wildread.export.card import Description
from wildread.export.folder import Exporter
from wildread.export.onnx import Graph, noise_images
from wildread.imaging.prepare import Pixels
from wildread.nn.detector import Detector
from wildread.reader import Reader
from wildread.spotting.regions import UNFITTED, RegionRecogniser, features

_PROBE_SIDE, _PROBES_A_SET = 192, 50


class DetectorExporter(Exporter):
    int8_may_cost, int8_needs_images = 0.5, 50

    def __init__(self, sets: PhotoSets) -> None:
        self.sets = sets

    @staticmethod
    def graphs(network: Detector) -> dict[str, Graph]:
        return {"detector": Graph(network, noise_images((2, 128, 192), (1, 160, 96), (1, 32, 32)))}

    def in_int8(self, module: str) -> bool:
        """The first convolution stays in float32, where three channels are quicker, and so does the last."""
        return module.startswith(("down.", "up.")) and not f"{module}.".startswith("down.0.")

    def probes(self) -> list[Pixels]:
        return [window for name in self.sets.names for window in itertools.islice(self._windows(name), _PROBES_A_SET)]

    def _windows(self, name: str) -> Iterator[Pixels]:
        """One around a word of each photo, so that int8's scales suit text."""
        for pixels, words in self.sets.photos(name):
            if words:
                middle = np.mean(words[0].polygon, 0).clip(0, np.subtract(pixels.shape[1::-1], 1))
                yield cv2.getRectSubPix(pixels, (_PROBE_SIDE, _PROBE_SIDE), middle.tolist())

    def scores(self, backend: OnnxBackend) -> list[Score]:
        return self.sets.scores(TextDetector(backend))

    def calibrate(self, backend: OnnxBackend) -> dict[str, dict[str, float]]:
        return {"finds": fit_confidence(self._trials(TextDetector(backend)), UNFITTED)}

    def _trials(self, detector: TextDetector) -> Iterator[Trial]:
        """A detection is right if its middle lies in a labelled word whose text the shipped recogniser reads in it."""
        plain, recogniser = Protocol.P36.normalise, RegionRecogniser(Reader().recogniser)
        for pixels, words in (photo for name in self.sets.names for photo in self.sets.photos(name)):
            outlines = [np.array(word.polygon, np.float32) for word in words]
            (detections,) = detector(pixels, most_levels=1)
            found = recogniser.read(pixels, [detection.region for detection in detections])
            for detection, (_, reading) in zip(detections, found, strict=True):
                middle = detection.region.place([0.5, 0.5])[0].tolist()
                under = [w for w, o in zip(words, outlines, strict=True) if cv2.pointPolygonTest(o, middle, False) >= 0]
                if plain(reading.text) and " " not in reading.text and not any(word.ignore for word in under):
                    right = any(plain(word.text) == plain(reading.text) for word in under)
                    yield Trial(features(pixels, detection, reading), right)

    def describe(self) -> Description:
        return Description(
            "detector",
            "Detects the words in a photo. Load it with `wildread.Reader(detector=FOLDER)`.",
            "The graph alone, at one scale, with no recogniser to reject false detections.",
            "- Its part in a word's confidence was fitted with the shipped recogniser.\n"
            "- It detects text from 7 pixels high.",
        )
