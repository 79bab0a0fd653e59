"""The torch back end, for a GPU and for validation during training."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from wildread.backends.base import Backend
from wildread.errors import ModelError
from wildread.text.ctc import Table

_GPU_BATCH = 16


def with_weights[Loaded: torch.nn.Module](network: Loaded, weights: Path) -> Loaded:
    try:
        network.load_state_dict(load_file(weights))
    except (SafetensorError, RuntimeError) as error:
        raise ModelError(f"{weights}: can't be loaded ({' '.join(str(error).split())[:200]})") from None
    return network.eval()


def find_device(name: str) -> torch.device:
    try:
        return torch.empty(1, device=name).device
    except (AssertionError, RuntimeError, ImportError) as error:
        raise ModelError(f"device {name!r} isn't available ({str(error).splitlines()[0]})") from None


class TorchBackend(Backend):
    """Runs the part of a network that each exported graph stands for."""

    def __init__(self, network: Any) -> None:
        self._network, self._device = network, next(network.parameters()).device
        self.batch = 1 if self._device.type == "cpu" else _GPU_BATCH

    @torch.no_grad()
    def run_together(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None) -> list[Table]:
        tensors = {name: torch.tensor(table, device=self._device) for name, table in inputs.items()}
        if graph == "encoder":
            results = self._network.encode(**tensors)
        elif graph == "decoder":
            results = dict(zip(("slots", "attention"), self._network.decoder(**tensors), strict=True))
        else:
            results = self._network(**tensors)
        return [results[name].float().cpu().numpy() for name in outputs or results]

    def run_apart(self, graph: str, batches: list[Table], outputs: Sequence[str]) -> Iterable[Sequence[Table]]:
        """Crops of one bucket go together. Every batch is filled to one size, so that each runs the same kernels."""
        if graph != "encoder" or self.batch == 1:
            return super().run_apart(graph, batches, outputs)
        by_size, results = defaultdict(list), dict[int, list[Table]]()
        for number, image in enumerate(batches):
            by_size[image.shape].append(number)
        for numbers in (each[n : n + self.batch] for each in by_size.values() for n in range(0, len(each), self.batch)):
            images = np.concatenate([batches[n] for n in (numbers * self.batch)[: self.batch]])
            tables = self.run_together(graph, {"images": images}, outputs)
            results |= {number: [table[row : row + 1] for table in tables] for row, number in enumerate(numbers)}
        return [results[number] for number in range(len(batches))]
