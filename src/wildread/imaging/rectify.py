"""The band that a crop's text runs along, as the band head gives it, and the straight view cut along it."""

import numpy as np
from PIL import Image

from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.imaging.resample import straightened

FIDUCIAL_PAIRS = 7
type Fiducials = Pixels
"""(pair, top or bottom, x or y): points along the text's edges, from start to end, in shares of the image."""

_HEIGHT = 40


def box_fiducials(left: float, top: float, right: float, bottom: float, count: int = FIDUCIAL_PAIRS) -> Fiducials:
    return np.array([[(x, top), (x, bottom)] for x in (left + (right - left) * n / (count - 1) for n in range(count))])


def rectify(crop: Crop, fiducials: Fiducials, sides: float, ends: float) -> Crop:
    """With margins in heights, above and below and at the ends. Past the crop is its border's usual colour."""
    points = fiducials * (crop.width, crop.height)
    steps = np.hypot(*np.diff(points.mean(1), axis=0).T) + 1e-3
    length, height = float(steps.sum()), float(np.hypot(*(points[:, 1] - points[:, 0]).T).mean()) + 1e-3
    reach = min(ends * height / length, 1)
    # The network spaces its points unevenly, which would stretch a full stop into a dash.
    starts, along = steps.cumsum() - steps, np.linspace(-reach, 1 + reach, FIDUCIAL_PAIRS) * length
    piece = (starts.searchsorted(along) - 1).clip(0)
    fiducials = (
        fiducials[piece]
        + (fiducials[piece + 1] - fiducials[piece]) * ((along - starts[piece]) / steps[piece])[:, None, None]
    )
    fiducials = fiducials + (fiducials - fiducials[:, ::-1]) * sides

    aspect = min(length * (1 + 2 * reach) / (height * (1 + 2 * sides)), 2 * crop.aspect + 6)
    step = max(round(aspect * _HEIGHT / (FIDUCIAL_PAIRS - 1)), 2)
    image, points = Image.fromarray(crop.pixels), fiducials * (crop.width, crop.height)
    if (factor := int(min(height / _HEIGHT + 0.5, crop.width, crop.height))) > 1:  # or fine detail would alias
        image, points = image.reduce(factor), points / factor
    columns, colour = range(0, step * FIDUCIAL_PAIRS, step), tuple(crop.border_colour().tolist())
    pixels = straightened(image, points[:, 0], points[:, 1], columns, _HEIGHT, colour)
    return Crop(pixels, TextRegion(fiducials[:, 0], fiducials[:, 1], evenly=True), crop)
