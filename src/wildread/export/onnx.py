"""A network as ONNX graphs, checked against torch."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wildread.backends.onnx import OnnxBackend
from wildread.errors import ModelError

_TOLERANCE = 2e-3


class Graph(NamedTuple):
    module: nn.Module
    examples: Sequence[dict[str, Tensor]]
    """Inputs by name. The first is traced, and all are checked. An axis is free if they differ along it."""
    method: str = "forward"
    """It returns a dict or a named tuple, whose names the graph's outputs take."""


class _Call(nn.Module):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.network, self.method = graph.module, graph.method

    def outputs(self, *inputs: Tensor) -> dict[str, Tensor]:
        result: Any = getattr(self.network, self.method)(*inputs)
        return result if isinstance(result, dict) else result._asdict()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.outputs(*inputs).values())


def noise_images(*shapes: tuple[int, int, int]) -> list[dict[str, Tensor]]:
    """A graph's examples, for each (batch, height, width)."""
    rng = torch.Generator().manual_seed(0)
    return [{"images": torch.randint(256, (*shape, 3), generator=rng, dtype=torch.uint8)} for shape in shapes]


def write_graphs(graphs: Mapping[str, Graph], folder: Path) -> dict[str, Path]:
    """In float32."""
    paths = {name: folder / f"{name}.onnx" for name in graphs}
    for name, graph in graphs.items():
        _write(graph, paths[name])
        check_graph(graph, paths[name])
    return paths


@torch.no_grad()
def _write(graph: Graph, path: Path) -> None:
    call, traced = _Call(graph).eval(), graph.examples[0]
    outputs = call.outputs(*traced.values())
    free = {
        name: [axis for axis, size in enumerate(x.shape) if any(e[name].shape[axis] != size for e in graph.examples)]
        for name, x in traced.items()
    } | {name: list(range(tensor.ndim)) for name, tensor in outputs.items()}
    with warnings.catch_warnings(action="ignore"):  # of tracing in general; `check_graph` has the last word
        torch.onnx.export(
            call, tuple(traced.values()), path, input_names=list(traced), output_names=list(outputs),
            dynamic_axes=free, opset_version=17, dynamo=False,
        )  # fmt: skip


@torch.no_grad()
def check_graph(graph: Graph, path: Path) -> None:
    call, session = _Call(graph).eval(), OnnxBackend({"graph": path}).session("graph")
    for inputs in graph.examples:
        wanted = call.outputs(*inputs.values())
        results = session.run(list(wanted), {name: tensor.numpy() for name, tensor in inputs.items()})
        for (name, exact), got in zip(wanted.items(), results, strict=True):
            if exact.shape != got.shape or not np.allclose(got, exact.numpy(), rtol=_TOLERANCE, atol=_TOLERANCE):
                raise ModelError(f"export failed: the ONNX graph and torch disagree on {name!r}")
