"""The torch back end, for a GPU and for validation during training."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from wildread.errors import ModelError
from wildread.imaging.prepare import Pixels
from wildread.nn.detector import Detector
from wildread.nn.recogniser import Recogniser
from wildread.nn.strtrans import STRTrans
from wildread.text.ctc import Table

Loaded = TypeVar("Loaded", bound=torch.nn.Module)


def with_weights(network: Loaded, weights: Path) -> Loaded:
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


def torch_detect(network: Detector) -> Callable[[Pixels], list[Pixels]]:
    @torch.no_grad()
    def detect(image: Pixels) -> list[Pixels]:
        maps = network(torch.tensor(image[None], device=next(network.parameters()).device))
        return [each[0].cpu().numpy() for each in maps]

    return detect


class TorchBackend:
    def __init__(self, network: Recogniser) -> None:
        self._network, self._device = network, next(network.parameters()).device

    @torch.no_grad()
    def encode(self, image: Pixels, outputs: list[str]) -> list[Table]:
        results = self._network.encode(torch.tensor(image[None], device=self._device))
        return [results[name][0].float().cpu().numpy() for name in outputs]

    @torch.no_grad()
    def decode(self, memory: Table, tokens: Table) -> Table:
        assert isinstance(self._network, STRTrans)
        memories = torch.tensor(memory, device=self._device).expand(len(tokens), -1, -1)
        return self._network.decoder(memories, torch.tensor(tokens, device=self._device))[0].cpu().numpy()
