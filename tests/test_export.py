import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from helpers import FONTS, ROOT, draw
from torch import nn

from wildread import ModelError, Reader
from wildread.backends.onnx import OnnxBackend
from wildread.backends.torch import with_weights
from wildread.evaluation.validation import Score
from wildread.export.card import Description
from wildread.export.detector import DetectorExporter
from wildread.export.folder import Exporter
from wildread.export.onnx import Graph, check_graph, module_of, noise_images, write_graphs
from wildread.export.quantisation import quantise
from wildread.export.recogniser import RecogniserExporter
from wildread.modelzoo.folder import CARD, CONFIG, WEIGHTS, ModelFolder
from wildread.nn.build import build
from wildread.training.recipe import DataSettings
from wildread.training.tasks.recognition.validation import synthetic_set


class Toy(nn.Module):
    config = SimpleNamespace(to_dict=dict)

    def __init__(self):
        super().__init__()
        self.conv, self.classify = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 2, 1)

    def forward(self, images):
        return {"map": self.classify(self.conv(images.permute(0, 3, 1, 2) / 255).relu())}


class ToyExporter(Exporter):
    """Its scores are given: the float32 graph's, then the int8 one's."""

    int8_may_cost, int8_needs_images = 0.5, 10

    def __init__(self, *scores):
        self.given = iter(scores)

    def graphs(self, network):
        return {"toy": Graph(network, noise_images((2, 8, 9), (1, 8, 20)))}

    def in_int8(self, module):
        return module == "conv"

    def probes(self):
        return list(noise_images((4, 8, 9))[0]["images"].numpy())

    def scores(self, backend):
        return next(self.given)

    def calibrate(self, backend):
        return {}

    def describe(self):
        return Description("toy", "", "", "")


def scored(real, synthetic, size=10):
    return [Score("photos", size, "F", real, False), Score("drawn", 5, "F", synthetic, True)]


@pytest.mark.parametrize(
    ("size", "rounded", "speed_up", "precision"),
    [
        (10, (89.6, 50), 2, "int8"),  # real images decide, where there are enough
        (10, (89.4, 99), 2, "float32"),
        (6, (90, 80), 2, "float32"),
        (10, (90, 90), 1, "float32"),
        (4, (90, 90), 2, "float32"),  # too few to tell
    ],
)
def test_int8_is_kept_only_if_faster_and_as_good(tmp_path, monkeypatch, size, rounded, speed_up, precision):
    seconds = iter([speed_up, 1])
    monkeypatch.setattr("wildread.export.folder._seconds", lambda *_: next(seconds))
    exporter = ToyExporter(scored(90, 90, size), scored(*rounded, size))
    exporter.export(Toy(), tmp_path / "toy", ModelFolder("vst").training)
    assert json.loads((tmp_path / "toy" / CONFIG).read_bytes())["precision"] == precision
    assert {path.name for path in (tmp_path / "toy").iterdir()} == {CARD, CONFIG, WEIGHTS, "toy.onnx"}
    assert integer_layers(tmp_path / "toy/toy.onnx") == (["conv"] if precision == "int8" else [], 0)
    assert f"| photos | {size} | F | {rounded[0] if precision == 'int8' else 90:.1f} |" in (
        tmp_path / "toy" / CARD
    ).read_text("utf-8")


def integer_layers(path):
    """The modules of the convolutions that have integer weights, and the number of integer linear layers."""
    nodes = onnx.load(path).graph.node
    rounded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    convolutions = [module_of(node) for node in nodes if node.op_type == "Conv" and node.input[1] in rounded]
    return convolutions, sum(node.op_type == "MatMulIntegerToFloat" for node in nodes)


def test_export_fails_when_the_graph_disagrees(tmp_path):
    graphs = ToyExporter().graphs(network := Toy())
    paths = write_graphs(graphs, tmp_path)
    network.classify.bias.data[1] += 0.1
    with pytest.raises(ModelError, match="disagree on 'map'"):
        check_graph(graphs["toy"], paths["toy"])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The shipped weights, exported again in int8 whatever that costs or gains on this machine."""
    shipped, folder = ModelFolder("vst"), tmp_path_factory.mktemp("export") / "model"
    crops = synthetic_set(DataSettings(fonts=(FONTS,)), shipped.network, (), 200)
    exporter = RecogniserExporter(shipped.network, [crops])
    exporter.int8_may_cost, exporter.int8_needs_images = 100, 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wildread.export.folder._LEAST_SPEED_UP", 0)
        exporter.export(with_weights(build(shipped.network), shipped.file(WEIGHTS)), folder, shipped.training)
    return ModelFolder(folder)


def test_every_heavy_layer_becomes_int8(exported):
    network = build(exported.network)
    convolutions, linear = integer_layers(exported.file("encoder.onnx"))
    assert len(convolutions) == sum(isinstance(module, nn.Conv2d) for module in network.modules())
    assert linear == sum(name.endswith((".qkv", ".out", ".up", ".down")) for name, _ in network.named_modules())


@pytest.mark.parametrize("text", ["Go", "Garden", "$19.90", "Opening hours 9-17"])
def test_the_int8_graph_reads_as_torch_does(exported, text):
    rounded, exact = (Reader(exported.path, device=device).read_crop(draw(text)) for device in ("cpu", "cpu:0"))
    assert rounded.text == exact.text
    assert rounded.confidence == pytest.approx(exact.confidence, abs=0.1)


def test_fitted_confidence_is_the_share_that_is_right(exported):
    crops = synthetic_set(DataSettings(fonts=(FONTS,)), exported.network, (), 400).samples[200:]
    readings = Reader(exported.path).read_crops(crop.image for crop in crops)
    pairs = [(r.confidence, r.text.lower() == c.text.lower()) for r, c in zip(readings, crops, strict=True) if r.text]
    confidence, right = np.array(pairs).T
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.07)
    assert confidence[right == 1].mean() > confidence[right == 0].mean() + 0.2


def test_a_fit_on_upright_crops_still_distrusts_upside_down_ones(exported):
    assert all(weights["layout"] > 0.3 for weights in exported.calibration.values())


def test_a_graph_holds_no_path_of_the_machine_that_exported_it(exported):
    content = exported.file("encoder.onnx").read_bytes()
    assert bytes(ROOT) not in content
    assert torch.__path__[0].encode() not in content


@pytest.mark.parametrize("size", [(32, 32), (96, 160)])
def test_the_rewritten_int8_detector_is_as_near_to_torch_as_the_plain_one(int8_detectors, size):
    network, paths = int8_detectors
    images = np.array([draw("Open 9-17", margin=80).crop((70, 60, 70 + size[1], 60 + size[0]))] * 2)
    images[1] = 255 - images[1, ::-1]
    with torch.no_grad():
        exact = network(torch.from_numpy(images))
    plain, rewritten = (OnnxBackend({"each": path}).run("each", {"images": images}, list(exact)) for path in paths)
    for wanted, before, after in zip(exact.values(), plain, rewritten, strict=True):
        assert after.shape == wanted.shape
        assert np.abs(after - wanted.numpy()).mean() < 1.5 * np.abs(before - wanted.numpy()).mean()
    assert "Resize" not in {node.op_type for node in onnx.load(paths[1]).graph.node}


@pytest.fixture(scope="module")
def int8_detectors(tmp_path_factory):
    shipped, folder = ModelFolder("detector"), tmp_path_factory.mktemp("detector")
    network, exporter = with_weights(build(shipped.network), shipped.file(WEIGHTS)), DetectorExporter(None, None)
    source, paths = write_graphs(exporter.graphs(network), folder)["detector"], [folder / "plain", folder / "rewritten"]
    probe = np.asarray(draw("Open 9-17", margin=80).crop((0, 0, 320, 160)))
    for path, rewrite in zip(paths, (lambda model: None, exporter.rewrite_int8), strict=True):
        quantise(source, path, [probe, 255 - probe], exporter.in_int8, rewrite)
    return network.eval(), paths
