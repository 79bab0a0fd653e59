"""A labelled word of a photo, kept with what lies around it so that it can be cut out anew each time."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.imaging.rectify import FIDUCIAL_PAIRS, Fiducials, box_fiducials
from wildread.imaging.region import TextRegion
from wildread.results import Polygon

_MOST_HEIGHT = 36
"""Of the word, in the pixels that are kept."""
_STEEP = 0.9


class WordInContext(NamedTuple):
    jpeg: Pixels
    region: TextRegion

    @classmethod
    def of(cls, photo: Pixels, polygon: Polygon) -> WordInContext:
        region = TextRegion.of(polygon)
        size, reach = np.array(photo.shape[1::-1]), 0.7 * region.height + min(0.15 * region.length, region.height)
        low = (region.outline.min(0) - reach).clip(0, size - 1).astype(int)
        high = (region.outline.max(0) + reach).clip(low + 1, size).astype(int)
        kept = np.ceil((high - low) * min(_MOST_HEIGHT / region.height, 1)).astype(int)
        window = cv2.resize(photo[low[1] : high[1], low[0] : high[0]], kept.tolist(), interpolation=cv2.INTER_AREA)
        settings = cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
        zoom = kept / (high - low)
        return cls(cv2.imencode(".jpg", window, settings)[1], region.moved(np.diag(zoom), -low * zoom))

    def frame(self, rng: Rng) -> tuple[Pixels, Fiducials]:
        """In an upright box, as an annotator would, or straightened, as `read` would."""
        if rng.chance(0.27):
            return self.rectified(rng)
        pixels, region, margins = self._pixels(), self.region, _margins(rng)

        angle = math.atan2(region.way[1], region.way[0])
        turn = rng.gauss(0, 0.5 if rng.chance(0.25) else 0.1) * min(region.height / region.length, 0.6)
        turn -= angle if abs(angle + turn) > _STEEP or rng.chance(0.25) else 0
        cos, sin = math.cos(turn), math.sin(turn)
        linear = np.array([[cos, sin], [-sin, cos]]) @ [[rng.log_uniform(0.75, 1.3), 0], [rng.gauss(0, 0.1), 1]]
        outline = region.outline @ linear
        margins *= min(region.height, 2 * region.length)
        low = outline.min(0) - margins[:2]
        size = np.maximum(outline.max(0) + margins[2:] - low, 4).round().astype(int)
        matrix = np.hstack([linear.T, (0.5 * linear.sum(0) - 0.5 - low)[:, None]])
        crop = cv2.warpAffine(pixels, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
        return crop, _fiducials(region.moved(linear, -low)) / size

    def rectified(self, rng: Rng) -> tuple[Pixels, Fiducials]:
        return _straightened(self._pixels(), self.region, _margins(rng), rng)

    def _pixels(self) -> Pixels:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))


def _margins(rng: Rng) -> Pixels:
    most = rng.choices([0.06, 0.18, 0.35], [5, 3, 1.5])[0]
    return np.array([rng.uniform(-0.05, most) for _ in range(4)])


def _fiducials(region: TextRegion) -> Fiducials:
    return region.place(box_fiducials(0, 0, 1, 1)).reshape(FIDUCIAL_PAIRS, 2, 2)


def _straightened(pixels: Pixels, region: TextRegion, margins: Pixels, rng: Rng) -> tuple[Pixels, Fiducials]:
    before, above, after, below = margins + np.array([0.1, 0.03, 0.1, 0.03])
    before, after = (end * min(region.height / region.length, 2) for end in (before, after))
    along = np.linspace(-before, 1 + after, FIDUCIAL_PAIRS)
    shake = rng.noise(2, FIDUCIAL_PAIRS)[..., :2] * 0.025 * min(region.height, region.length / 3)
    top, bottom = (region.place([(u, v) for u in along]) for v in (-above, 1 + below))
    crop = TextRegion(top + shake[0], bottom + shake[1]).cut(pixels)
    return crop, box_fiducials(before, above, 1 + before, 1 + above) / [1 + before + after, 1 + above + below]
