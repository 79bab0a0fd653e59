"""Resizing and warping, by Pillow."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from wildread.imaging.prepare import Pixels

_BAND_PIXELS = 4_000_000


def shrunk(pixels: Pixels, width: int, height: int) -> Pixels:
    """Averaged down, a band of rows at a time, as Pillow works on a copy."""
    scale, result = len(pixels) / height, np.empty((height, width, *pixels.shape[2:]), np.uint8)
    rows = math.ceil(_BAND_PIXELS / (pixels.shape[1] * scale))
    for start in range(0, height, rows):
        stop = min(start + rows, height)
        first = max(int((start - 1) * scale), 0)
        band = Image.fromarray(pixels[first : math.ceil((stop + 1) * scale)])
        box = 0, start * scale - first, band.width, min(stop * scale - first, band.height)
        result[start:stop] = np.asarray(band.resize((width, stop - start), Image.Resampling.HAMMING, box))
    return result


def reduced(pixels: Pixels, factor: int) -> Pixels:
    """Each block's mean, which is several times quicker than `shrunk`. The last may be part of a block."""
    rows = factor * math.ceil(_BAND_PIXELS / pixels.shape[1] / factor)
    bands = (Image.fromarray(pixels[y : y + rows]).reduce(factor) for y in range(0, len(pixels), rows))
    return np.concatenate(list(map(np.asarray, bands)))


def straightened(
    image: Image.Image, top: Pixels, bottom: Pixels, columns: Sequence[int], height: int, fill: Any
) -> Pixels:
    """Each pair of points, on a top and a bottom edge, becomes one of `columns`. Past the image is `fill`."""
    quads = np.concatenate([top[:-1], bottom[:-1], bottom[1:], top[1:]], 1).tolist()
    mesh = [((columns[n], 0, columns[n + 1], height), quad) for n, quad in enumerate(quads)]
    size = columns[-1], height
    return np.asarray(image.transform(size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR, fillcolor=fill))
