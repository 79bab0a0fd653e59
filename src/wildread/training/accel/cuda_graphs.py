"""Replay a function as a CUDA graph. A small network's step is otherwise slower to launch than to run."""

import gc
import warnings
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_REHEARSALS = 2
"""Plain calls first, so that gradients, optimiser state and the libraries' own plans exist."""


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: dict[str, Tensor]


class CudaGraphed:
    """`function` must never wait for the card, and must change in place whatever outlives a call."""

    def __init__(self, function: Callable[..., dict[str, Tensor]]) -> None:
        self._function, self._stream, self._pool = function, torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._calls: Counter[tuple[torch.Size, ...]] = Counter()
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *inputs: Tensor) -> dict[str, Tensor]:
        shapes = tuple(tensor.shape for tensor in inputs)
        self._calls[shapes] += 1
        if self._calls[shapes] <= _REHEARSALS:
            outputs = self._rehearse(inputs)
        else:
            if shapes not in self._recordings:
                self._recordings[shapes] = self._record(inputs)
            graph, places, outputs = self._recordings[shapes]
            for place, tensor in zip(places, inputs, strict=True):
                place.copy_(tensor)
            graph.replay()
        return {name: tensor.clone() for name, tensor in outputs.items()}  # the next replay writes over them

    def _rehearse(self, inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable")
            outputs = self._function(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return outputs

    def _record(self, inputs: tuple[Tensor, ...]) -> _Recording:
        graph, places = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
        gc.collect()  # freeing an old graph would spoil the recording
        # The loader pins memory on another thread meanwhile.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            return _Recording(graph, places, self._function(*places))
