"""What a line looked like in one frame: where it is in another, and whether it has changed there."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from wildread.imaging.region import Points

Grey = NDArray[np.float32]

_HEIGHT = 16
"""Text is compared at about this many pixels high."""
_MARGIN = 0.25
"""In heights."""
_LEAST_IN_VIEW = 0.2
_CROSSING = 0.5
"""In standard deviations of the template."""
_CELL, _PLAY = 6, 2
"""Changes are looked for in squares of the first size. Each may slide by the second, as the view turns or nears."""


class Difference(NamedTuple):
    """Mean squares in cells, where the template's own variance is 1."""

    worst: float
    typical: float
    """Of the cells with ink in them."""
    crossed: bool = False
    """Whether the change reaches past the text on both sides, as a post or a wiper in front of it does."""


class Template:
    def __init__(self, frame: Image.Image, outline: Points, height: float) -> None:
        self._step = step = max(round(height / _HEIGHT), 1)
        self._corner = (outline.min(0) - _MARGIN * height).clip(0, np.array(frame.size) - 1).astype(int)
        far = (outline.max(0) + _MARGIN * height).clip(0, frame.size).astype(int)
        self._pixels = self._cut(frame, self._corner, np.maximum((far - self._corner) // step, 1))

    def locate(self, frame: Image.Image, shift: Points, radius: float) -> tuple[Points, float]:
        """Its best shift within `radius` of a guess, and the normalised cross-correlation there."""
        reach = math.ceil(radius / self._step)
        if not (pair := self._in_view(frame, shift, reach)):
            return shift, 0.0
        own, window = pair[0] - pair[0].mean(), pair[1] - pair[1].mean()
        size, places = [-(-side // 16) * 16 for side in window.shape], 2 * reach + 1
        products = np.fft.irfft2(np.fft.rfft2(window, size) * np.fft.rfft2(own, size).conj(), size)[:places, :places]
        sums, squares = (_window_sums(each, *own.shape) for each in (window, np.square(window)))
        spread = (squares - sums**2 / own.size).clip(own.size)  # a blank matches nothing
        scores = products / np.sqrt(spread * (np.square(own).sum() + 1))
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        peak = np.array([_peak(scores[row], column), _peak(scores[:, column], row)])
        return (shift.round() + (peak - reach) * self._step).round(), float(scores[row, column])

    def difference(self, frame: Image.Image, shift: Points) -> Difference:
        """Brightness and contrast aside."""
        if not (pair := self._in_view(frame, shift, _PLAY)):
            return Difference(math.inf, math.inf)
        if min(pair[0].shape) < 4:
            return Difference(0, 0)
        own, window = map(_smoothed, pair)
        inner = window[_PLAY:-_PLAY, _PLAY:-_PLAY]
        own, window = (own - own.mean()) / (own.std() + 1), (window - inner.mean()) / (inner.std() + 1)
        errors = np.square(sliding_window_view(window, own.shape) - own)
        rows, columns = (np.linspace(0, side, max(side // _CELL, 1) + 1).astype(int) for side in own.shape)

        def in_cells(values: Grey) -> Grey:
            sums = np.add.reduceat(np.add.reduceat(values, columns[:-1], -1), rows[:-1], -2)
            return np.asarray(sums / np.outer(np.diff(rows), np.diff(columns)))

        cells, ink = in_cells(errors).min((0, 1)), in_cells(np.square(own)) - np.square(in_cells(own))
        change = window[_PLAY:-_PLAY, _PLAY:-_PLAY] - own
        borders = np.add.reduceat([change[:2].mean(0), change[-2:].mean(0)], columns[:-1], 1) / np.diff(columns)
        crossed = np.abs(borders - np.median(borders, 1, keepdims=True)).min(0).max() > _CROSSING
        return Difference(float(cells.max()), float(np.median(cells[ink >= np.median(ink)])), bool(crossed))

    def _in_view(self, frame: Image.Image, shift: Points, reach: int) -> tuple[Grey, Grey] | None:
        """The part that a shift leaves in the frame, and what the frame has there and around."""
        corner, size = self._corner + shift.round().astype(int), np.array(self._pixels.shape[::-1])
        low, high = (-(corner // self._step)).clip(0, size), ((frame.size - corner) // self._step).clip(0, size)
        if (high - low).clip(0).prod() < _LEAST_IN_VIEW * size.prod():
            return None
        window = self._cut(frame, corner + (low - reach) * self._step, high - low + 2 * reach)
        return self._pixels[low[1] : high[1], low[0] : high[0]], window

    def _cut(self, frame: Image.Image, corner: NDArray[np.int_], size: NDArray[np.int_]) -> Grey:
        """Past the frame, its edge is repeated."""
        before = (-(corner // self._step)).clip(0, size - 1)
        stop = ((frame.size - corner) // self._step).clip(before + 1, size)
        box = tuple(itertools.chain(*((corner + each * self._step).tolist() for each in (before, stop))))
        inside = np.asarray(frame.crop(box).reduce(self._step), np.float32)
        if inside.shape == (size[1], size[0]):
            return inside
        return np.pad(inside, np.column_stack([before, size - stop])[::-1], "edge")


def _peak(scores: Points, at: np.intp) -> float:
    """Between pixels, by a parabola."""
    if not 0 < at < len(scores) - 1:
        return float(at)
    before, top, after = scores[at - 1 : at + 2]
    return float(at + (after - before) / (2 * (2 * top - before - after) + 1e-9))


def _smoothed(grey: Grey) -> Grey:
    """So that a part of a pixel's shift, or a little blur, is no difference."""
    rows = grey[:-2] + 2 * grey[1:-1] + grey[2:]
    return np.asarray((rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16)


def _window_sums(values: Grey, height: int, width: int) -> Points:
    down = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, 0, np.float64, down[1:])
    across = np.zeros((len(down) - height, values.shape[1] + 1))
    np.cumsum(down[height:] - down[:-height], 1, out=across[:, 1:])
    return across[:, width:] - across[:, :-width]
