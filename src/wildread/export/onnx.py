"""A network as ONNX graphs, checked against torch."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from wildread.backends.onnx import OnnxBackend
from wildread.errors import ModelError
from wildread.nn.detector import Detector
from wildread.nn.recogniser import Recogniser
from wildread.nn.strtrans import STRTrans
from wildread.text.ctc import Table

_TOLERANCE = 2e-3


class _Encoder(nn.Module):
    def __init__(self, network: Recogniser) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network.encode(images).values())


@torch.no_grad()
def write_graphs(network: Recogniser, folder: Path) -> dict[str, Path]:
    """Write float32 graphs that take any batch size and any input size."""
    bucket = network.config.buckets[-1]
    images = torch.zeros(2, bucket.height, bucket.width, 3, dtype=torch.uint8)
    outputs = network.eval().encode(images)
    graphs = {"encoder": folder / "encoder.onnx"}
    axes = {"images": {0: "batch", 1: "height", 2: "width"}}
    _export(_Encoder(network), (images,), graphs["encoder"], axes, outputs)
    if isinstance(network, STRTrans):
        graphs["decoder"] = folder / "decoder.onnx"
        inputs = outputs["memory"], torch.zeros(2, 3, dtype=torch.long)
        axes = {"memory": {0: "batch", 1: "cells"}, "tokens": {0: "batch", 1: "length"}}
        results = dict(zip(("slots", "attention"), network.decoder(*inputs), strict=True))
        _export(network.decoder, inputs, graphs["decoder"], axes, results)
    return graphs


@torch.no_grad()
def write_detector_graph(network: Detector, folder: Path) -> Path:
    """Write a float32 graph, and check it against torch at another size."""
    path, generator = folder / "detector.onnx", torch.Generator().manual_seed(0)
    traced, other = (torch.randint(256, (1, h, 96, 3), generator=generator, dtype=torch.uint8) for h in (64, 160))
    _export(network, (traced,), path, {"images": {0: "batch", 1: "height", 2: "width"}}, network(traced)._asdict())
    got = OnnxBackend({"detector": path}).detect(other[0].numpy())
    for (name, wanted), each in zip(network(other)._asdict().items(), got, strict=True):
        _compare(name, wanted[0], each)
    return path


def _export(
    module: nn.Module,
    inputs: tuple[Tensor, ...],
    path: Path,
    axes: dict[str, dict[int, str]],
    outputs: dict[str, Tensor],
) -> None:
    free = {name: {axis: f"{name}_{axis}" for axis in range(tensor.ndim)} for name, tensor in outputs.items()}
    with warnings.catch_warnings(action="ignore"):  # of tracing in general; `check_graphs` has the last word
        torch.onnx.export(
            module.eval(), inputs, path, input_names=list(axes), output_names=list(outputs),
            dynamic_axes=axes | free, opset_version=17, dynamo=False,
        )  # fmt: skip


@torch.no_grad()
def check_graphs(network: Recogniser, graphs: dict[str, Path]) -> None:
    """Fail unless the graphs give torch's outputs in every bucket, alone and in a batch."""
    backend, generator = OnnxBackend(graphs), torch.Generator().manual_seed(0)
    for bucket in network.config.buckets:
        images = torch.randint(256, (3, bucket.height, bucket.width, 3), generator=generator, dtype=torch.uint8)
        wanted = network.encode(images)
        together = backend.session("encoder").run(list(wanted), {"images": images.numpy()})
        alone = backend.encode(images[0].numpy(), list(wanted))
        for name, in_batch, by_itself in zip(wanted, together, alone, strict=True):
            _compare(name, wanted[name], in_batch)
            _compare(name, wanted[name][0], by_itself)
        if isinstance(network, STRTrans):
            tokens = torch.randint(network.config.classes, (4, 7), generator=generator)
            slots, _ = network.decoder(wanted["memory"][:1].expand(4, -1, -1), tokens)
            _compare("slots", slots, backend.decode(wanted["memory"][0].numpy(), tokens.numpy()))


def _compare(name: str, wanted: Tensor, got: Table) -> None:
    if wanted.shape != got.shape or not np.allclose(got, wanted.numpy(), rtol=_TOLERANCE, atol=_TOLERANCE):
        raise ModelError(f"export failed: the ONNX graph and torch disagree on {name!r}")
