"""Square windows of labelled photos, shown anew each time, for the detector to learn from."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.augment import degrade, recolour
from wildread.data.photos import LabelledWord
from wildread.data.rng import Rng
from wildread.detection.kernels import TextInstance
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion


class Window(NamedTuple):
    pixels: Pixels
    instances: list[TextInstance]

    def turned(self, rotation: int) -> Window:
        """Counter-clockwise."""
        pixels, instances = self
        for _ in range(rotation):
            turn, shift = np.array([[0.0, -1], [1, 0]]), (0, pixels.shape[1])
            pixels, instances = np.rot90(pixels), [m._replace(region=m.region.moved(turn, shift)) for m in instances]
        return Window(pixels, instances)


def instance_of(word: LabelledWord) -> TextInstance:
    """A column of letters is outlined like an upright word, but runs downwards."""
    region = TextRegion.of(word.polygon)
    column = len(word.text) > 2 and region.height > 1.5 * region.length
    return TextInstance(region.turned(1) if column else region, word.text, word.ignore)


def cut_window(photo: Window, side: int, rng: Rng, level: bool = False) -> Window:
    """Mostly around a word, at any height that the detector must find; else anywhere.

    A `level` window is neither turned nor stretched, as a screenshot isn't.
    """
    height, width = photo.pixels.shape[:2]
    legible = [instance.region for instance in photo.instances if not instance.ignore]
    if legible and rng.chance(0.68):
        region = rng.choice(legible)
        scale = rng.log_uniform(0.75, 1.4) if rng.chance(0.5) else rng.log_uniform(11, 64) / region.height
        scale = min(max(scale, 9 / region.height), 68 / region.height, 2.5)
        centre = region.place([rng.random(), 0.5])[0] + np.array([rng.uniform(-0.3, 0.3) for _ in "xy"]) * side / scale
    else:
        scale = rng.log_uniform(0.3, 1.5) if rng.chance(0.5) else 1
        reach = np.minimum(side / scale, [width, height]) / 2
        centre = np.array([rng.uniform(r, size - r) for r, size in zip(reach, (width, height), strict=True)])

    turn = rng.gauss(0, 0.4 if rng.chance(0.15) else 0.06)
    cos, sin, stretch = math.cos(turn), math.sin(turn), rng.log_uniform(0.8, 1.25)
    linear = scale * np.array([[stretch, rng.gauss(0, 0.06)], [0, 1]]) @ [[cos, sin], [-sin, cos]]
    shift = side / 2 - centre @ linear
    if level:
        scale = rng.choice([1, 1, 1.5, scale])
        linear, shift = scale * np.eye(2), (side / 2 - centre * scale).round()
    fine = min(math.ceil(0.75 / scale), 4)  # drawn larger and then averaged, or fine detail would alias
    matrix = np.hstack([linear.T, (shift + 0.5 * linear.sum(0))[:, None]]) * fine - [0, 0, 0.5]
    fill = [rng.randint(0, 255)] * 3
    border = cv2.BORDER_REPLICATE if rng.chance(0.6) else cv2.BORDER_CONSTANT
    pixels = cv2.warpAffine(photo.pixels, matrix, (side * fine,) * 2, borderMode=border, borderValue=fill)
    pixels = recolour(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), rng, negative=0.15)

    seen = (np.array([[0, 0], [side, 0], [side, side], [0, side]]) - shift) @ np.linalg.inv(linear)
    (left, top), (right, bottom) = seen.min(0).tolist(), seen.max(0).tolist()
    instances = [
        instance._replace(region=instance.region.moved(linear, shift))
        for instance in photo.instances
        if (box := instance.region.bounds)[0] < right and box[1] < bottom and box[2] > left and box[3] > top
    ]
    if rng.chance(0.3):
        gain = rng.uniform(0.4, 1.2)
        lit = pixels * np.float32(gain) + rng.uniform(0, 255) * (1 - gain)
        return degraded(Window(lit, instances), rng, min((0.7 * m.region.height for m in instances), default=20), 0.7)
    return Window(pixels, instances)


def degraded(window: Window, rng: Rng, detail: float, strength: float) -> Window:
    pixels = degrade(window.pixels, rng, max(detail, 6), strength)
    return Window(cv2.resize(pixels, window.pixels.shape[1::-1]), window.instances)
