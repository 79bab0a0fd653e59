"""Judge a detector, and write its model folder."""

from collections.abc import Iterator, Mapping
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
from wildread.training.graphs import write_detector_graph
from wildread.training.recipe import Recipe
from wildread.training.storing import write_config, write_weights

_DRAWN_SIDE = 288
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
            finds = [find for find in finder(pixels)[0] if find.score > _SURE_CORE]
            score.add(words, [(polygon_of(find.strip.outline), "") for find in finds])
    return {name: score.detection_f for name, score in scores.items()}


def export_detector(network: Detector, target: Path, sets: PhotoSets, training: dict[str, Any]) -> None:
    with replacing(target) as folder, torch.no_grad():
        folder.mkdir()
        network = write_weights(network, folder)
        graph = write_detector_graph(network, folder)
        pipeline = PhotoPipeline(Finder(OnnxBackend({"detector": graph}).detect), Reader().crop_pipeline)
        config = {
            "format": FORMAT,
            "network": network.config.model_dump(mode="json"),
            "graphs": {"detector": graph.name},
            "precision": "float32",
            "calibration": {"finds": _calibrate(pipeline, sets)},
            "training": training,
        }
        write_config(config, folder)
        (folder / CARD).write_text(_card(network, training), "utf-8")


def _calibrate(pipeline: PhotoPipeline, sets: PhotoSets) -> dict[str, float]:
    """A find is right if its middle lies in a labelled word that has its text, as the shipped recogniser reads it."""
    rows, right, same = [], [], Protocol.P36.normalise
    for pixels, words in (photo for name in sets.names for photo in sets.photos(name)):
        outlines = [np.array(word.polygon, np.float32) for word in words]
        for strip, core in pipeline.finder(pixels)[0]:
            middle = strip.place([0.5, 0.5])[0].tolist()
            under = [w for w, o in zip(words, outlines, strict=True) if cv2.pointPolygonTest(o, middle, False) >= 0]
            if core < pipeline.rules.least_core or any(word.ignore for word in under):
                continue
            found = pipeline.read_along(pixels, strip)
            if same(found.reading.text) and " " not in found.reading.text:
                rows.append([signs(found, core)[name] for name in UNFITTED])
                right.append(any(same(word.text) == same(found.reading.text) for word in under))
    weights = fit_logistic(np.reshape(rows, (-1, len(UNFITTED))), np.array(right), np.array(list(UNFITTED.values())))
    return {name: round(weight, 4) for name, weight in zip(UNFITTED, weights.tolist(), strict=True)}


def _card(network: Detector, training: Mapping[str, Any]) -> str:
    return f"""\
# A wildread detector

Finds the words in a photo. Load it with `wildread.Reader(detector=FOLDER)`.

| | |
|---|---|
| Parameters | {sum(parameter.numel() for parameter in network.parameters()) / 1e6:.2f} million |
| Samples seen | {training["samples"]:,}, each of four windows |
| Hours trained | {training["hours"]:.2f} |
| Recipe | `{training["recipe"]}` |

## Data and terms

Real sets: {", ".join(f"`{name}`" for name in training["real_sets"]) or "none"}.

{training["credit"].strip() or "The recipe states no terms for its data."}

## Limits

- It finds Latin letters and digits, from 7 pixels high.
- Its part in a word's confidence was fitted on the validation photos, with the shipped recogniser.
"""
