"""Set text flat, as a mask of ink, with whatever stands around it on a sign."""

from dataclasses import dataclass

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.synth.faces import CAP_HEIGHT, Face, Glyph

MARGIN = 56
Placed = tuple[Pixels, int, int]  # ink, left, top


@dataclass
class Lettering:
    ink: Pixels
    corners: Pixels
    """The corners of the labelled glyphs' boxes, as (x, y). A crop holds them all."""
    pitch: float
    """The mean width of a character."""
    box: tuple[int, int, int, int]
    """The left, top, right and bottom of `corners`."""
    text_box: tuple[int, int, int, int]
    """The labelled glyphs' own. On a plate, `box` is larger."""
    panel: tuple[float, float, float, float] | None = None
    """The board that the text is on, if its edges are near."""


def stamp(canvas: Pixels, glyphs: list[Placed], dx: float, dy: float) -> None:
    """What falls off the canvas is cut."""
    for ink, left, top in glyphs:
        x, y = int(left + dx), int(top + dy)
        if not -ink.shape[1] < x < canvas.shape[1]:
            continue
        window = canvas[max(y, 0) : max(y + ink.shape[0], 0), max(x, 0) : max(x + ink.shape[1], 0)]
        if window.size:
            part = ink[max(-y, 0) :, max(-x, 0) :][: window.shape[0], : window.shape[1]]
            np.maximum(window, part, out=window)


def scaled(glyph: Glyph, scale: float) -> Glyph:
    ink, left, top, advance = glyph
    if ink.size:
        size = max(1, round(ink.shape[1] * scale)), max(1, round(ink.shape[0] * scale))
        ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return Glyph(ink, round(left * scale), round(top * scale), advance * scale)


def set_row(
    face: Face, text: str, tracking: float = 0, space: float = 11, scale: float = 1, initial: float = 1
) -> list[Placed]:
    """Glyphs along a baseline at y = 0. `initial` enlarges the first one."""
    placed, pen = [], 0.0
    for position, character in enumerate(text):
        if character == " ":
            pen += (space + 1.5 * max(tracking, 0)) * scale
            continue
        glyph, size = face.glyph(character), scale * (initial if position == 0 else 1)
        ink, left, top, advance = glyph if size == 1 else scaled(glyph, size)
        if ink.size:
            placed.append((ink, round(pen + left), top))
        pen += advance + tracking * scale
    return placed


def set_dancing(glyphs: list[Placed], rng: Rng) -> list[Placed]:
    """Each glyph at its own height, size and angle."""
    placed, wildness = [], rng.random()
    for ink, left, top in glyphs:
        padded = cv2.copyMakeBorder(ink, 8, 8, 8, 8, cv2.BORDER_CONSTANT)
        angle, size = rng.uniform(-16, 16) * wildness, 1 + rng.uniform(-0.15, 0.15) * wildness
        matrix = cv2.getRotationMatrix2D((padded.shape[1] / 2, padded.shape[0] / 2), angle, size)
        turned = cv2.warpAffine(padded, matrix, padded.shape[::-1])
        x, y, width, height = cv2.boundingRect(turned)
        placed.append((turned[y : y + height, x : x + width], left + x - 8, top + y - 8 + rng.randint(-3, 3)))
    return placed


def set_column(face: Face, text: str, leading: int) -> list[Placed]:
    inks = [face.glyph(character).ink for character in text]
    return [(ink, -ink.shape[1] // 2, row * (CAP_HEIGHT + leading)) for row, ink in enumerate(inks)]


def set_two_rows(upper: list[Placed], lower: list[Placed], rng: Rng) -> list[Placed]:
    dx = (extent(upper)[2] - extent(lower)[2]) // 2 * rng.chance(0.8)
    dy = extent(upper)[3] - extent(lower)[1] + rng.randint(3, 14)
    return upper + [(ink, left + dx, top + dy) for ink, left, top in lower]


def extent(glyphs: list[Placed]) -> tuple[int, int, int, int]:
    boxes = [(x, y, x + ink.shape[1], y + ink.shape[0]) for ink, x, y in glyphs] or [(0, 0, 1, 1)]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def compose(glyphs: list[Placed], columns: int) -> Lettering:
    """Put the labelled glyphs on a canvas with room around them."""
    left, top, right, bottom = extent(glyphs)
    boxes = np.array([(x, y, x + ink.shape[1], y + ink.shape[0]) for ink, x, y in glyphs], np.float32)
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2) + np.array([MARGIN - left, MARGIN - top], np.float32)
    canvas = np.zeros((bottom - top + 2 * MARGIN, right - left + 2 * MARGIN), np.uint8)
    box = MARGIN, MARGIN, MARGIN + right - left, MARGIN + bottom - top
    lettering = Lettering(canvas, corners, (right - left) / columns, box, box)
    stamp(lettering.ink, glyphs, MARGIN - left, MARGIN - top)
    return lettering


def add_row(lettering: Lettering, glyphs: list[Placed], above: bool, gap: float, shift: float = 0) -> None:
    """An unlabelled row above or below the text, centred but for `shift`."""
    left, top, right, bottom = lettering.box
    other = extent(glyphs)
    dy = top - gap - other[3] if above else bottom + gap - other[1]
    stamp(lettering.ink, glyphs, (left + right - other[0] - other[2]) / 2 + shift, dy)


def add_beside(lettering: Lettering, glyphs: list[Placed], before: bool, gap: float) -> None:
    left, _, right, bottom = lettering.box
    other = extent(glyphs)
    stamp(lettering.ink, glyphs, left - gap - other[2] if before else right + gap - other[0], bottom)


def add_rules(lettering: Lettering, rng: Rng) -> None:
    """Underlines, frames and the edges of a sign."""
    left, top, right, bottom = lettering.box
    sides = rng.choice(["t", "b", "b", "tb", "tb", "tblr", "tblr", "l", "r"])
    gap, stroke = rng.randint(2, 9), rng.choice([1, 2, 2, 3, 4, 7, 30])
    shade, ink = rng.choice([255, rng.randint(60, 255)]), lettering.ink
    if "t" in sides:
        ink[top - gap - stroke : top - gap] = shade
    if "b" in sides:
        ink[bottom + gap : bottom + gap + stroke] = shade
    if "l" in sides:
        ink[:, left - gap - 2 - stroke : left - gap - 2] = shade
    if "r" in sides:
        ink[:, right + gap + 2 : right + gap + 2 + stroke] = shade


def add_panel(lettering: Lettering, rng: Rng) -> None:
    gaps = [
        rng.log_uniform(*near) if rng.chance(often) else 70 for near, often in (((3, 20), 0.25), ((2, 14), 0.8)) * 2
    ]
    left, top, right, bottom = lettering.box
    lettering.panel = left - gaps[0], top - gaps[1], right + gaps[2], bottom + gaps[3]
