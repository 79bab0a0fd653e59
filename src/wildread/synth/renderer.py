"""Colours, materials and light."""

from collections.abc import Sequence

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.synth.camera import Shot


class Renderer:
    """`patches` are text-free parts of real photos. Without them, every texture is made up."""

    def __init__(self, rng: Rng, patches: Sequence[Pixels] = ()) -> None:
        self.rng, self.patches = rng, patches

    def _colour(self, lightness: float) -> Pixels:
        rng = self.rng
        red, green, blue, spread = rng.gauss(0, 1), rng.gauss(0, 1), rng.gauss(0, 1), rng.choice([3, 10, 30, 60])
        grey = 0.3 * red + 0.59 * green + 0.11 * blue
        return np.array([min(max(lightness + (c - grey) * spread, 0), 255) for c in (red, green, blue)], np.float32)

    def _colours(self, weakest: float) -> tuple[Pixels, Pixels]:
        contrast = self.rng.triangular(weakest, 250, weakest + 50)
        dark = self.rng.uniform(0, 255 - contrast)
        return self._colour(dark), self._colour(dark + contrast)

    def _hues(self) -> tuple[Pixels, Pixels]:
        """Two colours that differ in hue far more than in lightness."""
        rng = self.rng
        hue, apart = rng.uniform(0, 2 * np.pi), rng.uniform(1.6, 4.7)
        ink, paper = (
            rng.uniform(90, 165) + rng.uniform(45, 90) * np.cos(angle + np.array([0, 2.1, 4.2], np.float32))
            for angle in (hue, hue + apart)
        )
        return ink, paper

    def texture(self, height: int, width: int) -> Pixels:
        """Something without text, in float32."""
        rng = self.rng
        if self.patches and rng.chance(0.8):
            patch = rng.choice(self.patches)
            rows = rng.randint(len(patch) // 3, len(patch))
            columns = min(max(rows * width // height, 4), patch.shape[1])
            top, left = rng.randint(0, len(patch) - rows), rng.randint(0, patch.shape[1] - columns)
            return cv2.resize(patch[top : top + rows, left : left + columns], (width, height)).astype(np.float32)
        across, down = rng.log_uniform(2, 30), rng.log_uniform(2, 30)
        noise = rng.noise(int(height / down) + 2, int(width / across) + 2)
        if rng.chance(0.3):  # planks, railings or blinds
            noise = noise[:1] if rng.chance(0.4) else noise[:, :1]
        mode = rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST])
        field = cv2.resize(noise[..., :1] + noise * 0.25, (width, height), interpolation=mode)
        return field * rng.uniform(5, 45) + self._colour(rng.uniform(40, 215))

    def _grain(self, height: int, width: int, spread: float) -> Pixels:
        texture = self.texture(height, width)
        mean, deviation = cv2.meanStdDev(texture)
        gain = spread / (float(deviation.mean()) + 6)
        return cv2.transform(texture, np.hstack([np.eye(3), -mean]) * gain)

    def blank(self, height: int, width: int) -> Pixels:
        if self.rng.chance(0.85):
            return self.texture(height, width)
        return _fill(self._colour(self.rng.uniform(0, 255)), height, width)

    def sign(self, shot: Shot) -> Pixels:
        """Letters of some material, on a surface, in uneven light."""
        rng, mask = self.rng, shot.mask
        height, width = mask.shape
        ink, paper = self._hues() if rng.chance(0.06) else self._colours(25)[:: rng.sign()]
        contrast, unit = float(np.abs(ink - paper).mean()), max(1, round(shot.detail / 16))
        image = _fill(paper, height, width)
        if rng.chance(0.7):
            image += self._grain(height, width, contrast * rng.uniform(0, rng.choices([0.1, 0.3, 0.42], [6, 3, 1])[0]))
        if rng.chance(0.1):
            self._add_clutter(image, ink, paper)
        if shot.beyond is not None:
            image = _lay(image, self.blank(height, width), shot.beyond)

        effect = rng.random()
        if effect < 0.26:
            edge = self._colour(rng.choice([0, 255, rng.uniform(0, 255)]))
            if np.abs(edge - ink).mean() < 0.6 * contrast:  # it would only fatten the letters
                edge = paper + (paper - ink) * 0.6
            image = _lay(image, _fill(edge, height, width), self._halo(mask, unit, effect < 0.11))
        elif effect < 0.31:  # neon
            glow = cv2.GaussianBlur(mask, (0, 0), unit * rng.uniform(1, 2.5))
            image = _lay(image, _fill((ink + self._colour(128)) / 2, height, width), glow)
        elif effect < 0.335 and shot.detail > 22:  # hollow letters
            mask = cv2.dilate(mask, np.ones((3, 3), np.uint8)) - cv2.erode(mask, np.ones((2, 2), np.uint8))
        elif effect < 0.365:  # carved or embossed
            relief = mask - np.roll(mask, (unit, rng.sign() * unit), (0, 1))
            image += cv2.cvtColor(relief * (contrast * 0.5 * rng.sign()), cv2.COLOR_GRAY2RGB)
            mask = mask * rng.uniform(0.2, 0.6)
        elif effect < 0.42:  # overexposed, so that the strokes swell
            mask = (cv2.GaussianBlur(mask, (0, 0), shot.detail * rng.uniform(0.02, 0.045)) * 1.8).clip(0, 1)
        elif effect < 0.445 and shot.detail > 18:
            mask = self._broken(mask, unit)
        elif effect < 0.46:  # so much light that it floods the gaps
            mask = np.maximum(mask, (cv2.GaussianBlur(mask, (0, 0), shot.detail * 0.1) * 1.4).clip(0, 0.8))

        letters = _fill(ink, height, width)
        if rng.chance(0.25):
            letters += self._grain(height, width, contrast * rng.uniform(0.05, 0.3))
        elif rng.chance(0.1):  # shaded from top to bottom, or in two tones
            other = self._colour(float(ink.mean() + (paper - ink).mean() * rng.uniform(-0.4, 0.5)))
            mode = rng.choice([cv2.INTER_LINEAR, cv2.INTER_NEAREST])
            letters = cv2.resize(np.array([[ink], [other]][:: rng.sign()]), (width, height), interpolation=mode)
        elif rng.chance(0.12):  # a colour for each letter, or each part of the word
            parts = rng.choice([2, max(round(width / shot.detail), 2)])
            hues = np.array([[self._colour(float(ink.mean())) + self._colour(128) - 128 for _ in range(parts)]])
            letters = cv2.resize(hues, (width, height), interpolation=cv2.INTER_NEAREST)
        image = _lay(image, letters, mask)
        if rng.chance(0.06):  # a wire or a twig in front
            ends = (rng.randrange(width), 0), (rng.randrange(width), height)
            if rng.chance(0.5):
                ends = (0, rng.randrange(height)), (width, rng.randrange(height))
            cv2.line(image, *ends, (paper if rng.chance(0.5) else self._colour(128)).tolist(), 1)
        return self._light(image, contrast) if rng.chance(0.45) else image

    def _add_clutter(self, image: Pixels, ink: Pixels, paper: Pixels) -> None:
        """Joints, flourishes and bits of pictures behind the letters, fainter than they are."""
        rng, (height, width) = self.rng, image.shape[:2]
        for _ in range(rng.randint(1, 6)):
            colour = (paper + (ink - paper) * rng.uniform(-0.6, 0.5) + (self._colour(128) - 128) * 0.4).tolist()
            centre = rng.randrange(width), rng.randrange(height)
            axes = round(rng.log_uniform(3, 60)), round(rng.log_uniform(0.3, 30))
            angle, thickness = rng.choice([0, 90, rng.randrange(180)]), rng.choice([-1, 1, 1, 2, 3])
            cv2.ellipse(image, centre, axes, angle, 0, rng.choice([150, 360]), colour, thickness)

    def _broken(self, mask: Pixels, unit: int) -> Pixels:
        """Letters made of bulbs or stripes, or with a line down each stroke."""
        rng, (height, width) = self.rng, mask.shape
        if rng.chance(0.3):
            return mask - cv2.erode(mask, np.ones((unit + 2,) * 2, np.uint8)) * rng.uniform(0.5, 1)
        rate = 2 * np.pi / (rng.uniform(1.5, 2.6) * max(unit, 2))
        down, across = (0.5 + 0.5 * np.cos(np.arange(size, dtype=np.float32) * rate) for size in (height, width))
        lit, floor = down[:, None] * (across if rng.chance(0.7) else 1), rng.uniform(0.25, 0.6)
        return mask * (floor + 1.5 * (1 - floor) * lit)

    def _halo(self, mask: Pixels, unit: int, outline: bool) -> Pixels:
        """An outline, or a shadow or the side of a raised letter."""
        if outline:
            return cv2.dilate(mask, np.ones((2 * self.rng.randint(1, unit + 1) + 1,) * 2, np.uint8))
        dy, dx = self.rng.randint(-2, 3) * unit, self.rng.choice([-3, -2, -1, -1, 1, 1, 2, 2, 3]) * unit
        halo = np.maximum.reduce([np.roll(mask, (dy * n // 3, dx * n // 3), (0, 1)) for n in (1, 2, 3)])
        return cv2.blur(halo, (3, 3)) * 0.8 if self.rng.chance(0.5) else halo

    def print(self, shot: Shot, dark_ink: float = 0.85) -> Pixels:
        """Ink on paper, or a screen."""
        rng, mask = self.rng, shot.mask
        height, width = mask.shape
        if rng.chance(0.4):
            ink, paper = np.zeros(3, np.float32), np.full(3, 255, np.float32)
        else:
            ink, paper = self._colours(70)
        if not rng.chance(dark_ink):
            ink, paper = paper, ink
        if rng.chance(0.25):  # worn type, or a tired print head
            wear = rng.noise(height // rng.choice([2, 4, 40]) + 1, width // 2 + 1)[..., 0]
            mask = mask * (0.85 + 0.22 * cv2.resize(wear, (width, height))).clip(0.2, 1)
        if rng.chance(0.12):  # dead dots in a thermal head
            mask = mask.copy()
            for _ in range(rng.randint(1, 1 + 2 * width // height)):
                left = rng.randrange(width)
                mask[:, left : left + rng.choice([1, 1, 2])] *= rng.uniform(0, 0.4)
        image = _lay(_fill(paper, height, width), _fill(ink, height, width), mask)
        return self._light(image, float(np.abs(ink - paper).mean())) if rng.chance(0.4) else image

    def _light(self, image: Pixels, contrast: float) -> Pixels:
        rng, size = self.rng, image.shape[1::-1]
        field = cv2.cvtColor(rng.noise(2, rng.randint(2, 5))[..., 0].clip(-1.5, 1.5), cv2.COLOR_GRAY2RGB)
        if rng.chance(0.5):
            return image + cv2.resize(field * (contrast * rng.uniform(0.03, 0.2)), size)
        return image * cv2.resize(1 + (field - 1) * rng.uniform(0.3, 1) * min(0.2, contrast / 400), size)


def _fill(colour: Pixels, height: int, width: int) -> Pixels:
    image = np.empty((height, width, 3), np.float32)
    image[0] = colour
    image[1:] = image[0]  # many times quicker than spreading three numbers
    return image


def _lay(under: Pixels, over: Pixels, mask: Pixels) -> Pixels:
    return under + (over - under) * cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB)
