"""What the detector learns from, and its loss."""

import itertools
import logging
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.data.photos import LabelledPhoto, read_photos
from wildread.data.rng import Rng
from wildread.data.windows import Window, cut_window, instance_of
from wildread.detection.kernels import paint_targets
from wildread.errors import ImageError, RecipeError
from wildread.imaging.prepare import Pixels
from wildread.nn.detector import Maps
from wildread.synth.fonts import FontPool
from wildread.synth.scenes import SceneGenerator
from wildread.training.recipe import DataSettings

log = logging.getLogger(__name__)

_SIDE = 144
"""A sample is four windows of this side. In one alone, the network would learn to lean on the padding."""
_POOL = 600
"""Decoding a photo costs more than cutting a window, so each gives several, which wait here to be mixed."""
_TURNS = (92, 3, 2, 3)


class SceneBatch(NamedTuple):
    images: Tensor
    core: Tensor
    weight: Tensor
    shape: Tensor


class SceneData:
    def __init__(self, settings: DataSettings) -> None:
        self.real: list[tuple[LabelledPhoto, float]] = [
            (photo, source.repeat) for source in settings.real for photo in read_photos(source.path, source.options)
        ]
        if settings.real and not self.real:
            raise RecipeError("data.real: it has no photos")
        self.real_share = settings.real_share if self.real else 0
        self.font_pool = FontPool(settings.fonts) if self.real_share < 1 else None

    def _real(self, rng: Rng) -> Iterator[Window]:
        pool: list[Window] = []
        photos, repeats = zip(*self.real, strict=True)
        cumulative = list(itertools.accumulate(repeats))
        while True:
            photo = rng.choices(photos, cum_weights=cumulative)[0]
            try:
                whole = Window(photo.load(), [instance_of(word) for word in photo.words])
            except ImageError as error:
                raise RecipeError(f"data.real: {error}") from None
            count = 5 + min(sum(not instance.ignore for instance in whole.instances), 12)
            pool += [cut_window(whole, _SIDE, rng) for _ in range(count)]
            while len(pool) > min(_POOL, 10 * len(photos)):
                yield pool.pop(rng.randrange(len(pool)))

    def windows(self, seed: str) -> Iterator[Window]:
        rng, backgrounds = Rng(seed), deque[Pixels](maxlen=200)
        real, generator = self._real(rng), self.font_pool and SceneGenerator(self.font_pool, f"{seed} drawn", _SIDE)
        while True:
            window = next(real) if rng.chance(self.real_share) or not generator else generator.draw(backgrounds)
            if not window.instances:
                backgrounds.append(window.pixels)
            yield window.turned(rng.choices(range(4), _TURNS)[0])


class SceneStream(torch.utils.data.IterableDataset[SceneBatch]):
    """Endless batches. Each loader worker draws its own, from its own seed."""

    def __init__(self, data: SceneData, size: int, seed: str) -> None:
        self.data, self.size, self.seed = data, size, seed

    def __iter__(self) -> Iterator[SceneBatch]:
        cv2.setNumThreads(0)
        worker = torch.utils.data.get_worker_info()
        windows = self.data.windows(f"{self.seed} {worker.id if worker else 0}")
        while True:
            rows = [
                (pixels, *paint_targets(instances, _SIDE, _SIDE))
                for pixels, instances in itertools.islice(windows, 4 * self.size)
            ]
            images, core, weight, shape = (np.stack(column) for column in zip(*rows, strict=True))
            yield SceneBatch(_in_fours(images, 1), _in_fours(core, 1), _in_fours(weight, 1), _in_fours(shape, 2))


def _in_fours(windows: Pixels, rows_axis: int) -> Tensor:
    pairs = np.concatenate([windows[::2], windows[1::2]], rows_axis + 1)
    return torch.from_numpy(np.concatenate([pairs[::2], pairs[1::2]], rows_axis))


def detection_losses(maps: Maps, batch: SceneBatch) -> dict[str, Tensor]:
    chances, core, weight = maps.core.sigmoid(), batch.core, batch.weight
    overlap = (2 * (chances * core * weight).sum() + 1) / (((chances**2 + core**2) * weight).sum() + 1)
    in_a_word = batch.shape[:, 1:].any(1)
    # Each word counts by its length in heights, not by its area, or small print would be drowned out.
    counts = in_a_word * (-2 * batch.shape[:, 0]).exp().clamp(max=3)
    errors = F.smooth_l1_loss(maps.shape, batch.shape, reduction="none", beta=0.05)
    return {
        "core": 2 * F.binary_cross_entropy_with_logits(maps.core, core, weight) + 1 - overlap,
        "shape": ((errors[:, 0] + 0.3 * errors[:, 1:].sum(1)) * counts).sum() / (counts.sum() + 1),
    }
