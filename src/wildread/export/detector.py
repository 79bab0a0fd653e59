"""Judge a detector, and write its model folder."""

import itertools
import logging
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from wildread.backends.onnx import OnnxBackend
from wildread.data.photos import LabelledWord, read_photos
from wildread.detection.detector import TextDetector
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.evaluation.scores import named_sets
from wildread.export.calibration import fit_logistic
from wildread.export.card import detector_card
from wildread.export.folder import write_config, write_weights
from wildread.export.onnx import write_detector_graph
from wildread.export.quantisation import quantise_detector
from wildread.files import replacing
from wildread.imaging.prepare import Pixels
from wildread.layout.words import polygon_of
from wildread.modelzoo.folder import CARD, FORMAT
from wildread.nn.detector import Detector
from wildread.pipeline import UNFITTED, PhotoPipeline, features
from wildread.reader import Reader
from wildread.synth.fonts import FontPool
from wildread.synth.scenes import SceneGenerator
from wildread.training.recipe import Recipe

log = logging.getLogger(__name__)

_DRAWN_SIDE, _PROBE_SIDE = 288, 192
_INT8_MAY_COST = 0.5
"""Points of detection F."""
_INT8_NEEDS_PHOTOS = 50
"""With fewer, that cost can't be measured."""
_SURE_CORE = 0.7


class PhotoSets:
    """A recipe's validation photos, decoded one at a time."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.files = named_sets(recipe.validation.real)
        self.names = [*self.files, *["drawn"] * bool(recipe.validation.drawn)]

    def photos(self, name: str) -> Iterator[tuple[Pixels, list[LabelledWord]]]:
        if name in self.files:
            yield from ((photo.load(), photo.words) for photo in read_photos(self.files[name]))
            return
        generator = SceneGenerator(FontPool(self.recipe.data.fonts), "validation", _DRAWN_SIDE)
        for pixels, instances in (generator.draw() for _ in range(self.recipe.validation.drawn)):
            outlines = [instance.region.outline for instance in instances]
            yield (
                pixels,
                [
                    LabelledWord(
                        polygon_of(outline),
                        instance.text,
                        instance.ignore or outline.min() < 0 or outline.max() > _DRAWN_SIDE,
                    )
                    for instance, outline in zip(instances, outlines, strict=True)
                ],
            )


def detection_scores(detector: TextDetector, sets: PhotoSets) -> dict[str, float]:
    """Detection F of the largest copy's finds, with no recogniser to weed them."""
    scores = {name: SceneScore() for name in sets.names}
    for name, score in scores.items():
        for pixels, words in sets.photos(name):
            detections = [detection for detection in detector(pixels, most_levels=1)[0] if detection.score > _SURE_CORE]
            score.add(words, [(polygon_of(detection.region.outline), "") for detection in detections])
    return {name: score.detection_f for name, score in scores.items()}


def export_detector(network: Detector, target: Path, sets: PhotoSets, training: dict[str, Any]) -> None:
    with replacing(target) as folder, torch.no_grad():
        folder.mkdir()
        network = write_weights(network, folder)
        graph = write_detector_graph(network, folder)
        precision, scores = _choose_precision(graph, sets)
        pipeline = PhotoPipeline(_detector(graph), Reader().recogniser)
        config = {
            "format": FORMAT,
            "network": network.config.to_dict(),
            "graphs": {"detector": graph.name},
            "precision": precision,
            "calibration": {"finds": _calibrate(pipeline, sets)},
            "training": training,
        }
        write_config(config, folder)
        (folder / CARD).write_text(detector_card(network, config, scores), "utf-8")


def _detector(graph: Path) -> TextDetector:
    return TextDetector(OnnxBackend({"detector": graph}).detect)


def _choose_precision(graph: Path, sets: PhotoSets) -> tuple[str, dict[str, float]]:
    """Put an int8 graph in the float one's place if it finds as well. Returns each set's detection F."""
    scores = detection_scores(_detector(graph), sets)
    windows = [window for name in sets.names for window in itertools.islice(_probes(sets, name), _INT8_NEEDS_PHOTOS)]
    if len(windows) < _INT8_NEEDS_PHOTOS:
        return "float32", scores
    smaller = graph.with_name("int8.onnx")
    quantise_detector(graph, smaller, windows)
    rounded = detection_scores(_detector(smaller), sets)
    cost = statistics.mean(scores[name] - rounded[name] for name in sets.files or sets.names)
    log.info("int8 costs %.2f points.", cost)
    if cost > _INT8_MAY_COST:
        smaller.unlink()
        return "float32", scores
    smaller.replace(graph)
    return "int8", rounded


def _probes(sets: PhotoSets, name: str) -> Iterator[Pixels]:
    """A window around a word of each photo, so that int8's scales suit text."""
    for pixels, words in sets.photos(name):
        if words:
            middle = np.mean(words[0].polygon, 0).clip(0, np.subtract(pixels.shape[1::-1], 1))
            yield cv2.getRectSubPix(pixels, (_PROBE_SIDE, _PROBE_SIDE), middle.tolist())


def _calibrate(pipeline: PhotoPipeline, sets: PhotoSets) -> dict[str, float]:
    """A find is right if its middle lies in a labelled word that has its text, as the shipped recogniser reads it."""
    rows, right, same = [], [], Protocol.P36.normalise
    for pixels, words in (photo for name in sets.names for photo in sets.photos(name)):
        outlines = [np.array(word.polygon, np.float32) for word in words]
        for detection in pipeline.detector(pixels, most_levels=1)[0]:
            middle = detection.region.place([0.5, 0.5])[0].tolist()
            under = [w for w, o in zip(words, outlines, strict=True) if cv2.pointPolygonTest(o, middle, False) >= 0]
            if any(word.ignore for word in under):
                continue
            found = pipeline.read_along(pixels, detection.region)
            if same(found.reading.text) and " " not in found.reading.text:
                each = features(pixels, detection, found.reading)
                rows.append([each[name] for name in UNFITTED])
                right.append(any(same(word.text) == same(found.reading.text) for word in under))
    weights = fit_logistic(np.reshape(rows, (-1, len(UNFITTED))), np.array(right), np.array(list(UNFITTED.values())))
    return {name: round(weight, 4) for name, weight in zip(UNFITTED, weights.tolist(), strict=True)}
