"""A line's pixels as the line recogniser takes them. Training and reading share this."""

import math
from functools import lru_cache

import numpy as np
from PIL import Image

from wildread.imaging.prepare import Pixels

LINE_HEIGHT, FRAME_WIDTH, STRETCH = 32, 4, 1.2
"""A line is widened, so that even thin twins such as "ll" have a frame between them."""
MARGIN = 8
"""Blank columns at each end."""
_REACH = 48
"""Light and contrast are evened out over this many columns each way."""
_WINDOW, _ROW_SHARES = np.ones(2 * _REACH + 1, np.float32), np.full(LINE_HEIGHT, 1 / LINE_HEIGHT, np.float32)


def line_width(height: int, width: int, stretch: float = STRETCH) -> int:
    """A short crop is widened most, as its characters may be narrow, and few frames cost little."""
    return round(math.hypot(width / height, 1) * LINE_HEIGHT * stretch / FRAME_WIDTH) * FRAME_WIDTH


def prepare_line(pixels: Pixels, width: int | None = None) -> Pixels:
    """From grey or RGB to float32, with the ink above zero and about unit contrast all along."""
    return line_and_gains(pixels, width)[0]


def line_and_gains(pixels: Pixels, width: int | None = None) -> tuple[Pixels, Pixels]:
    """The prepared line, and what one more grey level adds to each column between its margins."""
    image = Image.fromarray(pixels).convert("L")
    size = width or line_width(*pixels.shape[:2]), LINE_HEIGHT
    x = np.frombuffer(image.resize(size, Image.Resampling.BICUBIC).tobytes(), np.uint8).reshape(size[::-1])
    x = x.astype(np.float32)
    x -= _running_mean(_ROW_SHARES @ x)
    powers = x * x
    variances = _ROW_SHARES @ powers
    gains = 2 / (np.sqrt(_running_mean(variances)) + (math.sqrt(variances.sum() / size[0]) + 4))
    powers *= x
    if _ROW_SHARES @ powers @ gains <= 0:  # ink is the rarer shade
        gains = -gains
    padded = np.zeros((LINE_HEIGHT, size[0] + 2 * MARGIN), np.float32)
    np.multiply(x, gains, padded[:, MARGIN:-MARGIN])
    return padded, gains


def _running_mean(values: Pixels) -> Pixels:
    return np.asarray(np.correlate(values, _WINDOW, "full")[_REACH:-_REACH] / _window_sizes(len(values)))


@lru_cache(512)
def _window_sizes(width: int) -> Pixels:
    return np.correlate(np.ones(width, np.float32), _WINDOW, "full")[_REACH:-_REACH]


def runs_of(flags: Pixels) -> Pixels:
    """The start and stop of each run of true values."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)
