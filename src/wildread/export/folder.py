"""Write a model folder of any kind: graphs checked against torch, int8 where it pays, calibration and the card."""

import copy
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from safetensors.torch import save

from wildread.backends.onnx import OnnxBackend
from wildread.evaluation.validation import Score
from wildread.export.card import Description, model_card
from wildread.export.onnx import Graph, write_graphs
from wildread.export.quantisation import quantise
from wildread.files import replacing
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.checksums import write_checksums
from wildread.modelzoo.folder import CARD, FORMAT, WEIGHTS
from wildread.nn.build import Network

log = logging.getLogger(__name__)

_LEAST_SPEED_UP = 1.05


class Exporter(ABC):
    """A subclass says what is particular to one kind of model."""

    int8_may_cost: float
    """In points of validation score."""
    int8_needs_images: int
    """With fewer to validate on, that cost can't be measured."""

    @abstractmethod
    def graphs(self, network: Any) -> dict[str, Graph]:
        """The first takes `images`, and is the one that may become int8."""

    @abstractmethod
    def in_int8(self, module: str) -> bool:
        """Whether to quantise what a module does, by its path in the network, such as `convnet.stages.0`."""

    @abstractmethod
    def probes(self) -> Sequence[Pixels]:
        """Inputs like those that the first graph will get, without the batch axis. They set the int8 scales."""

    @abstractmethod
    def scores(self, backend: OnnxBackend) -> list[Score]:
        """One for each validation set."""

    @abstractmethod
    def calibrate(self, backend: OnnxBackend) -> dict[str, dict[str, float]]:
        """The fitted settings, as `config.json` stores them under `calibration`."""

    @abstractmethod
    def describe(self) -> Description: ...

    def rewrite_int8(self, model: onnx.ModelProto) -> None:  # noqa: B027
        """Change the int8 graph to a quicker one with the same results."""

    def write_extras(self, folder: Path) -> None:  # noqa: B027
        """Any files that only this kind has."""

    def export(self, network: Network, target: Path, training: dict[str, Any]) -> None:
        """`training` is the model's history, for its settings and its card."""
        with replacing(target) as folder:
            folder.mkdir()
            network = _write_weights(network, folder)
            self.write_extras(folder)
            graphs = write_graphs(self.graphs(network), folder)
            precision, scores = self._choose_precision(graphs)
            config = {
                "format": FORMAT,
                "network": network.config.to_dict(),
                "graphs": {name: path.name for name, path in graphs.items()},
                "precision": precision,
                "calibration": self.calibrate(OnnxBackend(graphs)),
                "training": training,
            }
            (folder / CARD).write_text(model_card(network, config, self.describe(), scores), "utf-8")
            write_checksums(folder, config)

    def _choose_precision(self, graphs: dict[str, Path]) -> tuple[str, list[Score]]:
        """Put an int8 graph in the first one's place if it is faster and as good."""
        name, path = next(iter(graphs.items()))
        exact = OnnxBackend(graphs)
        scores = self.scores(exact)
        if sum(score.size for score in scores) < self.int8_needs_images or not (probes := self.probes()):
            return "float32", scores
        quantise(path, smaller := path.with_name("int8.onnx"), probes, self.in_int8, self.rewrite_int8)
        rounded = OnnxBackend(graphs | {name: smaller})
        rounded_scores = self.scores(rounded)
        cost = self._mean(scores) - self._mean(rounded_scores)
        gain = _seconds(exact, name, probes) / _seconds(rounded, name, probes)
        log.info("int8 is %.2f times as fast as float32, and costs %.2f points.", gain, cost)
        if gain > _LEAST_SPEED_UP and cost <= self.int8_may_cost:
            smaller.replace(path)
            return "int8", rounded_scores
        smaller.unlink()
        return "float32", scores

    def _mean(self, scores: list[Score]) -> float:
        """Over the real images, if there are enough."""
        real = [score for score in scores if not score.synthetic]
        scores = real if sum(score.size for score in real) >= self.int8_needs_images else scores
        return sum(score.percent * score.size for score in scores) / sum(score.size for score in scores)


def _write_weights(network: Network, folder: Path) -> Network:
    """Write float16 weights. Returns a copy that has them, so that its graphs hold just what is stored."""
    network = copy.deepcopy(network).cpu().eval()
    weights = {name: t.half() if t.is_floating_point() else t for name, t in network.state_dict().items()}
    network.load_state_dict(weights)
    (folder / WEIGHTS).write_bytes(save({name: tensor.contiguous() for name, tensor in weights.items()}))
    return network


def _seconds(backend: OnnxBackend, graph: str, images: Sequence[Pixels]) -> float:
    session, start = backend.session(graph), time.thread_time()
    for image in images:
        session.run(None, {"images": image[None]})
    return time.thread_time() - start
