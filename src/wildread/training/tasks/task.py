"""What differs between training a recogniser and a detector: the data, the judge and the export."""

from pathlib import Path
from typing import Any

from wildread.backends.torch import TorchBackend, torch_detect
from wildread.detection.detector import TextDetector
from wildread.export.detector import PhotoSets, detection_scores, export_detector
from wildread.export.recogniser import export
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
        export(self.network, target, self.sets, history)


class Detection:
    def __init__(self, recipe: Recipe, config: DetectorConfig) -> None:
        self.network, self.batch = Detector(config), recipe.optimiser.batch
        self.data, self.sets = SceneData(recipe.data), PhotoSets(recipe)
        self.left_out: dict[str, list[str]] = {}

    def stream(self, seed: str) -> SceneStream:
        return SceneStream(self.data, self.batch, seed)

    def validate(self) -> dict[str, float]:
        return detection_scores(TextDetector(torch_detect(self.network)), self.sets)

    def export(self, target: Path, history: dict[str, Any]) -> None:
        export_detector(self.network, target, self.sets, history)


Task = Recognition | Detection


def task_for(recipe: Recipe, judging: bool, stored: NetworkConfig | None) -> Task:
    """Of several processes, only the first is `judging`."""
    config = recipe.network(stored)
    return Detection(recipe, config) if isinstance(config, DetectorConfig) else Recognition(recipe, config, judging)
