"""Words as the detector's two maps, and back.

The core map, at half size, marks each word shrunk so that neighbours don't touch. The shape map, at quarter size,
gives the word's height and the lean of its upright strokes, so that growing a core inverts the shrinking exactly.
"""

import cmath
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from wildread.detection.components import components
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import Points, TextRegion

_SIDES, _ENDS = 0.25, 0.2
"""How far a word is shrunk, in heights."""
_NARROWEST = 0.7
"""A lone "1" counts as this wide, in heights, or it would have no core."""
_USUAL_HEIGHT = 24
_SMALL_AREA = 500
"""The cells of a smaller word count for more, or it would cost little to miss."""
LEAST_HEIGHT, MOST_HEIGHT, TOO_HIGH = 7, 72, 100
"""Words between the first two are to be found, and those past the third left to a smaller copy of the photo."""
_THRESHOLD, _MOSTLY = 0.4, 0.88
_MOST_LEAN = 0.6


class TextInstance(NamedTuple):
    region: TextRegion
    text: str
    ignore: bool = False
    line: bool = False
    """Whether it is for the line head."""


class Targets(NamedTuple):
    kernel: Pixels
    weight: Pixels
    """What each cell of `kernel` counts for."""
    shape: Pixels
    """log(height / 24), then the cosine and sine of twice the strokes' angle. All zero away from words."""


def _fill(canvas: Pixels, region: TextRegion, value: float | list[float], stride: int = 1) -> None:
    import cv2  # only training has it

    cv2.fillPoly(canvas, [((region.outline / stride - 0.5) * 16).round().astype(np.int32)], value, shift=4)


def paint_targets(instances: Iterable[TextInstance], height: int, width: int) -> Targets:
    kernel, weight = np.zeros((height, width), np.uint8), np.ones((height // 2, width // 2), np.float32)
    shape = np.zeros((height // 4, width // 4, 3), np.float32)
    for region, _, ignore, _ in sorted(instances, key=lambda instance: not instance.ignore):
        if ignore or not LEAST_HEIGHT <= region.height <= MOST_HEIGHT:
            if ignore or region.height < TOO_HIGH:
                _fill(weight, region, 0, 2)
            continue
        widening = max(_NARROWEST - region.length / region.height, 0) / 2
        worth = 2 * min(max(math.sqrt(_SMALL_AREA / (region.length * region.height + 1)), 1), 3)
        _fill(weight, region.grown(0, widening + 0.2), worth, 2)  # the gaps between words matter most
        shrunk = region.grown(-_SIDES, widening - _ENDS - 0.5 / region.height)  # filling adds half a pixel
        _fill(kernel, shrunk, 255)
        lean = 2 * math.atan2(*(region.bottom - region.top).sum(0))
        _fill(shape, shrunk, [math.log(region.height / _USUAL_HEIGHT), math.cos(lean), math.sin(lean)], 4)
    halved = np.asarray(Image.fromarray(kernel).reduce(2))
    return Targets(halved * np.float32(1 / 255), weight, shape.transpose(2, 0, 1))


class Detection(NamedTuple):
    region: TextRegion
    score: float
    """How surely its kernel is marked."""


def grow_kernels(
    kernel: Pixels, shape: Pixels, least_score: float = 0, least_height: float = 0, settled: Pixels | None = None
) -> Iterator[Detection]:
    """`kernel` holds chances in uint8. One that lies mostly in the mask `settled` is passed over."""
    rows, columns, starts = components(kernel > int(255 * _THRESHOLD))
    if not len(starts):
        return
    chances, areas = kernel[rows, columns] / 255, np.diff(starts, append=len(rows))
    masses = np.add.reduceat(chances, starts)
    kept = (areas >= 3) & (masses >= least_score * areas)
    if settled is not None:
        kept &= np.add.reduceat(settled[rows, columns], starts, dtype=int) <= _MOSTLY * areas
    for start, area, mass in zip(*(each[kept].tolist() for each in (starts, areas, masses)), strict=True):
        cells = slice(start, start + area)
        y, x, weights = rows[cells], columns[cells], chances[cells] / chances[cells].sum()
        size, cosine, sine = (shape[:, y // 2, x // 2] @ weights).tolist()
        lean, tallness = math.atan2(sine, cosine) / 2, _USUAL_HEIGHT * math.exp(min(size, 2))
        if tallness >= least_height and 4 * area > 0.06 * tallness**2:
            points = (x + 1j * y) * 2 + (1 + 1j)
            yield Detection(_region_through(points, weights, tallness, cmath.rect(1, -lean)), mass / area)


def _region_through(points: Pixels, weights: Pixels, height: float, upright: complex) -> TextRegion:
    """Points are complex numbers, and `upright` is the way that the text would run if its strokes didn't lean."""
    centre = complex(weights @ points)
    points, along = points - centre, upright
    square, spread = complex(weights @ points**2), float(weights @ (points.real**2 + points.imag**2))
    most, least = (spread + abs(square)) / 2, (spread - abs(square)) / 2  # the variances along its own axes
    if 12 * most > max(height**2, 36 * least) or 12 * most > 4 * height**2:  # its own way is plain
        along = cmath.rect(1, cmath.phase(square) / 2)
    points = points / along
    u, v, first, last = points.real, points.imag, points.real.min(), points.real.max()
    if (span := last - first) > 2 * height:
        powers = np.vander((2 * u - first - last) / span, 3 if span < 5 * height else 5, increasing=True)
        weighted = powers.T * (weights / weights.max()) ** 2
        terms = np.linalg.solve(weighted @ powers + 1e-9 * np.eye(len(weighted)), weighted @ v)
        if np.ptp(powers @ terms) > 0.25 * height:
            frame = np.array([[along.real, along.imag], [-along.imag, along.real]])
            curve = np.polynomial.Polynomial(terms, (first, last))
            return _curved(np.stack([u, v], 1), curve, height).moved(frame, (centre.real, centre.imag))

    askew = upright / along
    lean = min(max(math.atan(-askew.imag / (askew.real + 1e-9)), -_MOST_LEAN), _MOST_LEAN)
    stroke, u = along * cmath.rect(height / 2, math.pi / 2 - lean), u - v * math.tan(lean)
    ends = (centre + float(end) * along for end in (u.min() - 0.5 - _ENDS * height, u.max() + 0.5 + _ENDS * height))
    return TextRegion.of_rungs([(end - stroke, end + stroke) for end in ends])


def _curved(points: Points, curve: np.polynomial.Polynomial, height: float) -> TextRegion:
    first, last = points[:, 0].min(), points[:, 0].max()
    u = np.linspace(first + 0.2 * height, last - 0.2 * height, int(np.clip((last - first) / height + 2, 4, 12)))
    middle, ways = np.stack([u, curve(u)], 1), np.stack([np.ones_like(u), curve.deriv()(u)], 1)
    ways /= np.hypot(*ways.T)[:, None]
    for end, way in ((0, -ways[0]), (-1, ways[-1])):
        offsets = points - middle[end]
        near = offsets[np.hypot(*offsets.T) < 1.5 * height]
        middle[end] += way * ((near @ way).max(initial=0) + 0.5 + _ENDS * height)
    strokes = ways[:, ::-1] * [-1, 1] * height / 2
    return TextRegion(middle - strokes, middle + strokes)
