"""Each kind of network's loss."""

from collections.abc import Callable
from typing import Any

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


def objective(network: Network) -> Objective:
    """Gives the terms of the loss, from the network as accelerate wraps it and a batch."""
    if isinstance(network, Detector):
        return lambda model, batch: detection_losses(model(batch.images), batch)
    omissions = Omissions.of(network.config.characters, next(network.parameters()).device)
    if isinstance(network, LineNetwork):
        return lambda model, batch: line_losses(model(batch.images)["frames"], batch, omissions)
    return lambda model, batch: losses(model(batch.images, batch.targets), batch, omissions)
