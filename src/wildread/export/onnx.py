"""A network as ONNX graphs, checked against torch."""

import ast
import gc
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.export import Dim

from wildread.backends.onnx import OnnxBackend
from wildread.errors import ModelError

_OPSET, _TOLERANCE = 18, 2e-3
_MODULE = "module"


class Graph(NamedTuple):
    module: nn.Module
    examples: Sequence[dict[str, Tensor]]
    """Inputs by name. All are checked, and an axis is free if they differ along it. The first is traced: give it no
    free axis of size 1."""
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
        onnx.save(_without_notes(_trace(graph)), paths[name])
        check_graph(graph, paths[name])
    return paths


@torch.no_grad()
def _trace(graph: Graph) -> onnx.ModelProto:
    call, traced = _Call(graph).eval(), graph.examples[0]
    free = tuple(
        {axis: Dim.DYNAMIC for axis in range(x.ndim) if len({each[name].shape[axis] for each in graph.examples}) > 1}
        for name, x in traced.items()
    )
    with quietly(), _without_gc():
        program = torch.onnx.export(
            call, tuple(traced.values()), input_names=list(traced), output_names=list(call.outputs(*traced.values())),
            dynamic_shapes=(free,), opset_version=_OPSET, dynamo=True, verbose=False,
        )  # fmt: skip
    assert program
    return program.model_proto


@contextmanager
def _without_gc() -> Iterator[None]:
    """Tracing makes so many objects that collecting them takes about a quarter of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _without_notes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Keep only each node's module. The exporter's other notes hold paths of this machine, and the traced sizes."""
    graph = model.graph
    for node in graph.node:
        notes = {note.key: note.value for note in node.metadata_props}
        scopes = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))
        modules = [scope.removeprefix("network.") for scope in scopes if scope.startswith("network.")]
        onnx.helper.set_metadata_props(node, {_MODULE: modules[-1]} if modules else {})
    for part in (graph, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    for output in graph.output:
        for axis, size in enumerate(output.type.tensor_type.shape.dim):
            size.dim_param = f"{output.name}_{axis}"
    return model


def module_of(node: onnx.NodeProto) -> str:
    """The path in the network of the module that a node came from, such as `convnet.stages.0.0.1`."""
    return next((note.value for note in node.metadata_props if note.key == _MODULE), "")


@contextmanager
def quietly() -> Iterator[None]:
    """For torch's exporter and ONNX Runtime's quantiser, whose advice is about their own insides."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        logging.disable(level)


@torch.no_grad()
def check_graph(graph: Graph, path: Path) -> None:
    call, session = _Call(graph).eval(), OnnxBackend({"graph": path}).session("graph")
    for inputs in graph.examples:
        wanted = call.outputs(*inputs.values())
        results = session.run(list(wanted), {name: tensor.numpy() for name, tensor in inputs.items()})
        for (name, exact), got in zip(wanted.items(), results, strict=True):
            if exact.shape != got.shape or not np.allclose(got, exact.numpy(), rtol=_TOLERANCE, atol=_TOLERANCE):
                raise ModelError(f"export failed: the ONNX graph and torch disagree on {name!r}")
