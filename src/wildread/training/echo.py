"""Keep a GPU fed: show each batch several times, changed anew on the card."""

import random
from collections.abc import Iterable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.training.batches import Batch

_WAIT = 16
"""For about this many new batches, so that a batch and its echoes are in different steps."""


def echoed(batches: Iterable[Batch], showings: int, device: torch.device, seed: str) -> Iterator[Batch]:
    dice, waiting = random.Random(seed), list[Batch]()
    generator = torch.Generator(device).manual_seed(dice.getrandbits(63))
    for batch in batches:
        yield (batch := Batch(*(tensor.to(device, non_blocking=True) for tensor in batch)))
        waiting += [batch] * (showings - 1)
        while len(waiting) > _WAIT * (showings - 1):
            yield changed(waiting.pop(dice.randrange(len(waiting))), generator)


def changed(batch: Batch, generator: torch.Generator) -> Batch:
    """Each image gets its own shear, margins, colours and noise. Nothing is cut off, so its label still holds."""
    count, height, width, _ = batch.images.shape

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(count, *shape, generator=generator, device=generator.device)

    # From the new image to the old, both running from -1 to 1.
    in_heights = torch.tensor([height / width, 1], device=generator.device)
    shear, margin = uniform(-0.12, 0.12, 2) * in_heights, uniform(0, 0.12, 2) * in_heights
    stretch, shift = 1 + shear.abs() + margin, uniform(-1, 1, 2) * margin
    linear = torch.diag_embed(stretch) + torch.diag_embed(shear).flip(2)
    grid = F.affine_grid(torch.cat([linear, shift[..., None]], 2), [count, 3, height, width], align_corners=False)
    x = F.grid_sample(batch.images.permute(0, 3, 1, 2) / 255, grid, padding_mode="border", align_corners=False)
    points = (2 * batch.bands.flatten(1, 2) - 1 - shift[:, None]) @ torch.linalg.inv_ex(linear)[0].mT
    bands = (points.view_as(batch.bands) + 1) / 2 * batch.bands.flatten(1).any(1)[:, None, None, None]

    x = x.gather(1, uniform(0, 1, 3).argsort(1)[..., None, None].expand_as(x)) ** uniform(-0.4, 0.4, 3, 1, 1).exp()
    x = torch.where(uniform(0, 1, 1, 1, 1) < 0.4, 1 - x, x)
    x = x + uniform(-1, 1, 3, height, width) * x.std((1, 2, 3), keepdim=True) * uniform(0, 0.5, 1, 1, 1) ** 2
    images = (x.clamp(0, 1) * 255).round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
    return batch._replace(images=images, bands=bands)
