"""Adversarial training by one signed step from a random start (Wong et al., 2020), on a share of each batch."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.imaging.lines import FRAME_WIDTH
from wildread.nn.build import Network
from wildread.training.recipe import Adversarial
from wildread.training.tasks.lines.batches import LineBatch
from wildread.training.tasks.objective import AnyBatch, objective
from wildread.training.tasks.recognition.batches import Batch

_STEP = 1.25
"""In budgets."""
_SHORT_FRAMES = 56
"""About ten characters. Longer lines are mostly print, whose contrast dwarfs any budget."""
_WIDTH_STEP = 16
"""For each row of the batch. Each new width costs oneDNN or cuDNN a new plan for every layer."""


class Adversary:
    """Turns some of a batch's images into adversarial ones. For word recognisers, a CUDA graph can record it."""

    def __init__(self, network: Network, settings: Adversarial, autocast: Callable[[], Any]) -> None:
        self.network, self.settings, self.autocast, self.objective = network, settings, autocast, objective(network)

    def __call__(self, batch: AnyBatch) -> AnyBatch:
        if isinstance(batch, LineBatch):
            return self._lines(batch)
        if not isinstance(batch, Batch):  # a detector's, or fine-tuning's replay
            return batch
        count, images = max(round(self.settings.share * len(batch.images)), 1), batch.images.float()
        attacked = self._attacked(Batch(images[:count], *(tensor[:count] for tensor in batch[1:])), 1)
        return batch._replace(images=torch.cat([attacked.clamp(0, 255), images[count:]]))

    def _lines(self, batch: LineBatch) -> LineBatch:
        """The chosen lines are laid end to end in one row, attacked there, and put back."""
        frames, lengths = batch.lines.T[:2]
        chosen = (frames <= _SHORT_FRAMES) & (torch.rand_like(frames, dtype=torch.float) < self.settings.share)
        if not chosen.any():
            return batch
        cells = chosen.repeat_interleave(frames).repeat_interleave(FRAME_WIDTH).view(batch.gains.shape).nonzero()
        columns, images, lines = cells.to(batch.images.device).unbind(1), batch.images.clone(), batch.lines[chosen]
        by_column, width = images.transpose(1, 2), len(cells)
        padding = -width % (_WIDTH_STEP * len(images))
        row, gains = (F.pad(each, (0, padding))[None] for each in (by_column[columns].T, batch.gains[columns]))
        targets = batch.targets[chosen.repeat_interleave(lengths)]
        by_column[columns] = self._attacked(LineBatch(row, targets, lines, gains), gains)[0, :, :width].T
        return batch._replace(images=images)

    def _attacked(self, batch: Batch | LineBatch, gains: Tensor | float) -> Tensor:
        """`gains` is what one grey level is worth in the images' units."""
        change = torch.empty_like(batch.images).uniform_(-1, 1).requires_grad_()
        reach = gains * self.settings.grey_levels
        self.network.eval()  # as an attacker meets it, and so that these images leave the norms' statistics alone
        with self.autocast():
            terms = self.objective(self.network, batch._replace(images=batch.images + change * reach))
        self.network.train()
        (slope,) = torch.autograd.grad(torch.stack(list(terms.values())).sum(), change)
        return batch.images + (change.detach() + _STEP * slope.sign()).clamp(-1, 1) * reach
