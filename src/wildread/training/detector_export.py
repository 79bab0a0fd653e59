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

from wildread.data.photos import Word, read_photos
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.evaluation.scores import named_sets
from wildread.files import replacing
from wildread.imaging.prepare import Pixels
from wildread.nn.detector import Detector
from wildread.reader import Reader
from wildread.runtime.backend import OnnxBackend
from wildread.runtime.finder import Finder
from wildread.runtime.folder import CARD, FORMAT
from wildread.runtime.photos import UNFITTED, PhotoPipeline, signs
from wildread.runtime.words import polygon_of
from wildread.synth.fonts import FontShelf
from wildread.synth.scenes import SceneDrawer
from wildread.training.calibration import fit_logistic
from wildread.training.card import detector_card
from wildread.training.graphs import write_detector_graph
from wildread.training.quantise import quantise_detector
from wildread.training.recipe import Recipe
from wildread.training.storing import write_config, write_weights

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

    def photos(self, name: str) -> Iterator[tuple[Pixels, list[Word]]]:
        if name in self.files:
            yield from ((photo.load(), photo.words) for photo in read_photos(self.files[name]))
            return
        drawer = SceneDrawer(FontShelf(self.recipe.data.fonts), "validation", _DRAWN_SIDE)
        for pixels, marks in (drawer.draw() for _ in range(self.recipe.validation.drawn)):
            outlines = [mark.strip.outline for mark in marks]
            yield (
                pixels,
                [
                    Word(
                        polygon_of(outline), mark.text, mark.ignore or outline.min() < 0 or outline.max() > _DRAWN_SIDE
                    )
                    for mark, outline in zip(marks, outlines, strict=True)
                ],
            )


def detection_scores(finder: Finder, sets: PhotoSets) -> dict[str, float]:
    """Detection F of the largest copy's finds, with no recogniser to weed them."""
    scores = {name: SceneScore() for name in sets.names}
    for name, score in scores.items():
        for pixels, words in sets.photos(name):
            finds = [find for find in finder(pixels, most_copies=1)[0] if find.score > _SURE_CORE]
            score.add(words, [(polygon_of(find.strip.outline), "") for find in finds])
    return {name: score.detection_f for name, score in scores.items()}


def export_detector(network: Detector, target: Path, sets: PhotoSets, training: dict[str, Any]) -> None:
    with replacing(target) as folder, torch.no_grad():
        folder.mkdir()
        network = write_weights(network, folder)
        graph = write_detector_graph(network, folder)
        precision, scores = _choose_precision(graph, sets)
        pipeline = PhotoPipeline(_finder(graph), Reader().crop_pipeline)
        config = {
            "format": FORMAT,
            "network": network.config.model_dump(mode="json"),
            "graphs": {"detector": graph.name},
            "precision": precision,
            "calibration": {"finds": _calibrate(pipeline, sets)},
            "training": training,
        }
        write_config(config, folder)
        (folder / CARD).write_text(detector_card(network, config, scores), "utf-8")


def _finder(graph: Path) -> Finder:
    return Finder(OnnxBackend({"detector": graph}).detect)


def _choose_precision(graph: Path, sets: PhotoSets) -> tuple[str, dict[str, float]]:
    """Put an int8 graph in the float one's place if it finds as well. Returns each set's detection F."""
    scores = detection_scores(_finder(graph), sets)
    windows = [window for name in sets.names for window in itertools.islice(_probes(sets, name), _INT8_NEEDS_PHOTOS)]
    if len(windows) < _INT8_NEEDS_PHOTOS:
        return "float32", scores
    smaller = graph.with_name("int8.onnx")
    quantise_detector(graph, smaller, windows)
    rounded = detection_scores(_finder(smaller), sets)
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
        for find in pipeline.finder(pixels, most_copies=1)[0]:
            middle = find.strip.place([0.5, 0.5])[0].tolist()
            under = [w for w, o in zip(words, outlines, strict=True) if cv2.pointPolygonTest(o, middle, False) >= 0]
            if any(word.ignore for word in under):
                continue
            found = pipeline.read_along(pixels, find.strip)
            if same(found.reading.text) and " " not in found.reading.text:
                each = signs(pixels, find, found.reading)
                rows.append([each[name] for name in UNFITTED])
                right.append(any(same(word.text) == same(found.reading.text) for word in under))
    weights = fit_logistic(np.reshape(rows, (-1, len(UNFITTED))), np.array(right), np.array(list(UNFITTED.values())))
    return {name: round(weight, 4) for name, weight in zip(UNFITTED, weights.tolist(), strict=True)}
