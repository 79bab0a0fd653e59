"""A line's pixels as the line recogniser takes them. Training and reading share this."""

import math

import numpy as np
from PIL import Image

from wildread.imaging.prepare import Pixels

LINE_HEIGHT, FRAME_WIDTH, STRETCH = 32, 4, 1.2
"""A line is widened, so that even thin twins such as "ll" have a frame between them."""
MARGIN = 8
"""Blank columns at each end."""
_REACH = 48
"""Light and contrast are evened out over this many columns each way."""


def line_width(height: int, width: int, stretch: float = STRETCH) -> int:
    """A short crop is widened most, as its characters may be narrow, and few frames cost little."""
    return round(math.hypot(width / height, 1) * LINE_HEIGHT * stretch / FRAME_WIDTH) * FRAME_WIDTH


def prepare_line(pixels: Pixels, width: int | None = None) -> Pixels:
    """From grey or RGB to float32, with the ink above zero and about unit contrast all along."""
    return line_and_gains(pixels, width)[0]


def line_and_gains(pixels: Pixels, width: int | None = None) -> tuple[Pixels, Pixels]:
    """The prepared line, and what one more grey level adds to each column between its margins."""
    image = Image.fromarray(pixels).convert("L")
    x = np.asarray(
        image.resize((width or line_width(*pixels.shape[:2]), LINE_HEIGHT), Image.Resampling.BICUBIC), np.float32
    )
    x = x - _running_mean(x.mean(0))
    squares = x * x
    variances = squares.mean(0)
    gains = 2 / (np.sqrt(_running_mean(variances)) + np.sqrt(variances.mean()) + 4)
    if ((x * squares).sum(0) * gains).sum() <= 0:  # ink is the rarer shade
        gains = -gains
    padded = np.zeros((LINE_HEIGHT, x.shape[1] + 2 * MARGIN), np.float32)
    padded[:, MARGIN:-MARGIN] = x * gains
    return padded, gains


def _running_mean(values: Pixels) -> Pixels:
    sums, places = np.concatenate([[0], values.cumsum(dtype=np.float64)]), np.arange(len(values))
    starts, stops = np.maximum(places - _REACH, 0), np.minimum(places + _REACH + 1, len(values))
    return ((sums[stops] - sums[starts]) / (stops - starts)).astype(np.float32)


def runs_of(flags: Pixels) -> Pixels:
    """The start and stop of each run of true values."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)
