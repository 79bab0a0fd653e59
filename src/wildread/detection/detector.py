"""Find words of any size in a photo of any size: in tiles, and in ever smaller copies."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from wildread.detection.kernels import MOST_HEIGHT, Detection, grow_kernels
from wildread.imaging.prepare import Pixels
from wildread.parallel import ordered_map

Detect = Callable[[Pixels], list[Pixels]]
"""The detector's core and shape maps for an image whose sides 32 divides."""

_GRID, _TILE, _CONTEXT = 32, 768, 64
_MOST_TO_ENLARGE = 16_000_000
_TILES_AT_ONCE = 6
"""Each takes some 40 MB, and memory must not grow with the cores."""


@dataclass(frozen=True)
class PyramidConfig:
    """Chosen on the validation sets."""

    small: int = 600_000
    """A photo of fewer pixels is first enlarged, as its text is likely to be small too."""
    most_enlarged: float = 1.5
    step: float = 2.5
    least_height: float = 12
    """In a smaller copy, words under this height are left to the larger one."""
    least_score: float = 0.7
    """Of a core."""


class TextDetector:
    def __init__(self, detect: Detect) -> None:
        self.detect, self.scales = detect, PyramidConfig()
        self._room = threading.Semaphore(_TILES_AT_ONCE)

    def __call__(self, photo: Pixels, threads: int = 1, most_levels: int | None = None) -> list[list[Detection]]:
        """The finds in each copy, from the largest, in the photo's own pixels."""
        return self._in_levels(photo, list(itertools.islice(self._pyramid(photo), most_levels)), threads)

    def closer(self, photo: Pixels, threads: int = 1) -> list[Detection]:
        """The finds in an enlarged copy, unless a call's first copy is that already, or it would be huge."""
        if self._first_scale(photo) == self.scales.most_enlarged or photo[..., 0].size > _MOST_TO_ENLARGE:
            return []
        return self._in_levels(photo, [_scaled(photo, self.scales.most_enlarged)], threads)[0]

    def _in_levels(self, photo: Pixels, pyramid: list[Pixels], threads: int) -> list[list[Detection]]:
        tiles = [(number, *tile) for number, copy in enumerate(pyramid) for tile in _tiles(copy)]
        sizes = [np.ceil(np.divide(copy.shape[:2], _GRID)).astype(int) * _GRID for copy in pyramid]
        kernels = [np.zeros(size // 2, np.uint8) for size in sizes]
        shapes = [np.zeros((3, *size // 4), np.float16) for size in sizes]

        def fill(tile: tuple[int, slice, slice]) -> None:
            number, rows, columns = tile
            top, left = max(rows.start - _CONTEXT, 0), max(columns.start - _CONTEXT, 0)
            pixels = pyramid[number][top : rows.stop + _CONTEXT, left : columns.stop + _CONTEXT]
            below, beside = (-side % _GRID for side in pixels.shape[:2])
            with self._room:
                kernel, shape = self.detect(cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE))
            chances = (np.tanh(kernel / 2) + 1) * 127.5 + 0.5
            for whole, part, stride in ((kernels[number], chances, 2), (shapes[number], shape, 4)):
                whole[..., _in(rows, 0, stride), _in(columns, 0, stride)] = part[
                    ..., _in(rows, top, stride), _in(columns, left, stride)
                ]

        for _ in ordered_map(fill, tiles, min(threads, _TILES_AT_ONCE)):
            pass
        levels: list[list[Detection]] = []
        for copy, kernel, shape in zip(pyramid, kernels, shapes, strict=True):
            back, inside = (
                np.diag(np.divide(photo.shape[1::-1], copy.shape[1::-1])),
                kernel[: (len(copy) + 1) // 2, : (copy.shape[1] + 1) // 2],
            )
            detections = grow_kernels(inside, shape, self.scales.least_score, self.scales.least_height if levels else 0)
            levels.append([Detection(region.moved(back), score) for region, score in detections])
        return levels

    def _first_scale(self, photo: Pixels) -> float:
        return min(max(math.sqrt(self.scales.small / photo[..., 0].size), 1), self.scales.most_enlarged)

    def _pyramid(self, photo: Pixels) -> Iterator[Pixels]:
        yield (copy := _scaled(photo, self._first_scale(photo)))
        while min(copy.shape[:2]) > MOST_HEIGHT:
            smaller = [round(side / self.scales.step) for side in copy.shape[1::-1]]
            yield (copy := cv2.resize(copy, smaller, interpolation=cv2.INTER_AREA))


def _scaled(photo: Pixels, scale: float) -> Pixels:
    return photo if scale == 1 else cv2.resize(photo, [round(side * scale) for side in photo.shape[1::-1]])


def _tiles(image: Pixels) -> Iterator[tuple[slice, slice]]:
    """They hang on the image's size alone, so the thread count can't change a result."""

    def parts(side: int) -> list[slice]:
        cells, count = math.ceil(side / _GRID), math.ceil(side / _TILE)
        return [slice(a, b) for a, b in itertools.pairwise(cells * n // count * _GRID for n in range(count + 1))]

    return itertools.product(parts(image.shape[0]), parts(image.shape[1]))


def _in(part: slice, origin: int, stride: int) -> slice:
    return slice((part.start - origin) // stride, (part.stop - origin) // stride)
