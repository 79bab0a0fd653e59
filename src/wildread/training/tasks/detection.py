"""What the detector learns from, and its loss."""

import itertools
import logging
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.data.photos import read_photos
from wildread.data.rng import Rng
from wildread.data.text_lines import lines_of
from wildread.data.windows import Window, cut_window, instance_of
from wildread.detection.kernels import TextInstance, paint_targets
from wildread.errors import ImageError, RecipeError
from wildread.imaging.prepare import Pixels
from wildread.synth.fonts import FontPool
from wildread.synth.scenes import SceneGenerator
from wildread.training.recipe import DataSettings

log = logging.getLogger(__name__)

SIDE = 144
"""A sample is four windows of this side. In one alone, the network would learn to lean on the padding."""
_POOL = 600
"""Decoding a photo costs more than cutting a window, so each gives several, which wait here to be mixed."""
_TURNS = (92, 3, 2, 3)


class SceneBatch(NamedTuple):
    images: Tensor
    core: Tensor
    """This and the others are as in `Targets`, after an axis for words and lines."""
    weight: Tensor
    shape: Tensor


class SceneData:
    def __init__(self, settings: DataSettings) -> None:
        self.real = [(photo, source) for source in settings.real for photo in read_photos(source.path, source.options)]
        if settings.real and not self.real:
            raise RecipeError("data.real: it has no photos")
        self.real_share, self.texts = settings.real_share if self.real else 0, settings.texts
        self.font_pool = FontPool(settings.fonts) if self.real_share < 1 else None
        self._instances: dict[int, list[TextInstance]] = {}

    def _photo(self, number: int) -> Window:
        photo, source = self.real[number]
        if number not in self._instances:
            words = [instance_of(word) for word in photo.words]
            # Labels without spaces outline phrases, which say where the lines are but not the words.
            self._instances[number] = lines_of(words) + [w if source.spaced else w._replace(ignore=True) for w in words]
        try:
            return Window(photo.load(), self._instances[number])
        except ImageError as error:
            raise RecipeError(f"data.real: {error}") from None

    def _real(self, rng: Rng) -> Iterator[Window]:
        cumulative = list(itertools.accumulate(source.repeat for _, source in self.real))
        while True:
            whole = self._photo(rng.choices(range(len(self.real)), cum_weights=cumulative)[0])
            for _ in range(5 + min(sum(not instance.ignore for instance in whole.instances) // 2, 12)):
                yield cut_window(whole, SIDE, rng)

    def windows(self, seed: str) -> Iterator[Window]:
        rng, backgrounds = Rng(seed), deque[Pixels](maxlen=200)
        real = rng.mixed(self._real(rng), min(_POOL, 10 * len(self.real)))
        generator = self.font_pool and SceneGenerator(self.font_pool, f"{seed} synthetic", SIDE, self.texts)
        while True:
            window = next(real) if rng.chance(self.real_share) or not generator else generator.draw(backgrounds)
            if not window.instances:
                backgrounds.append(window.pixels)
            yield window.turned(rng.choices(range(4), _TURNS)[0])


def scene_batches(windows: Iterator[Window], size: int) -> Iterator[SceneBatch]:
    while True:
        rows = [(window.pixels, *_targets(window.instances)) for window in itertools.islice(windows, 4 * size)]
        images, core, weight, shape = (np.stack(column) for column in zip(*rows, strict=True))
        yield SceneBatch(_in_fours(images, 1), _in_fours(core, 2), _in_fours(weight, 2), _in_fours(shape, 3))


def _targets(instances: list[TextInstance]) -> Iterator[Pixels]:
    heads = (paint_targets((each for each in instances if each.line is line), SIDE, SIDE) for line in (False, True))
    return map(np.stack, zip(*heads, strict=True))


def _in_fours(windows: Pixels, rows_axis: int) -> Tensor:
    pairs = np.concatenate([windows[::2], windows[1::2]], rows_axis + 1)
    return torch.from_numpy(np.concatenate([pairs[::2], pairs[1::2]], rows_axis))


def detection_losses(maps: dict[str, Tensor], batch: SceneBatch) -> dict[str, Tensor]:
    terms = {}
    for head, prefix in enumerate(["", "line_"][: len(maps) // 2]):
        terms[f"{prefix}core"] = _kernel_loss(maps[f"{prefix}core"], batch.core[:, head], batch.weight[:, head])
        terms[f"{prefix}shape"] = _shape_loss(maps[f"{prefix}shape"], batch.shape[:, head])
    return terms


def _kernel_loss(logits: Tensor, kernel: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy, and the Dice loss."""
    chances = logits.sigmoid()
    overlap = (2 * (chances * kernel * weight).sum() + 1) / (((chances**2 + kernel**2) * weight).sum() + 1)
    return 2 * F.binary_cross_entropy_with_logits(logits, kernel, weight) + 1 - overlap


def _shape_loss(predicted: Tensor, shape: Tensor) -> Tensor:
    """Text counts by its length in heights, not by its area, or small print would be drowned out."""
    counts = shape[:, 1:].any(1) * (-2 * shape[:, 0]).exp().clamp(max=3)
    errors = F.smooth_l1_loss(predicted, shape, reduction="none", beta=0.05)
    return ((errors[:, 0] + 0.3 * errors[:, 1:].sum(1)) * counts).sum() / (counts.sum() + 1)
