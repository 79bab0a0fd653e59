"""Sources of glyphs: outline fonts, and the dot-matrix and seven-segment displays that no font gives."""

from functools import lru_cache
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from PIL import ImageFont

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels

CAP_HEIGHT = 28
"""Every face draws its capitals this many pixels high."""


class MissingGlyph(Exception):
    """No font at hand can draw a sample's text, so another sample must be made."""


class Glyph(NamedTuple):
    ink: Pixels
    left: int
    top: int
    """The ink's offset from the pen, which stands on the baseline."""
    advance: float


class Face(Protocol):
    def glyph(self, character: str) -> Glyph: ...


def render(font: ImageFont.FreeTypeFont, character: str, smooth: bool = True) -> Glyph:
    mode = "L" if smooth else "1"
    mask, (left, top) = font.getmask2(character, mode, anchor="ls")
    ink = np.frombuffer(bytes(mask), np.uint8).reshape(mask.size[::-1])
    x, y, width, height = cv2.boundingRect(ink) if ink.size else (0, 0, 0, 0)
    return Glyph(ink[y : y + height, x : x + width].copy(), left + x, top + y, font.getlength(character, mode))


@lru_cache(8000)
def open_font(path: str, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(500_000)
def _cached_glyph(path: str, size: float, character: str, smooth: bool) -> Glyph:
    try:
        return render(open_font(path, size), character, smooth)
    except OSError:  # some fonts' hints overflow FreeType's raster at some sizes
        raise MissingGlyph from None


class OutlineFace(NamedTuple):
    path: str
    size: float

    def glyph(self, character: str) -> Glyph:
        return _cached_glyph(self.path, self.size, character, True)


class MarkedZeroFace:
    """A font whose zero has a dot or a slash, as on plates, labels and tills."""

    def __init__(self, face: Face, rng: Rng) -> None:
        self.face, self.slashed = face, rng.chance(0.6)

    def glyph(self, character: str) -> Glyph:
        glyph = self.face.glyph(character)
        if character != "0":
            return glyph
        ink = glyph.ink.copy()
        height, width = ink.shape
        x, y = width // 2, height // 2
        across, down = (width // 3, height // 4) if self.slashed else (0, height // 14)
        cv2.line(ink, (x + across, y - down), (x - across, y + down), 255, max(width // 8, 1), cv2.LINE_AA)
        return glyph._replace(ink=ink)


class DotFace:
    """A font on a coarse grid: square pixels as on a receipt, or round dots as on an LED sign."""

    def __init__(self, outline: OutlineFace, rng: Rng, pitch: int | None = None) -> None:
        self.pitch = pitch or rng.choice([2, 3, 3, 4, 4])
        self.path, self.size = outline.path, round(outline.size / self.pitch)
        self.dot = np.full((self.pitch, self.pitch), 255, np.uint8)
        if self.pitch == 4 and rng.chance(0.35):  # round drops that touch
            self.dot[::3, ::3] = rng.choice([0, 70])
        elif rng.chance(0.65):
            self.dot[-1] //= 4
            self.dot[:, -1] //= rng.choice([1, 4, 4])
            if self.pitch == 4 and rng.chance(0.6):  # or that stand well apart
                self.dot[-1] = self.dot[:, -1] = 0
                self.dot[:3:2, :3:2] //= rng.choice([2, 4])
                if rng.chance(0.25):
                    self.dot[2] = self.dot[:, 2] = 0
                    self.dot[:2, :2] = 255

    def glyph(self, character: str) -> Glyph:
        ink, left, top, advance = _cached_glyph(self.path, self.size, character, False)
        dots = (ink > 0)[:, None, :, None] * self.dot[None, :, None, :]
        shape = ink.shape[0] * self.pitch, ink.shape[1] * self.pitch
        return Glyph(dots.reshape(shape), left * self.pitch, top * self.pitch, advance * self.pitch)


def dot_rows(rng: Rng) -> Pixels:
    """A row or two of a large dot-matrix, from 0 to 1. It looks like a run of zeros, and is no text."""
    rows, columns, pitch = rng.choice([1, 1, 2]), rng.randint(3, 12), 24
    cell = cv2.circle(np.zeros((pitch, pitch), np.uint8), (pitch // 2,) * 2, rng.randint(7, 11), 255, -1, cv2.LINE_AA)
    lit = [[rng.chance(0.8) for _ in range(columns)] for _ in range(rows)]
    return np.pad(np.kron(lit, cell), rng.randint(0, 6)).astype(np.float32) / 255


# Segments a to g run clockwise from the top bar; g is the middle one. Ends are in cell units.
_SEGMENT_ENDS = {
    "a": (0, 0, 1, 0), "b": (1, 0, 1, 0.5), "c": (1, 0.5, 1, 1), "d": (0, 1, 1, 1),
    "e": (0, 0.5, 0, 1), "f": (0, 0, 0, 0.5), "g": (0, 0.5, 1, 0.5),
}  # fmt: skip
_LIT_SEGMENTS = {
    "0": "abcdef", "1": "bc", "2": "abdeg", "3": "abcdg", "4": "bcfg", "5": "acdfg", "6": "acdefg",
    "7": "abc", "8": "abcdefg", "9": "abcdfg", "-": "g", " ": "",
}  # fmt: skip
_DOT_HEIGHTS = {".": (1.0,), ":": (0.3, 0.7)}


class SegmentFace:
    """A seven-segment display, which may show its unlit segments faintly."""

    def __init__(self, rng: Rng) -> None:
        self.width, self.stroke = rng.randint(10, 19), rng.uniform(1.9, 4.6)
        self.joint, self.spacing = rng.uniform(0.1, 1.1), rng.log_uniform(1.8, 7)
        self.ghost = rng.randint(10, 45) if rng.chance(0.25) else 0
        self.tucked = rng.chance(0.75)
        """Whether a decimal point is small, and lies in the usual gap between two digits."""
        self.point, self.drop = min(rng.randint(2, 4), round(self.stroke) + 1), rng.randint(1, 3)
        self.lit = _LIT_SEGMENTS | ({"7": "abcf"} if rng.chance(0.3) else {})

    def glyph(self, character: str) -> Glyph:
        half = self.stroke / 2
        if character == "." and self.tucked:
            side = self.point
            return Glyph(
                np.full((side, side), 255, np.uint8),
                round((1 - self.spacing - side) / 2),
                self.drop - side,
                max(side + 2 - self.drop - self.spacing, 0),
            )
        if character in _DOT_HEIGHTS:
            ink = np.zeros((CAP_HEIGHT + 1, round(self.stroke)), np.uint8)
            for height in _DOT_HEIGHTS[character]:
                top = round(height * (len(ink) - self.stroke))
                ink[top : top + round(self.stroke)] = 255
            return Glyph(ink, -1, -CAP_HEIGHT, self.stroke + self.spacing / 2)
        ink = np.zeros((CAP_HEIGHT + 1, self.width + 1), np.uint8)
        cell = np.array([self.width, CAP_HEIGHT]) - self.stroke
        for name, ends in _SEGMENT_ENDS.items():
            if shade := 255 if name in self.lit[character] else self.ghost:
                start, end = np.reshape(ends, (2, 2)) * cell + half
                along = np.sign(end - start)
                start, end = start + along * self.joint, end - along * self.joint
                one, other = (along + along[::-1]) * half, (along - along[::-1]) * half
                hexagon = np.array([start, start + one, end - other, end, end - one, start + other])
                cv2.fillConvexPoly(ink, (hexagon * 16).astype(np.int32), shade, cv2.LINE_AA, 4)
        return Glyph(ink, 0, -CAP_HEIGHT, self.width + self.spacing)
