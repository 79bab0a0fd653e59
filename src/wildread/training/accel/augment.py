"""Augmentation on the training device, for echoes. Nothing is cut off or hidden, so a label still holds."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.training.tasks.detection import SceneBatch
from wildread.training.tasks.lines.batches import LineBatch
from wildread.training.tasks.objective import AnyBatch

_KNOT_COLUMNS = 32
"""A line's changes vary smoothly along its row, between random values this far apart, or some multiple of that."""


class _Chance:
    """Random numbers on the card, a set for each image."""

    def __init__(self, count: int, generator: torch.Generator) -> None:
        self.count, self.generator, self.device = count, generator, generator.device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.device).uniform_(low, high, generator=self.generator)

    def sometimes(self, share: float, low: float, high: float) -> Tensor:
        """A number to multiply each image by, which for the other images is 0."""
        return self.uniform(low, high, 1, 1, 1) * (self.uniform(0, 1, 1, 1, 1) < share)


def changed(batch: AnyBatch, generator: torch.Generator) -> AnyBatch:
    """Each image gets its own changes."""
    chance = _Chance(len(batch.images), generator)
    if isinstance(batch, LineBatch):
        return batch._replace(images=_changed_lines(batch.images[:, None], batch.gains, chance)[:, 0])
    x = batch.images.permute(0, 3, 1, 2) / 255
    if isinstance(batch, SceneBatch):
        images = _as_pixels(_some_negative(_recoloured(x, chance), 0.15, chance))
        return _rolled(batch._replace(images=images), chance)
    x, bands = _reshaped(x, batch.bands, chance)
    images = _as_pixels(_some_negative(_relit(_recoloured(x, chance), chance), 0.4, chance))
    return batch._replace(images=images, bands=bands * batch.bands.flatten(1).any(1)[:, None, None, None])


def _as_pixels(x: Tensor) -> Tensor:
    return (x.clamp(0, 1) * 255).round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def _rolled(batch: SceneBatch, chance: _Chance) -> SceneBatch:
    """By whole cells of the coarsest target, so that the text meets the network's strides in a new place."""
    cells = chance.uniform(0, batch.shape.shape[-1], 2).long()
    pixels = batch.images.permute(0, 3, 1, 2)

    def rolled(maps: Tensor) -> Tensor:
        for axis, shifts in zip((-2, -1), cells.T, strict=True):
            size = maps.shape[axis]
            places = torch.arange(size, device=maps.device) + shifts[:, None] * (size // batch.shape.shape[-1])
            places = (places % size).view(len(maps), *[1] * (maps.ndim - 2), size).transpose(axis, -1)
            maps = maps.gather(axis, places.expand_as(maps))
        return maps

    return SceneBatch(rolled(pixels).permute(0, 2, 3, 1).contiguous(), *map(rolled, batch[1:]))


def _changed_lines(x: Tensor, gains: Tensor, chance: _Chance) -> Tensor:
    """Drift, slant, ripple, weight, sharpness and noise. The blank columns between lines stay blank."""
    height, width = x.shape[2:]

    def along(most: float, knots_apart: int) -> Tensor:
        """(row, 1, 1, column), and mostly well under `most`."""
        knots = chance.uniform(-1, 1, 1, 1, width // (knots_apart * _KNOT_COLUMNS) + 2)
        return F.interpolate(knots * knots.abs() * most, (1, width), mode="bilinear", align_corners=True)

    across = torch.arange(width, device=x.device) + 0.5 - width / 2
    down = torch.arange(height, device=x.device)[:, None] + 0.5 - height / 2
    shrink = along(0.14, 8).abs()
    u = across + along(2.5, 1) + along(0.2, 8) * down
    v = down * (1 + shrink) + along(height / 2, 2) * shrink + along(0.6, 1)
    grid = torch.stack([2 * u[:, 0] / width, 2 * v[:, 0] / height], 3)
    x = F.grid_sample(x, grid, "bicubic", padding_mode="border", align_corners=False)
    bolder, thinner = (sign * F.max_pool2d(sign * x, 3, 1, 1) for sign in (1, -1))
    weight = along(0.35, 6)
    x = x.lerp(torch.where(weight > 0, bolder, thinner), weight.abs())
    x = x.lerp(F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), along(0.9, 6))
    x = x * along(0.25, 4).exp() + chance.uniform(-1, 1, 1, height, width) * along(0.4, 6).clamp(min=0)
    return x * (gains != 0)[:, None, None]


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


def _recoloured(x: Tensor, chance: _Chance) -> Tensor:
    x = x.gather(1, chance.uniform(0, 1, 3).argsort(1)[..., None, None].expand_as(x))
    x = x ** (chance.uniform(-0.15, 0.15, 3, 1, 1) + chance.uniform(-0.4, 0.4, 1, 1, 1)).exp()
    x = x.lerp(x.mean(1, keepdim=True), chance.sometimes(0.5, -0.5, 0.7))
    return x.lerp(F.avg_pool2d(x, 3, 1, 1, count_include_pad=False), chance.sometimes(0.6, -1.5, 0.8))


def _relit(x: Tensor, chance: _Chance) -> Tensor:
    height, width = x.shape[2:]
    mean = x.mean((2, 3), keepdim=True)
    contrast = (x - mean).square().mean((1, 2, 3), keepdim=True).sqrt()

    # Another image, mirrored and faint, as of a reflection in a window.
    ghost = ((x - mean) / (contrast + 0.02)).roll(1, 0).flip(2) * chance.sometimes(0.2, -0.25, 0.25)
    across = torch.arange(width, device=x.device) * chance.uniform(0, 9 / width, 1, 1, 1)
    down = torch.arange(height, device=x.device)[:, None] * chance.uniform(-3 / height, 3 / height, 1, 1, 1)
    light = (across + down + chance.uniform(0, 2 * math.pi, 1, 1, 1)).sin() * chance.sometimes(0.35, 0, 0.8)
    noise = chance.uniform(-1, 1, 3, height, width) * chance.uniform(0, 0.5, 1, 1, 1) ** 2
    x = x + (ghost + light + noise) * contrast
    return x.lerp(mean, chance.sometimes(0.3, 0, 0.6) * (contrast > 0.08))


def _some_negative(x: Tensor, share: float, chance: _Chance) -> Tensor:
    return torch.where(chance.uniform(0, 1, 1, 1, 1) < share, 1 - x, x)
