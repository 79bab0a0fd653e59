"""What differs between training a recogniser and a detector: the data, the judge and the export."""

from pathlib import Path
from typing import Any

from wildread.backends.torch import TorchBackend
from wildread.detection.detector import TextDetector
from wildread.evaluation.validation import PhotoSets
from wildread.export.detector import DetectorExporter
from wildread.export.recogniser import RecogniserExporter
from wildread.modelzoo.configs import DetectorConfig, NetworkConfig, RecogniserConfig
from wildread.nn.build import build
from wildread.nn.detector import Detector
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.training.recipe import Recipe
from wildread.training.tasks.detection import SceneData, SceneStream
from wildread.training.tasks.recognition.data import BatchStream, TrainingData
from wildread.training.tasks.recognition.validation import validation_sets


class Recognition:
    def __init__(self, recipe: Recipe, config: RecogniserConfig, judging: bool) -> None:
        self.network, self.batch = build(config), recipe.optimiser.batch
        self.data = TrainingData(recipe.data, config)
        self.left_out = self.data.left_out
        self.sets = validation_sets(recipe, config, self.data.patches) if judging else []

    def stream(self, seed: str) -> BatchStream:
        return BatchStream(self.data, self.batch, seed)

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
        self.sets = PhotoSets(recipe.validation.real, recipe.validation.drawn, recipe.data.fonts)
        self.left_out: dict[str, list[str]] = {}

    def stream(self, seed: str) -> SceneStream:
        return SceneStream(self.data, self.batch, seed)

    def validate(self) -> dict[str, float]:
        return {each.name: each.percent for each in self.sets.scores(TextDetector(TorchBackend(self.network)))}

    def export(self, target: Path, history: dict[str, Any]) -> None:
        DetectorExporter(self.sets).export(self.network, target, history)


Task = Recognition | Detection


def task_for(recipe: Recipe, judging: bool, stored: NetworkConfig | None) -> Task:
    """Of several processes, only the first is `judging`."""
    config = recipe.network(stored)
    return Detection(recipe, config) if isinstance(config, DetectorConfig) else Recognition(recipe, config, judging)
