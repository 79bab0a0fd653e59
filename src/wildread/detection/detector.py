"""Detect words of any size in a photo of any size: in tiles, at each level of an image pyramid."""

import itertools
import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from wildread.backends.base import Backend
from wildread.detection.kernels import LEAST_HEIGHT, MOST_HEIGHT, Detection, grow_kernels
from wildread.imaging.prepare import Pixels, resized
from wildread.imaging.region import Points
from wildread.imaging.resample import reduced
from wildread.parallel import ordered_map, out_of_turn

_GRID, _TILE, _CONTEXT = 32, 768, 64
_BLANK = 4
"""A tile whose levels all lie this near each other holds no text."""
_MOST_TO_ENLARGE = 16_000_000
_TILES_AT_ONCE = 6
"""Each takes some 40 MB, and memory must not grow with the cores."""


@dataclass(frozen=True)
class PyramidConfig:
    """Chosen on the validation sets. Export fits those in `FITTED_STEPS` to a model."""

    small: int = 600_000
    """A photo of fewer pixels is first enlarged, as its text is likely to be small too."""
    least_enlarged: float = 1.1
    most_enlarged: float = 1.5
    step: int = 2
    least_height: float = 17
    """At a smaller level, words under this height are left to the larger one."""
    least_score: float = 0.7
    """Of a word's kernel."""
    least_line_score: float = 0.55
    """Lower, as a lone digit's kernel is faint. Only in print is a line that faint read."""


FITTED_STEPS = {"least_score": 0.05, "least_line_score": 0.06}
"""How far export moves each setting at a time."""


@dataclass(frozen=True)
class Maps:
    """What one head gave for one level of the pyramid."""

    kernel: Pixels
    shape: Pixels
    to_photo: Points
    least_score: float
    least_height: float

    def detections(self, settled: Image.Image | None = None) -> list[Detection]:
        """In the photo's own pixels. Kernels within `settled`, a mask of the photo at any size, are passed over."""
        mask = (
            None if settled is None else np.asarray(settled.resize(self.kernel.shape[::-1], Image.Resampling.NEAREST))
        )
        grown = grow_kernels(self.kernel, self.shape, self.least_score, self.least_height, mask)
        return [Detection(region.moved(self.to_photo), score) for region, score in grown]


class Level(NamedTuple):
    words: Maps
    lines: Maps | None = None


class TextDetector:
    def __init__(self, backend: Backend, lines: bool = False, settings: Mapping[str, Any] | None = None) -> None:
        self._outputs = ["core", "shape", "line_core", "line_shape"][: 4 if lines else 2]
        self.backend, self.config = backend, PyramidConfig(**settings or {})
        self._tile_quota = threading.Semaphore(_TILES_AT_ONCE)

    @out_of_turn()
    def __call__(self, photo: Pixels, threads: int = 1, most_levels: int | None = None) -> list[Level]:
        """From the largest level."""
        if min(photo.shape[:2]) * self.config.most_enlarged < LEAST_HEIGHT:  # no text fits, and padding would be huge
            return []
        return self._in_levels(photo, list(itertools.islice(self._pyramid(photo), most_levels)), threads)

    @out_of_turn()
    def enlarged(self, photo: Pixels, threads: int = 1) -> list[Level]:
        """One level of the enlarged photo, unless the first level is that already, or it would be huge."""
        if self._first_scale(photo) == self.config.most_enlarged or photo[..., 0].size > _MOST_TO_ENLARGE:
            return []
        return self._in_levels(photo, [_scaled(photo, self.config.most_enlarged)], threads)

    def _in_levels(self, photo: Pixels, pyramid: list[Pixels], threads: int) -> list[Level]:
        tiles = [(number, *tile) for number, level in enumerate(pyramid) for tile in _tiles(level)]
        sizes = [np.ceil(np.divide(level.shape[:2], _GRID)).astype(int) * _GRID for level in pyramid]
        heads = len(self._outputs) // 2
        kernels = [np.zeros((heads, *size // 2), np.uint8) for size in sizes]
        shapes = [np.zeros((heads, 3, *size // 4), np.float16) for size in sizes]

        def fill(tile: tuple[int, slice, slice]) -> None:
            number, rows, columns = tile
            top, left = max(rows.start - _CONTEXT, 0), max(columns.start - _CONTEXT, 0)
            pixels = pyramid[number][top : rows.stop + _CONTEXT, left : columns.stop + _CONTEXT]
            if int(pixels.max()) - int(pixels.min()) <= _BLANK:
                return
            below, beside = (-side % _GRID for side in pixels.shape[:2])
            with self._tile_quota:
                padded = np.pad(pixels, ((0, below), (0, beside), (0, 0)), "edge")
                maps = self.backend.run("detector", {"images": padded[None]}, self._outputs)
            kernel, shape = np.concatenate(maps[::2]), np.concatenate(maps[1::2])
            chances = (np.tanh(kernel / 2) + 1) * 127.5 + 0.5
            for whole, part, stride in ((kernels[number], chances, 2), (shapes[number], shape, 4)):
                whole[..., _in(rows, 0, stride), _in(columns, 0, stride)] = part[
                    ..., _in(rows, top, stride), _in(columns, left, stride)
                ]

        for _ in ordered_map(fill, tiles, min(threads, _TILES_AT_ONCE), batched=False):
            pass
        levels: list[Level] = []
        for level, kernel, shape in zip(pyramid, kernels, shapes, strict=True):
            back = np.diag(np.divide(photo.shape[1::-1], pyramid[0].shape[1::-1])) * self.config.step ** len(levels)
            inside = kernel[:, : (len(level) + 1) // 2, : (level.shape[1] + 1) // 2]
            scores, least_height = (self.config.least_score, self.config.least_line_score), self.config.least_height
            each = zip(inside, shape, scores, strict=False)
            levels.append(Level(*(Maps(k, s, back, score, least_height if levels else 0) for k, s, score in each)))
        return levels

    def _first_scale(self, photo: Pixels) -> float:
        scale = min(math.sqrt(self.config.small / photo[..., 0].size), self.config.most_enlarged)
        return scale if scale > self.config.least_enlarged else 1

    def _pyramid(self, photo: Pixels) -> Iterator[Pixels]:
        yield (level := _scaled(photo, self._first_scale(photo)))
        while min(level.shape[:2]) > MOST_HEIGHT:
            yield (level := reduced(level, self.config.step))


def _scaled(photo: Pixels, scale: float) -> Pixels:
    return photo if scale == 1 else resized(photo, *[round(side * scale) for side in photo.shape[1::-1]])


def _tiles(image: Pixels) -> Iterator[tuple[slice, slice]]:
    """They hang on the image's size alone, so the thread count can't change a result."""

    def parts(side: int) -> list[slice]:
        cells, count = math.ceil(side / _GRID), math.ceil(side / _TILE)
        return [slice(a, b) for a, b in itertools.pairwise(cells * n // count * _GRID for n in range(count + 1))]

    return itertools.product(parts(image.shape[0]), parts(image.shape[1]))


def _in(part: slice, origin: int, stride: int) -> slice:
    return slice((part.start - origin) // stride, (part.stop - origin) // stride)
