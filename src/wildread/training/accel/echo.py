"""Keep a GPU fed: show each batch several times, changed anew on the card."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.training.tasks.recognition.batches import Batch

_MOST_SHOWINGS = 8
_WAIT = 100
"""For about this many new batches, so that the network has forgotten a batch by the time of its echo."""


def echoed(batches: Iterable[Batch], showings: int | None, device: torch.device, seed: str) -> Iterator[Batch]:
    """With no number of `showings`, an echo is shown only while the next new batch isn't ready."""
    rng, waiting, echoes = random.Random(seed), list[Batch](), (showings or _MOST_SHOWINGS) - 1
    generator = torch.Generator(device).manual_seed(rng.getrandbits(63))
    for number, (batch, next_is_ready) in enumerate(_fetched_ahead(batches)):
        yield (batch := Batch(*(tensor.to(device, non_blocking=True) for tensor in batch)))
        waiting += [batch] * echoes
        while len(waiting) > min(number / 3, _WAIT) * echoes:  # the wait grows, or the card would start idle
            echo = waiting.pop(rng.randrange(len(waiting)))
            if showings or not next_is_ready():
                yield changed(echo, generator)


def _fetched_ahead(batches: Iterable[Batch]) -> Iterator[tuple[Batch, Callable[[], bool]]]:
    stream = iter(batches)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, stream, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, stream, None)
            yield batch, coming.done


class _Chance:
    """Random numbers on the card, a set for each image."""

    def __init__(self, count: int, generator: torch.Generator) -> None:
        self.count, self.generator, self.device = count, generator, generator.device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.device).uniform_(low, high, generator=self.generator)

    def sometimes(self, share: float, low: float, high: float) -> Tensor:
        """A number to multiply each image by, which for the other images is 0."""
        return self.uniform(low, high, 1, 1, 1) * (self.uniform(0, 1, 1, 1, 1) < share)


def changed(batch: Batch, generator: torch.Generator) -> Batch:
    """Each image gets its own shape, colours and light. Nothing is cut off or hidden, so its label still holds."""
    chance = _Chance(len(batch.images), generator)
    x, bands = _reshaped(batch.images.permute(0, 3, 1, 2) / 255, batch.bands, chance)
    images = (_relit(x, chance).clamp(0, 1) * 255).round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
    return batch._replace(images=images, bands=bands * batch.bands.flatten(1).any(1)[:, None, None, None])


def _reshaped(x: Tensor, bands: Tensor, chance: _Chance) -> tuple[Tensor, Tensor]:
    """Shear, margins and ripples. Places run from -1 to 1, and the map goes from the new image to the old."""
    height, width = x.shape[2:]
    aspect, boldness = width / height, chance.uniform(0, 1, 1, 1)
    shear_x, shear_y = (chance.uniform(-0.15, 0.15, 1, 1) * boldness / size for size in (aspect, 1))
    margin_x, margin_y = (chance.uniform(0, 0.4, 1, 1) ** 2 * boldness / size for size in (aspect, 1))
    shift_x, shift_y = (chance.uniform(-1, 1, 1, 1) * margin for margin in (margin_x, margin_y))
    stretch_x, stretch_y = 1 + shear_x.abs() + margin_x, 1 + shear_y.abs() + margin_y
    waves = round(3 * aspect)
    knots = chance.uniform(-1, 1, 2, 3, waves) * chance.sometimes(0.75, 0, 0.22 / math.sqrt(3 * waves))

    def ripple(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """A sum of waves, which at each edge runs only along it."""
        across, down = (
            (place[..., None] + 1) * (math.pi / 2) * torch.arange(1, count + 1, device=x.device)
            for place, count in ((u, waves), (v, 3))
        )
        along = (down.cos() * (across.sin().flatten(1, 2) @ knots[:, 0].mT).unflatten(1, u.shape[1:])).sum(3)
        athwart = (down.sin() * (across.cos().flatten(1, 2) @ knots[:, 1].mT).unflatten(1, u.shape[1:])).sum(3)
        return along / aspect, athwart

    u, v = ((2 * torch.arange(size, device=x.device) + 1) / size - 1 for size in (width, height))
    u, v = u[None, None], v[None, :, None]
    du, dv = ripple(u, v)
    grid = torch.stack([stretch_x * u + shear_x * v + shift_x + du, shear_y * u + stretch_y * v + shift_y + dv], 3)

    old_u, old_v = (2 * bands - 1).unbind(3)
    du, dv = ripple(old_u, old_v)  # near enough to the ripple at their new places
    old_u, old_v, area = old_u - shift_x - du, old_v - shift_y - dv, stretch_x * stretch_y - shear_x * shear_y
    ends = torch.stack([stretch_y * old_u - shear_x * old_v, stretch_x * old_v - shear_y * old_u], 3) / area[..., None]
    return F.grid_sample(x, grid, padding_mode="border", align_corners=False), (ends + 1) / 2


def _relit(x: Tensor, chance: _Chance) -> Tensor:
    height, width = x.shape[2:]
    x = x.gather(1, chance.uniform(0, 1, 3).argsort(1)[..., None, None].expand_as(x))
    x = x ** (chance.uniform(-0.15, 0.15, 3, 1, 1) + chance.uniform(-0.4, 0.4, 1, 1, 1)).exp()
    x = x.lerp(x.mean(1, keepdim=True), chance.sometimes(0.5, -0.5, 0.7))
    x = x.lerp(F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), chance.sometimes(0.6, -1.5, 0.8))
    mean = x.mean((2, 3), keepdim=True)
    contrast = (x - mean).square().mean((1, 2, 3), keepdim=True).sqrt()

    # Another image, mirrored and faint, as of a reflection in a window.
    ghost = ((x - mean) / (contrast + 0.02)).roll(1, 0).flip(2) * chance.sometimes(0.2, -0.25, 0.25)
    across = torch.arange(width, device=x.device) * chance.uniform(0, 9 / width, 1, 1, 1)
    down = torch.arange(height, device=x.device)[:, None] * chance.uniform(-3 / height, 3 / height, 1, 1, 1)
    light = (across + down + chance.uniform(0, 2 * math.pi, 1, 1, 1)).sin() * chance.sometimes(0.35, 0, 0.8)
    noise = chance.uniform(-1, 1, 3, height, width) * chance.uniform(0, 0.5, 1, 1, 1) ** 2
    x = x + (ghost + light + noise) * contrast
    x = x.lerp(mean, chance.sometimes(0.3, 0, 0.6) * (contrast > 0.08))
    return torch.where(chance.uniform(0, 1, 1, 1, 1) < 0.4, 1 - x, x)
