"""A labelled word of a photo, kept with what lies around it so that it can be cut out anew each time."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.dice import Dice
from wildread.imaging.band import RIBS, Ribs, ribs_of
from wildread.imaging.prepare import Pixels
from wildread.imaging.strip import Strip
from wildread.results import Polygon

_MOST_HEIGHT = 36
"""Of the word, in the pixels that are kept."""
_STEEP = 0.9


class Surroundings(NamedTuple):
    jpeg: Pixels
    strip: Strip

    @classmethod
    def of(cls, photo: Pixels, polygon: Polygon) -> "Surroundings":
        strip = Strip.of(polygon)
        size, reach = np.array(photo.shape[1::-1]), 0.7 * strip.height + min(0.15 * strip.length, strip.height)
        low = (strip.outline.min(0) - reach).clip(0, size - 1).astype(int)
        high = (strip.outline.max(0) + reach).clip(low + 1, size).astype(int)
        kept = np.ceil((high - low) * min(_MOST_HEIGHT / strip.height, 1)).astype(int)
        window = cv2.resize(photo[low[1] : high[1], low[0] : high[0]], kept.tolist(), interpolation=cv2.INTER_AREA)
        settings = cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
        zoom = kept / (high - low)
        return cls(cv2.imencode(".jpg", window, settings)[1], strip.moved(np.diag(zoom), -low * zoom))

    def frame(self, dice: Dice) -> tuple[Pixels, Ribs]:
        """In an upright box, as an annotator would, or straightened, as `read` would."""
        pixels, strip = np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR)), self.strip
        most = dice.choices([0.06, 0.18, 0.35], [5, 3, 1.5])[0]
        margins = np.array([dice.uniform(-0.05, most) for _ in range(4)])
        if dice.chance(0.27):
            return _straightened(pixels, strip, margins, dice)

        angle = math.atan2(strip.way[1], strip.way[0])
        turn = dice.gauss(0, 0.5 if dice.chance(0.25) else 0.1) * min(strip.height / strip.length, 0.6)
        turn -= angle if abs(angle + turn) > _STEEP or dice.chance(0.25) else 0
        cos, sin = math.cos(turn), math.sin(turn)
        linear = np.array([[cos, sin], [-sin, cos]]) @ [[dice.log_uniform(0.75, 1.3), 0], [dice.gauss(0, 0.1), 1]]
        outline = strip.outline @ linear
        margins *= min(strip.height, 2 * strip.length)
        low = outline.min(0) - margins[:2]
        size = np.maximum(outline.max(0) + margins[2:] - low, 4).round().astype(int)
        matrix = np.hstack([linear.T, (0.5 * linear.sum(0) - 0.5 - low)[:, None]])
        crop = cv2.warpAffine(pixels, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
        return crop, _ribs(strip.moved(linear, -low)) / size


def _ribs(strip: Strip) -> Ribs:
    return strip.place(ribs_of(0, 0, 1, 1)).reshape(RIBS, 2, 2)


def _straightened(pixels: Pixels, strip: Strip, margins: Pixels, dice: Dice) -> tuple[Pixels, Ribs]:
    before, above, after, below = margins + np.array([0.1, 0.03, 0.1, 0.03])
    before, after = (end * min(strip.height / strip.length, 2) for end in (before, after))
    along = np.linspace(-before, 1 + after, RIBS)
    shake = dice.noise(2, RIBS)[..., :2] * 0.025 * min(strip.height, strip.length / 3)
    top, bottom = (strip.place([(u, v) for u in along]) for v in (-above, 1 + below))
    crop = Strip(top + shake[0], bottom + shake[1]).cut(pixels)
    return crop, ribs_of(before, above, 1 + before, 1 + above) / [1 + before + after, 1 + above + below]
