"""The files that every model folder has."""

import copy
import json
from pathlib import Path
from typing import Any, TypeVar

from safetensors.torch import save
from torch import nn

from wildread.modelzoo.folder import CONFIG, WEIGHTS

Stored = TypeVar("Stored", bound=nn.Module)


def write_weights(network: Stored, folder: Path) -> Stored:
    """Write float16 weights. Returns a copy that has them, so that its graphs hold just what is stored."""
    network = copy.deepcopy(network).cpu().eval()
    weights = {name: t.half() if t.is_floating_point() else t for name, t in network.state_dict().items()}
    network.load_state_dict(weights)
    (folder / WEIGHTS).write_bytes(save({name: tensor.contiguous() for name, tensor in weights.items()}))
    return network


def write_config(config: dict[str, Any], folder: Path) -> None:
    (folder / CONFIG).write_text(json.dumps(config, indent=1, ensure_ascii=False) + "\n", "utf-8")
