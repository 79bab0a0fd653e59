"""Square windows of labelled photos, shown anew each time, for the detector to learn from."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.augment import degrade, recolour
from wildread.data.dice import Dice
from wildread.data.photos import Word
from wildread.imaging.cores import Mark
from wildread.imaging.prepare import Pixels
from wildread.imaging.strip import Strip


class Window(NamedTuple):
    pixels: Pixels
    marks: list[Mark]

    def turned(self, quarters: int) -> "Window":
        """Counter-clockwise."""
        pixels, marks = self
        for _ in range(quarters):
            turn, shift = np.array([[0, -1], [1, 0]]), (0, pixels.shape[1])
            pixels, marks = np.rot90(pixels), [m._replace(strip=m.strip.moved(turn, shift)) for m in marks]
        return Window(pixels, marks)


def mark_of(word: Word) -> Mark:
    """A column of letters is outlined like an upright word, but runs downwards."""
    strip = Strip.of(word.polygon)
    column = len(word.text) > 2 and strip.height > 1.5 * strip.length
    return Mark(strip.turned(1) if column else strip, word.text, word.ignore)


def cut_window(photo: Window, side: int, dice: Dice) -> Window:
    """Mostly around a word, at any height that the detector must find; else anywhere."""
    height, width = photo.pixels.shape[:2]
    legible = [mark.strip for mark in photo.marks if not mark.ignore]
    if legible and dice.chance(0.68):
        strip = dice.choice(legible)
        scale = dice.log_uniform(0.75, 1.4) if dice.chance(0.5) else dice.log_uniform(11, 64) / strip.height
        scale = min(max(scale, 9 / strip.height), 68 / strip.height, 2.5)
        centre = strip.place([dice.random(), 0.5])[0] + np.array([dice.uniform(-0.3, 0.3) for _ in "xy"]) * side / scale
    else:
        scale = dice.log_uniform(0.3, 1.5) if dice.chance(0.5) else 1
        reach = np.minimum(side / scale, [width, height]) / 2
        centre = np.array([dice.uniform(r, size - r) for r, size in zip(reach, (width, height), strict=True)])

    turn = dice.gauss(0, 0.4 if dice.chance(0.15) else 0.06)
    cos, sin, stretch = math.cos(turn), math.sin(turn), dice.log_uniform(0.8, 1.25)
    linear = scale * np.array([[stretch, dice.gauss(0, 0.06)], [0, 1]]) @ [[cos, sin], [-sin, cos]]
    shift = side / 2 - centre @ linear
    fine = min(math.ceil(0.75 / scale), 4)  # drawn larger and then averaged, or fine detail would alias
    matrix = np.hstack([linear.T, (shift + 0.5 * linear.sum(0))[:, None]]) * fine - [0, 0, 0.5]
    fill = [dice.randint(0, 255)] * 3
    border = cv2.BORDER_REPLICATE if dice.chance(0.6) else cv2.BORDER_CONSTANT
    pixels = cv2.warpAffine(photo.pixels, matrix, (side * fine,) * 2, borderMode=border, borderValue=fill)
    pixels = recolour(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), dice, negative=0.15)

    moved = (mark._replace(strip=mark.strip.moved(linear, shift)) for mark in photo.marks)
    marks = [m for m in moved if (outline := m.strip.outline).max(0).min() > 0 and outline.min(0).max() < side]
    if dice.chance(0.3):
        gain = dice.uniform(0.4, 1.2)
        lit = pixels * np.float32(gain) + dice.uniform(0, 255) * (1 - gain)
        return degraded(Window(lit, marks), dice, min((0.7 * m.strip.height for m in marks), default=20), 0.7)
    return Window(pixels, marks)


def degraded(window: Window, dice: Dice, detail: float, strength: float) -> Window:
    pixels = degrade(window.pixels, dice, max(detail, 6), strength)
    return Window(cv2.resize(pixels, window.pixels.shape[1::-1]), window.marks)
