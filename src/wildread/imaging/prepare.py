"""What a network is shown. Training and reading both go through `prepare`."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

type Pixels = NDArray[Any]
"""An image as an array: height × width × RGB in uint8, unless a function says otherwise."""


class Bucket(NamedTuple):
    """One input size, and the largest width-to-height ratio of the crops that get it."""

    height: int
    width: int
    max_aspect: float


class Orientation(IntEnum):
    """How text lies in an input. These are the classes of the layout head."""

    UPRIGHT = 0
    UPSIDE_DOWN = 1
    SIDEWAYS = 2  # needs a quarter turn before it can be read
    STACKED = 3  # stacked letters, turned so that the top one is on the left
    TWO_ROWS = 4


def orientation_after(rotation: int) -> Orientation:
    """Of upright text, after some quarter turns."""
    return Orientation.SIDEWAYS if rotation % 2 else Orientation.UPSIDE_DOWN if rotation % 4 else Orientation.UPRIGHT


def choose_bucket(crop: Pixels, buckets: Sequence[Bucket]) -> Bucket:
    aspect = crop.shape[1] / crop.shape[0]
    return next((bucket for bucket in buckets if aspect <= bucket.max_aspect), buckets[-1])


def prepare(crop: Pixels, bucket: Bucket) -> Pixels:
    """Stretch a crop to its bucket. Nothing is padded, so a batch never shapes a result."""
    return resized(crop, bucket.width, bucket.height)


def sum_of_channels(pixels: Pixels) -> Pixels:
    return np.asarray(pixels[..., 0].astype(np.int16) + pixels[..., 1] + pixels[..., 2])


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    image = Image.fromarray(pixels)
    smaller = min(image.width, width), min(image.height, height)
    if smaller != image.size:
        image = image.resize(smaller, Image.Resampling.HAMMING)
    if smaller != (width, height):
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(image)
