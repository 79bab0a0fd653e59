"""Synthetic pages, for the line recogniser and the detector: as a screen, a scanner, a fax or a camera shows them."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from wildread.data.augment import degrade, jpeg
from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.synth.faces import CAP_HEIGHT, MissingGlyph
from wildread.synth.fonts import FontPool
from wildread.synth.page_text import PageText
from wildread.synth.renderer import Renderer
from wildread.synth.typesetting import Page, Typesetter

# For each kind of text: its share, its style of font, and the shares of screen, scanner, camera and video.
_KINDS = {
    "prose": (47, "page", (41, 35, 17, 7)),
    "code": (12, "code", (85, 5, 10, 0)),
    "receipt": (19, "till", (10, 20, 70, 0)),
    "table": (13, "page", (35, 45, 20, 0)),
    "form": (9, "page", (20, 60, 20, 0)),
}


class PageGenerator:
    """An endless, seeded stream of grey pages. `backgrounds` are text-free parts of photos, to lay subtitles on."""

    def __init__(
        self, font_pool: FontPool, seed: int | str, texts: Path | None = None, backgrounds: Sequence[Pixels] = ()
    ) -> None:
        self.font_pool, self.rng = font_pool, Rng(seed)
        self.text, self.renderer = PageText(self.rng, texts), Renderer(self.rng, backgrounds)

    def page(self, rows: int, length: int) -> Page:
        """With rows of about `length` characters."""
        for _ in range(100):
            try:
                return self._page(rows, length)
            except MissingGlyph:
                continue
        raise MissingGlyph

    def _page(self, rows: int, length: int) -> Page:
        rng = self.rng
        (kind,) = rng.choices(list(_KINDS), [share for share, *_ in _KINDS.values()])
        _, style, shares = _KINDS[kind]
        (medium,) = rng.choices([self._screen, self._scan, self._photo, self._subtitle], shares)
        self.text.choose_language()
        texts = list(itertools.islice(getattr(self.text, kind)(length), rows))

        dotted = medium in (self._scan, self._photo) and rng.chance(0.3 if kind == "receipt" else 0.04)
        typed = medium == self._scan and not dotted and rng.chance(0.18)
        hinted = medium == self._screen and rng.chance(0.7)
        size = CAP_HEIGHT if dotted else rng.log_uniform(7.5, 16) if hinted else rng.uniform(14, 24)
        if kind == "prose" and medium == self._scan and rng.chance(0.55):
            style = "book"
        letters = "".join(c for c in texts[0] if c.isalpha() and c < "\u0500")[:12] + "a0"
        setter = Typesetter(self.font_pool, rng, "code" if typed else style, letters, size, dotted)
        setter.wobble = rng.random() if typed else 0
        page = setter.page(texts, rng.uniform(*rng.choices([(1.5, 2.2), (2, 3.4), (3.4, 7)], [62, 31, 7])[0]))

        ink = page.pixels * np.float32(1 / 255)
        if old := style == "book" and not (typed or dotted) and rng.chance(0.5):
            ink = self._without_hairlines(ink, size)
        pixels = medium(ink, size)
        if not hinted and rng.chance(0.6 if kind == "receipt" or dotted or old else 0.15):
            stretch = rng.log_uniform(0.62, 1.25) if rng.chance(0.85) else rng.log_uniform(0.5, 1.9)
            pixels = _scaled(pixels, stretch, 1)
        across, down = np.divide(pixels.shape, page.pixels.shape)[::-1].tolist()
        scaled = [
            [w._replace(box=(w.box[0] * across, w.box[1] * down, w.box[2] * across, w.box[3] * down)) for w in row]
            for row in page.rows
        ]
        return Page(pixels, scaled, size * down)

    def _field(self, like: Pixels, across: float, down: float | None = None) -> Pixels:
        """Smooth noise, with features of about this many pixels."""
        height, width = like.shape
        coarse = self.rng.noise(int(height / (down or across)) + 2, int(width / across) + 2)[..., 0]
        return cv2.resize(coarse, (width, height))

    def _without_hairlines(self, ink: Pixels, size: float) -> Pixels:
        """Old type has heavy stems, and its thinnest strokes fade here and there."""
        stems = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((3, 2), np.uint8), anchor=(0, 1))
        kept = (self._field(ink, 0.4 * size) * 0.3 + self.rng.uniform(0.3, 0.95)).clip(0, 1)
        return np.maximum(cv2.dilate(stems, np.ones((1, self.rng.randint(1, 2)), np.uint8)), ink * kept)

    def _screen(self, ink: Pixels, size: float) -> Pixels:
        rng = self.rng
        if size > 14 and rng.chance(0.75):  # without hints, and between the pixels
            ink = _scaled(ink, scale := rng.log_uniform(7.5, 14) / size, scale)
        elif rng.chance(0.1):
            ink = _scaled(ink, scale := rng.uniform(0.85, 1.5), scale)
        if rng.chance(0.2):  # as subpixel smoothing looks in grey
            ink = cv2.filter2D(ink, -1, np.array([[0.15, 0.7, 0.15]]))
        ink = cv2.pow(ink.clip(0, 1), rng.log_uniform(0.65, 1.4))
        paper, contrast = rng.uniform(225, 255), rng.uniform(170, 225) if rng.chance(0.8) else rng.uniform(60, 170)
        pixels = (paper - contrast * ink).astype(np.uint8)
        pixels = 255 - pixels if rng.chance(0.25) else pixels
        return jpeg(pixels, rng.randint(40, 90)) if rng.chance(0.12) else pixels

    def _scan(self, ink: Pixels, size: float) -> Pixels:
        rng, harshness = self.rng, self.rng.random()
        ink = cv2.GaussianBlur(ink, (0, 0), size * rng.uniform(0.02, 0.035 + 0.03 * harshness))
        ink = ink * np.float32(1 / max(float(np.quantile(ink[::3, ::3], 0.985)), 0.3))
        ink = cv2.multiply(ink, 1 + self._field(ink, size * rng.uniform(0.3, 4)) * (0.2 * harshness))
        ink += self._field(ink, rng.uniform(1, 2.5)) * (rng.uniform(0.02, 0.15) * harshness**0.5)
        for _ in range(rng.choice([0, 0, 3, 25])):  # dust
            centre = rng.randrange(ink.shape[1]), rng.randrange(len(ink))
            cv2.circle(ink, centre, round(size * rng.uniform(0, 0.06)), rng.uniform(0.5, 1), -1)
        threshold = rng.uniform(
            *rng.choices([(0.15, 0.3), (0.25, 0.6), (0.55, 0.75)], [14, 68, 18])[0]
        )  # blotted to broken
        if rng.chance(0.14):  # a fax has half as many rows, and its file may not say so
            rows = ink[:: 3 if size > 19 and rng.chance(0.4) else 2]  # a thin bar may fall between two
            rows = rows if rng.chance(0.5) else _scaled(ink, 1, rng.uniform(0.48, 0.7))
            coarse = (rows > threshold).astype(np.float32)
            if rng.chance(0.35):
                return (255 - 255 * coarse).astype(np.uint8)
            ink = cv2.resize(coarse, ink.shape[::-1], interpolation=cv2.INTER_NEAREST)
        elif rng.chance(0.65):
            ink = (ink - threshold) * rng.choice([3, 6, 100]) + 0.5
        ink = ink.clip(0, 1)
        if rng.chance(0.6):
            ink = _scaled(ink, scale := rng.log_uniform(6.5, 14) / size, scale)
        pixels = (rng.uniform(215, 255) - rng.uniform(130, 215) * ink).clip(0, 255).astype(np.uint8)
        return jpeg(pixels, rng.randint(35, 90)) if rng.chance(0.3) else pixels

    def _photo(self, ink: Pixels, size: float) -> Pixels:
        rng = self.rng
        if rng.chance(0.3):
            ink = cv2.dilate(ink, np.ones((2, rng.randint(1, 3)), np.uint8))
        if rng.chance(0.5):  # worn type, or a tired print head
            wear = self._field(ink, rng.log_uniform(1.5, size), rng.choice([2, size, 999]))
            ink = ink * (0.85 + wear * rng.uniform(0.1, 0.3)).clip(0.15, 1)
        if rng.chance(0.2):  # the other side shows through
            ink = np.maximum(
                ink, cv2.blur(np.roll(ink[:, ::-1], rng.randrange(len(ink)), 0), (3, 3)) * rng.uniform(0.1, 0.3)
            )
        contrast = rng.uniform(0.25, 0.9)
        light = rng.uniform(140, 235) * (
            1 + self._field(ink, size * rng.uniform(2, 14)) * (rng.uniform(0, 0.2) * contrast)
        )
        pixels = light * (1 - contrast * ink)
        if rng.chance(0.15):  # a crease
            start, end = ((rng.randrange(ink.shape[1]), y) for y in (0, len(ink)))
            cv2.line(pixels, start, end, float(light.mean()) * rng.uniform(0.7, 1.1), rng.randint(1, 2))
        scale = min(rng.log_uniform(8, 26) / size, 1)
        pixels = degrade(_scaled(pixels, scale, scale), rng, 0.85 * size * scale, strength=0.9)
        return 255 - pixels if rng.chance(0.1) else pixels

    def _subtitle(self, ink: Pixels, size: float) -> Pixels:
        rng = self.rng
        ground = cv2.cvtColor(self.renderer.texture(*ink.shape), cv2.COLOR_RGB2GRAY)
        outline = cv2.dilate(ink, np.ones((rng.choice([3, 3, 5]),) * 2, np.uint8)) * rng.uniform(0.6, 1)
        pixels = ground * rng.uniform(0.5, 1) * (1 - outline)
        pixels += (rng.uniform(210, 255) - pixels) * ink
        return degrade(pixels, rng, 0.7 * size, strength=0.6)


def _scaled(image: Pixels, across: float, down: float) -> Pixels:
    size = max(round(image.shape[1] * across), 1), max(round(len(image) * down), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if max(across, down) <= 1 else cv2.INTER_LINEAR)
