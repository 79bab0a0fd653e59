"""What a network is shown. Training and reading both go through `prepare`."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]
"""An image as an array: height × width × RGB in uint8, unless a function says otherwise."""


class Bucket(NamedTuple):
    """One input size, and the largest width-to-height ratio of the crops that get it."""

    height: int
    width: int
    max_aspect: float


class Layout(IntEnum):
    """How text lies in an input. These are the classes of the layout head."""

    UPRIGHT = 0
    UPSIDE_DOWN = 1
    SIDEWAYS = 2  # needs a quarter turn before it can be read
    STACKED = 3  # stacked letters, turned so that the top one is on the left
    TWO_ROWS = 4


def layout_after(quarters: int) -> Layout:
    """Of upright text, after some quarter turns."""
    return Layout.SIDEWAYS if quarters % 2 else Layout.UPSIDE_DOWN if quarters % 4 else Layout.UPRIGHT


def choose_bucket(crop: Pixels, buckets: Sequence[Bucket]) -> Bucket:
    aspect = crop.shape[1] / crop.shape[0]
    return next((bucket for bucket in buckets if aspect <= bucket.max_aspect), buckets[-1])


def prepare(crop: Pixels, bucket: Bucket) -> Pixels:
    """Stretch a crop to its bucket. Nothing is padded, so a batch never shapes a result."""
    height, width = crop.shape[:2]
    smaller = min(width, bucket.width), min(height, bucket.height)
    if smaller != (width, height):
        crop = cv2.resize(crop, smaller, interpolation=cv2.INTER_AREA)
    if smaller != (bucket.width, bucket.height):
        crop = cv2.resize(crop, (bucket.width, bucket.height), interpolation=cv2.INTER_LINEAR)
    return np.ascontiguousarray(crop)
