"""Colours, materials and light."""

from collections.abc import Sequence

import cv2
import numpy as np

from wildread.data.dice import Dice
from wildread.imaging.prepare import Pixels
from wildread.synth.camera import Shot


class Painter:
    """`patches` are text-free parts of real photos. Without them, every texture is made up."""

    def __init__(self, dice: Dice, patches: Sequence[Pixels] = ()) -> None:
        self.dice, self.patches = dice, patches

    def _colour(self, lightness: float) -> Pixels:
        dice = self.dice
        red, green, blue, spread = dice.gauss(0, 1), dice.gauss(0, 1), dice.gauss(0, 1), dice.choice([3, 10, 30, 60])
        grey = 0.3 * red + 0.59 * green + 0.11 * blue
        return np.array([min(max(lightness + (c - grey) * spread, 0), 255) for c in (red, green, blue)], np.float32)

    def _colours(self, weakest: float) -> tuple[Pixels, Pixels]:
        contrast = self.dice.triangular(weakest, 250, weakest + 50)
        dark = self.dice.uniform(0, 255 - contrast)
        return self._colour(dark), self._colour(dark + contrast)

    def _hues(self) -> tuple[Pixels, Pixels]:
        """Two colours that differ in hue far more than in lightness."""
        dice = self.dice
        hue, apart = dice.uniform(0, 2 * np.pi), dice.uniform(1.6, 4.7)
        ink, paper = (
            dice.uniform(90, 165) + dice.uniform(45, 90) * np.cos(angle + np.array([0, 2.1, 4.2], np.float32))
            for angle in (hue, hue + apart)
        )
        return ink, paper

    def texture(self, height: int, width: int) -> Pixels:
        """Something without text, in float32."""
        dice = self.dice
        if self.patches and dice.chance(0.8):
            patch = dice.choice(self.patches)
            rows = dice.randint(len(patch) // 3, len(patch))
            columns = min(max(rows * width // height, 4), patch.shape[1])
            top, left = dice.randint(0, len(patch) - rows), dice.randint(0, patch.shape[1] - columns)
            return cv2.resize(patch[top : top + rows, left : left + columns], (width, height)).astype(np.float32)
        across, down = dice.log_uniform(2, 30), dice.log_uniform(2, 30)
        noise = dice.noise(int(height / down) + 2, int(width / across) + 2)
        if dice.chance(0.3):  # planks, railings or blinds
            noise = noise[:1] if dice.chance(0.4) else noise[:, :1]
        mode = dice.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST])
        field = cv2.resize(noise[..., :1] + noise * 0.25, (width, height), interpolation=mode)
        return field * dice.uniform(5, 45) + self._colour(dice.uniform(40, 215))

    def _grain(self, height: int, width: int, spread: float) -> Pixels:
        texture = self.texture(height, width)
        mean, deviation = cv2.meanStdDev(texture)
        gain = spread / (float(deviation.mean()) + 6)
        return cv2.transform(texture, np.hstack([np.eye(3), -mean]) * gain)

    def blank(self, height: int, width: int) -> Pixels:
        if self.dice.chance(0.85):
            return self.texture(height, width)
        return _fill(self._colour(self.dice.uniform(0, 255)), height, width)

    def sign(self, shot: Shot) -> Pixels:
        """Letters of some material, on a surface, in uneven light."""
        dice, mask = self.dice, shot.mask
        height, width = mask.shape
        ink, paper = self._hues() if dice.chance(0.06) else self._colours(25)[:: dice.sign()]
        contrast, unit = float(np.abs(ink - paper).mean()), max(1, round(shot.detail / 16))
        image = _fill(paper, height, width)
        if dice.chance(0.7):
            image += self._grain(
                height, width, contrast * dice.uniform(0, dice.choices([0.1, 0.3, 0.42], [6, 3, 1])[0])
            )
        if dice.chance(0.1):
            self._add_clutter(image, ink, paper)
        if shot.beyond is not None:
            image = _lay(image, self.blank(height, width), shot.beyond)

        effect = dice.random()
        if effect < 0.26:
            edge = self._colour(dice.choice([0, 255, dice.uniform(0, 255)]))
            if np.abs(edge - ink).mean() < 0.6 * contrast:  # it would only fatten the letters
                edge = paper + (paper - ink) * 0.6
            image = _lay(image, _fill(edge, height, width), self._halo(mask, unit, effect < 0.11))
        elif effect < 0.31:  # neon
            glow = cv2.GaussianBlur(mask, (0, 0), unit * dice.uniform(1, 2.5))
            image = _lay(image, _fill((ink + self._colour(128)) / 2, height, width), glow)
        elif effect < 0.335 and shot.detail > 22:  # hollow letters
            mask = cv2.dilate(mask, np.ones((3, 3), np.uint8)) - cv2.erode(mask, np.ones((2, 2), np.uint8))
        elif effect < 0.365:  # carved or embossed
            relief = mask - np.roll(mask, (unit, dice.sign() * unit), (0, 1))
            image += cv2.cvtColor(relief * (contrast * 0.5 * dice.sign()), cv2.COLOR_GRAY2RGB)
            mask = mask * dice.uniform(0.2, 0.6)
        elif effect < 0.42:  # overexposed, so that the strokes swell
            mask = (cv2.GaussianBlur(mask, (0, 0), shot.detail * dice.uniform(0.02, 0.045)) * 1.8).clip(0, 1)
        elif effect < 0.445 and shot.detail > 18:
            mask = self._broken(mask, unit)
        elif effect < 0.46:  # so much light that it floods the gaps
            mask = np.maximum(mask, (cv2.GaussianBlur(mask, (0, 0), shot.detail * 0.1) * 1.4).clip(0, 0.8))

        letters = _fill(ink, height, width)
        if dice.chance(0.25):
            letters += self._grain(height, width, contrast * dice.uniform(0.05, 0.3))
        elif dice.chance(0.1):  # shaded from top to bottom, or in two tones
            other = self._colour(float(ink.mean() + (paper - ink).mean() * dice.uniform(-0.4, 0.5)))
            mode = dice.choice([cv2.INTER_LINEAR, cv2.INTER_NEAREST])
            letters = cv2.resize(np.array([[ink], [other]][:: dice.sign()]), (width, height), interpolation=mode)
        elif dice.chance(0.12):  # a colour for each letter, or each part of the word
            parts = dice.choice([2, max(round(width / shot.detail), 2)])
            hues = np.array([[self._colour(float(ink.mean())) + self._colour(128) - 128 for _ in range(parts)]])
            letters = cv2.resize(hues, (width, height), interpolation=cv2.INTER_NEAREST)
        image = _lay(image, letters, mask)
        if dice.chance(0.06):  # a wire or a twig in front
            ends = (dice.randrange(width), 0), (dice.randrange(width), height)
            if dice.chance(0.5):
                ends = (0, dice.randrange(height)), (width, dice.randrange(height))
            cv2.line(image, *ends, (paper if dice.chance(0.5) else self._colour(128)).tolist(), 1)
        return self._light(image, contrast) if dice.chance(0.45) else image

    def _add_clutter(self, image: Pixels, ink: Pixels, paper: Pixels) -> None:
        """Joints, flourishes and bits of pictures behind the letters, fainter than they are."""
        dice, (height, width) = self.dice, image.shape[:2]
        for _ in range(dice.randint(1, 6)):
            colour = (paper + (ink - paper) * dice.uniform(-0.6, 0.5) + (self._colour(128) - 128) * 0.4).tolist()
            centre = dice.randrange(width), dice.randrange(height)
            axes = round(dice.log_uniform(3, 60)), round(dice.log_uniform(0.3, 30))
            angle, thickness = dice.choice([0, 90, dice.randrange(180)]), dice.choice([-1, 1, 1, 2, 3])
            cv2.ellipse(image, centre, axes, angle, 0, dice.choice([150, 360]), colour, thickness)

    def _broken(self, mask: Pixels, unit: int) -> Pixels:
        """Letters made of bulbs or stripes, or with a line down each stroke."""
        dice, (height, width) = self.dice, mask.shape
        if dice.chance(0.3):
            return mask - cv2.erode(mask, np.ones((unit + 2,) * 2, np.uint8)) * dice.uniform(0.5, 1)
        rate = 2 * np.pi / (dice.uniform(1.5, 2.6) * max(unit, 2))
        down, across = (0.5 + 0.5 * np.cos(np.arange(size, dtype=np.float32) * rate) for size in (height, width))
        lit, floor = down[:, None] * (across if dice.chance(0.7) else 1), dice.uniform(0.25, 0.6)
        return mask * (floor + 1.5 * (1 - floor) * lit)

    def _halo(self, mask: Pixels, unit: int, outline: bool) -> Pixels:
        """An outline, or a shadow or the side of a raised letter."""
        if outline:
            return cv2.dilate(mask, np.ones((2 * self.dice.randint(1, unit + 1) + 1,) * 2, np.uint8))
        dy, dx = self.dice.randint(-2, 3) * unit, self.dice.choice([-3, -2, -1, -1, 1, 1, 2, 2, 3]) * unit
        halo = np.maximum.reduce([np.roll(mask, (dy * n // 3, dx * n // 3), (0, 1)) for n in (1, 2, 3)])
        return cv2.blur(halo, (3, 3)) * 0.8 if self.dice.chance(0.5) else halo

    def print(self, shot: Shot, dark_ink: float = 0.85) -> Pixels:
        """Ink on paper, or a screen."""
        dice, mask = self.dice, shot.mask
        height, width = mask.shape
        if dice.chance(0.4):
            ink, paper = np.zeros(3, np.float32), np.full(3, 255, np.float32)
        else:
            ink, paper = self._colours(70)
        if not dice.chance(dark_ink):
            ink, paper = paper, ink
        if dice.chance(0.25):  # worn type, or a tired print head
            wear = dice.noise(height // dice.choice([2, 4, 40]) + 1, width // 2 + 1)[..., 0]
            mask = mask * (0.85 + 0.22 * cv2.resize(wear, (width, height))).clip(0.2, 1)
        if dice.chance(0.12):  # dead dots in a thermal head
            mask = mask.copy()
            for _ in range(dice.randint(1, 1 + 2 * width // height)):
                left = dice.randrange(width)
                mask[:, left : left + dice.choice([1, 1, 2])] *= dice.uniform(0, 0.4)
        image = _lay(_fill(paper, height, width), _fill(ink, height, width), mask)
        return self._light(image, float(np.abs(ink - paper).mean())) if dice.chance(0.4) else image

    def _light(self, image: Pixels, contrast: float) -> Pixels:
        dice, size = self.dice, image.shape[1::-1]
        field = cv2.cvtColor(dice.noise(2, dice.randint(2, 5))[..., 0].clip(-1.5, 1.5), cv2.COLOR_GRAY2RGB)
        if dice.chance(0.5):
            return image + cv2.resize(field * (contrast * dice.uniform(0.03, 0.2)), size)
        return image * cv2.resize(1 + (field - 1) * dice.uniform(0.3, 1) * min(0.2, contrast / 400), size)


def _fill(colour: Pixels, height: int, width: int) -> Pixels:
    image = np.empty((height, width, 3), np.float32)
    image[0] = colour
    image[1:] = image[0]  # many times quicker than spreading three numbers
    return image


def _lay(under: Pixels, over: Pixels, mask: Pixels) -> Pixels:
    return under + (over - under) * cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB)
