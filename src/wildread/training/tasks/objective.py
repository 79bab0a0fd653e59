"""Each kind of network's loss."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from wildread.nn.build import Network
from wildread.nn.detector import Detector
from wildread.nn.lines import LineNetwork
from wildread.training.tasks.detection import SceneBatch, detection_losses
from wildread.training.tasks.lines.batches import LineBatch, line_losses
from wildread.training.tasks.recognition.batches import Batch
from wildread.training.tasks.recognition.loss import Omissions, losses

AnyBatch = Batch | SceneBatch | LineBatch
Objective = Callable[[nn.Module, Any], dict[str, Tensor]]


def on_device(batch: AnyBatch, device: torch.device) -> AnyBatch:
    """The labels of lines stay on the host, which needs their sizes."""
    kept = ("targets", "lines") if isinstance(batch, LineBatch) else ()
    return batch._replace(**{k: v.to(device, non_blocking=True) for k, v in batch._asdict().items() if k not in kept})


def objective(network: Network) -> Objective:
    """Gives the terms of the loss, from the network as accelerate wraps it and a batch."""
    if isinstance(network, Detector):
        return lambda model, batch: detection_losses(model(batch.images), batch)
    omissions = Omissions.of(network.config.characters, next(network.parameters()).device)
    if isinstance(network, LineNetwork):
        return lambda model, batch: line_losses(model(batch.images)["frames"], batch, omissions)
    return lambda model, batch: losses(model(batch.images, batch.targets), batch, omissions)
