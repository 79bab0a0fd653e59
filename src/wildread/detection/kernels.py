"""Words as the detector's two maps, and back.

The core map, at half size, marks each word shrunk so that neighbours don't touch. The shape map, at quarter size,
gives the word's height and the lean of its upright strokes, so that growing a core inverts the shrinking exactly.
"""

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
    for rows, columns in components(kernel > int(255 * _THRESHOLD)):
        if (area := len(rows)) < 3 or (settled is not None and settled[rows, columns].sum() > _MOSTLY * area):
            continue
        chances = kernel[rows, columns] / 255
        if (score := float(chances.mean())) < least_score:
            continue
        size, cosine, sine = shape[:, rows // 2, columns // 2] @ chances / chances.sum()
        lean, tallness = math.atan2(sine, cosine) / 2, _USUAL_HEIGHT * math.exp(min(size, 2))
        if tallness >= least_height and 4 * area > 0.06 * tallness**2:
            points = np.stack([columns, rows], 1) * 2.0 + 1
            region = _region_through(points, chances, tallness, np.array([math.sin(lean), math.cos(lean)]))
            yield Detection(region, score)


def _region_through(points: Points, weights: Points, height: float, down: Points) -> TextRegion:
    centre = weights @ points / weights.sum()
    points, along = points - centre, np.array([down[1], -down[0]])
    spreads, axes = np.linalg.eigh((points.T * weights) @ points / weights.sum())
    if 12 * spreads[1] > max(height**2, 36 * spreads[0]) or 12 * spreads[1] > 4 * height**2:  # its own way is plain
        along = axes[:, 1] * (1 if axes[0, 1] >= 0 else -1)
    normal = np.array([-along[1], along[0]])
    u, v = points @ along, points @ normal
    if (span := np.ptp(u)) > 2 * height:
        curve = np.polynomial.Polynomial.fit(u, v, 2 if span < 5 * height else 4, w=weights)
        if np.ptp(curve(u)) > 0.25 * height:
            return _curved(np.stack([u, v], 1), curve, height).moved(np.array([along, normal]), centre)

    lean = float(np.clip(math.atan(down @ along / (down @ normal + 1e-9)), -_MOST_LEAN, _MOST_LEAN))
    stroke = (normal * math.cos(lean) + along * math.sin(lean)) * height / 2
    u = u - v * math.tan(lean)
    ends = centre + np.outer([u.min() - 0.5 - _ENDS * height, u.max() + 0.5 + _ENDS * height], along)
    return TextRegion(ends - stroke, ends + stroke)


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
