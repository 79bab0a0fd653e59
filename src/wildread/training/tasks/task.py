"""What differs between training a recogniser and a detector: the data, the judge and the export."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import torch

from wildread.backends.torch import TorchBackend
from wildread.data.rng import Rng
from wildread.detection.detector import TextDetector
from wildread.evaluation.validation import PhotoSets
from wildread.export.detector import DetectorExporter
from wildread.export.lines import LineExporter
from wildread.export.recogniser import RecogniserExporter
from wildread.modelzoo.configs import DetectorConfig, LineConfig, NetworkConfig, RecogniserConfig
from wildread.nn.build import build
from wildread.nn.detector import Detector
from wildread.recognition.line_model import LineModel
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.training.recipe import Recipe
from wildread.training.tasks.detection import SceneData, scene_batches
from wildread.training.tasks.lines.batches import line_batches
from wildread.training.tasks.lines.data import LineData
from wildread.training.tasks.lines.validation import line_sets
from wildread.training.tasks.objective import AnyBatch
from wildread.training.tasks.recognition.batches import batches
from wildread.training.tasks.recognition.data import TrainingData
from wildread.training.tasks.recognition.validation import validation_sets


class Stream(torch.utils.data.IterableDataset[AnyBatch]):
    """Endless batches. Each loader worker makes its own, from its own seed."""

    def __init__(self, batches: Callable[[str], Iterator[AnyBatch]], seed: str) -> None:
        self.batches, self.seed = batches, seed

    def __iter__(self) -> Iterator[AnyBatch]:
        cv2.setNumThreads(0)
        worker = torch.utils.data.get_worker_info()
        return self.batches(f"{self.seed} {worker.id if worker else 0}")


class Recognition:
    def __init__(self, recipe: Recipe, config: RecogniserConfig, judging: bool) -> None:
        self.network, self.batch = build(config), recipe.optimiser.batch
        self.data = TrainingData(recipe.data, config)
        self.left_out = self.data.left_out
        self.sets = validation_sets(recipe, config, self.data.patches) if judging else []

    def batches(self, seed: str) -> Iterator[AnyBatch]:
        return batches(self.data.samples(seed), self.data.config, self.batch)

    def validate(self) -> dict[str, float]:
        model = RecognitionModel(TorchBackend(self.network), self.network.config)
        pipeline = TextRecogniser(model, decoding=Decoding.ONE_VIEW)
        return {each.name: each.accuracy(pipeline) for each in self.sets}

    def export(self, target: Path, history: dict[str, Any]) -> None:
        RecogniserExporter(self.network.config, self.sets).export(self.network, target, history)


class Detection:
    def __init__(self, recipe: Recipe, config: DetectorConfig) -> None:
        self.network, self.batch = Detector(config), recipe.optimiser.batch
        self.data = SceneData(recipe.data)
        self.sets = PhotoSets(
            recipe.validation.real, recipe.validation.drawn, recipe.data.fonts, recipe.validation.protocol_of
        )
        self.left_out: dict[str, list[str]] = {}

    def batches(self, seed: str) -> Iterator[AnyBatch]:
        return scene_batches(self.data.windows(seed), self.batch)

    def validate(self) -> dict[str, float]:
        return {each.name: each.percent for each in self.sets.scores(TextDetector(TorchBackend(self.network)))}

    def export(self, target: Path, history: dict[str, Any]) -> None:
        DetectorExporter(self.network.config, self.sets).export(self.network, target, history)


class LineRecognition:
    def __init__(self, recipe: Recipe, config: LineConfig, judging: bool) -> None:
        self.network, self.batch = build(config), recipe.optimiser.batch
        self.data = LineData(recipe.data, config)
        self.left_out = self.data.left_out
        self.sets = line_sets(recipe.validation, self.data) if judging else []

    def batches(self, seed: str) -> Iterator[AnyBatch]:
        return line_batches(self.data.samples(seed), self.data.alphabet, self.batch, Rng(seed))

    def validate(self) -> dict[str, float]:
        model = LineModel(TorchBackend(self.network), self.network.config)
        return {each.name: each.word_f1(model) for each in self.sets}

    def export(self, target: Path, history: dict[str, Any]) -> None:
        LineExporter(self.network.config, self.sets).export(self.network, target, history)


Task = Recognition | Detection | LineRecognition


def task_for(recipe: Recipe, judging: bool, stored: NetworkConfig | None) -> Task:
    """Of several processes, only the first is `judging`."""
    config = recipe.network(stored)
    if isinstance(config, LineConfig):
        return LineRecognition(recipe, config, judging)
    return Detection(recipe, config) if isinstance(config, DetectorConfig) else Recognition(recipe, config, judging)
