"""What is particular to exporting a detector."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from statistics import fmean
from typing import Any

import cv2
import numpy as np
import onnx

from wildread.backends.onnx import OnnxBackend
from wildread.data.photos import LabelledWord, read_photos
from wildread.detection.detector import FITTED_STEPS, PyramidConfig, TextDetector
from wildread.evaluation.lines import judge_lines
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.evaluation.validation import PhotoSets, Score
from wildread.export.calibration import Trial, fit_confidence
from wildread.export.card import Description
from wildread.export.channels_last import rewrite_detector
from wildread.export.folder import Exporter
from wildread.export.onnx import Graph, noise_images
from wildread.export.search import climb
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.scene import line_features, page_odds
from wildread.modelzoo.configs import DetectorConfig
from wildread.nn.detector import Detector
from wildread.pipeline import UNFITTED, PhotoPipeline
from wildread.reader import Reader
from wildread.spotting.levels import Spotter
from wildread.spotting.regions import features
from wildread.text.normalise import plain_punctuation

_PROBE_SIDE, _PROBES_A_SET = 192, 50
_PHOTOS_TO_SEARCH, _LEAST_GAIN = 200, 0.1
_Trials = Callable[[PhotoPipeline, Pixels, list[LabelledWord], Protocol], Iterator[Trial]]


class DetectorExporter(Exporter):
    int8_may_cost, int8_needs_images = 0.5, 50

    def __init__(self, config: DetectorConfig, sets: PhotoSets) -> None:
        self.config, self.sets = config, sets

    @staticmethod
    def graphs(network: Detector) -> dict[str, Graph]:
        return {"detector": Graph(network, noise_images((2, 128, 192), (1, 160, 96), (1, 32, 32)))}

    def in_int8(self, module: str) -> bool:
        """`rewrite_int8` sees to the first convolution and the heads."""
        return module.startswith(("down.", "up.")) and not f"{module}.".startswith("down.0.")

    def rewrite_int8(self, model: onnx.ModelProto) -> None:
        rewrite_detector(model)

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
        """With the shipped recognisers. A line's confidence rests on its words', so that is fitted last."""
        detector, recogniser = TextDetector(backend, self.config.line_head), Reader().cascade
        pipeline = PhotoPipeline(detector, recogniser, {})
        fitted = {"finds": fit_confidence(self._trials(pipeline, _word_trials), UNFITTED["finds"])}
        if self.config.line_head:
            trials = list(self._trials(pipeline, _line_word_trials))
            for use, is_print in (("print_words", True), ("scene_words", False)):
                fitted[use] = fit_confidence((t for t in trials if t.features["print"] == is_print), UNFITTED[use])
        pipeline = PhotoPipeline(detector, recogniser, fitted)
        if sum(1 for file in self.sets.files.values() for _ in read_photos(file)) >= _PHOTOS_TO_SEARCH:
            defaults = {name: getattr(detector.config, name) for name in FITTED_STEPS}
            best: dict[str, Any] = climb(partial(self._word_f1, pipeline), defaults, FITTED_STEPS, _LEAST_GAIN)
            fitted["detection"], detector.config = best, PyramidConfig(**best)
        return fitted | {"lines": fit_confidence(self._trials(pipeline, _line_trials), UNFITTED["lines"])}

    def _word_f1(self, pipeline: PhotoPipeline, settings: Mapping[str, Any]) -> float:
        """The mean over the real sets. Labels that don't part at spaces are scored as phrases."""
        pipeline.detector.config, figures = PyramidConfig(**settings), []
        for name in self.sets.files:
            score = SceneScore(self.sets.protocol_of(name))
            for pixels, words in self.sets.photos(name):
                score.add(words, [(word.polygon, word.text) for word in pipeline.read(pixels).words])
            figures.append(score.phrases_found if score.protocol is Protocol.P94 else score.word_f1)
        return fmean(figures)

    def _trials(self, pipeline: PhotoPipeline, trials: _Trials) -> Iterator[Trial]:
        for name in self.sets.names:
            protocol = self.sets.protocol_of(name)
            for pixels, words in self.sets.photos(name):
                yield from trials(pipeline, pixels, words, protocol)

    def describe(self) -> Description:
        return Description(
            "detector",
            f"Detects the words in a photo{' and their lines' * self.config.line_head}. "
            "Load it with `wildread.Reader(detector=FOLDER)`.",
            "The graph alone, at one scale, with no recogniser to reject false detections.",
            "- Its part in a word's confidence was fitted with the shipped recogniser.\n"
            "- It detects text from 7 pixels high.",
        )


def _judged(region: TextRegion, text: str, words: list[LabelledWord], protocol: Protocol) -> bool | None:
    """Whether the region's middle lies in a labelled word with this text. None if that can't be told.

    Protocol 94 is for labels that don't part at spaces, so there the text need only be among those along the region.
    """
    loose = protocol is Protocol.P94
    points = region.place([(share / 10, 0.5) for share in (range(1, 10) if loose else [5])])
    top, bottom = points[:, 1].min(), points[:, 1].max()
    near = (
        word for word in words if min(y for _, y in word.polygon) <= bottom and top <= max(y for _, y in word.polygon)
    )
    inside = [(word, TextRegion.of(word.polygon).contains(points)) for word in near]
    under = [word for word, holds in sorted(inside, key=lambda each: each[1].argmax()) if holds.any()]
    plain, *labels = (protocol.normalise(plain_punctuation(each)) for each in (text, *(word.text for word in under)))
    if not plain or any(word.ignore for word in under) or (loose and not under):
        return None
    return plain in "".join(labels) if loose else plain in labels


def _word_trials(
    pipeline: PhotoPipeline, pixels: Pixels, words: list[LabelledWord], protocol: Protocol
) -> Iterator[Trial]:
    """Of the word detections that no line accounts for."""
    for level in pipeline.detector(pixels, most_levels=1):
        spotter = Spotter(pixels, pipeline.lines, pipeline.regions, threads=1)
        detections = spotter.add_lines(level)
        read = pipeline.regions.read(pixels, [detection.region for detection in detections])
        for detection, (region, reading) in zip(detections, read, strict=True):
            if " " not in reading.text and (right := _judged(region, reading.text, words, Protocol.P36)) is not None:
                yield Trial(features(pixels, detection, reading), right)


def _line_word_trials(
    pipeline: PhotoPipeline, pixels: Pixels, words: list[LabelledWord], protocol: Protocol
) -> Iterator[Trial]:
    for level in pipeline.detector(pixels, most_levels=1):
        for line in pipeline.lines.read(pixels, level.lines.detections()) if pipeline.lines and level.lines else []:
            for (region, reading), each in zip(line.words, line.features, strict=True):
                right = _judged(region, pipeline.recogniser.model.written(reading.text), words, protocol)
                if right is not None and reading.text.isascii():  # its script is not yet known
                    yield Trial(each | {"print": line.is_print}, right)


def _line_trials(
    pipeline: PhotoPipeline, pixels: Pixels, words: list[LabelledWord], protocol: Protocol
) -> Iterator[Trial]:
    scene = pipeline.read(pixels)
    page = page_odds(scene.words)
    judged = judge_lines(words, [(line.polygon, line.text) for line in scene.lines], protocol)
    for number, pairs in itertools.groupby(zip(scene.line_numbers, scene.words, strict=True), lambda pair: pair[0]):
        if len(own := [word for _, word in pairs]) > 1 and (right := judged[number]) is not None:
            yield Trial(line_features(own, page), right)
