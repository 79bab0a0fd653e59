"""All that a number plate has besides its registration."""

import itertools

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.synth.lettering import Lettering, Placed, add_row, extent


def dress_as_plate(lettering: Lettering, glyphs: list[Placed], small_print: list[list[Placed]], rng: Rng) -> None:
    """Also widens the lettering's box to the plate's, as a rule."""
    left, top, right, bottom = lettering.box
    ink, tall = lettering.ink, rng.chance(0.55)
    if bottom - top < 40:
        _fill_gaps(lettering, glyphs, rng)
    above, below = (rng.randint(11, 22), rng.randint(9, 20)) if tall else (rng.randint(3, 7),) * 2
    before = after = rng.randint(4, 12)
    if tall:
        for is_above, row in zip((True, False), small_print, strict=True):
            if rng.chance(0.9):
                add_row(lettering, row, is_above, rng.uniform(2, 4))
        if rng.chance(0.2):  # a picture beside the registration
            before = rng.randint(26, 44)
            _blot(ink[top:bottom, left - before + 4 : left - 4], rng)
        if rng.chance(0.4):  # or faintly behind it
            _blot(ink[top - above : bottom + below, left - before : right + after], rng, most=85)
        _add_fixings(ink, (left - before, top - above, right + after, bottom + below), rng)
    elif rng.chance(0.6):
        before = rng.randint(17, 24)
        _add_country(ink[top - above : bottom + below, left - before : left - 5], rng)

    left, top, right, bottom = left - before, top - above, right + after, bottom + below
    inside = ink[top:bottom, left:right].copy()
    ink[:] = rng.randint(0, 255)
    ink[top:bottom, left:right] = inside
    cv2.rectangle(ink, (left, top), (right, bottom), rng.randint(120, 255), rng.randint(1, 3))
    if tall and rng.chance(0.25):  # a dealer's frame, with a name cut out of it
        name = lettering.ink[bottom - 7 : bottom + 4, left:right]
        name[:] = 255
        cv2.putText(name, "".join(rng.choices("AEHLMNORST ", k=14)), (20, 8), cv2.FONT_HERSHEY_SIMPLEX, 0.3, 0)
    if rng.chance(0.85):
        inset = rng.randint(0, 3)
        left, top, right, bottom = left + inset, top + inset, right - inset, bottom - inset
        lettering.box = left, top, right, bottom
        lettering.corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def _fill_gaps(lettering: Lettering, glyphs: list[Placed], rng: Rng) -> None:
    """Seals and emblems, between the groups."""
    left, top, _, bottom = lettering.box
    middle, spans = (top + bottom) // 2, [(x - extent(glyphs)[0] + left, ink.shape[1]) for ink, x, _ in glyphs]
    for (x, width), (following, _) in itertools.pairwise(spans):
        if following - x - width <= 18 or rng.chance(0.35):
            continue
        if rng.chance(0.55):
            inset = rng.randint(0, 8)
            _blot(lettering.ink[top + inset : bottom - inset, x + width + 3 : following - 3], rng)
            continue
        for y in rng.choice([[middle], [middle - 8, middle + 8]]):
            centre, shade = ((x + width + following) // 2, y), rng.randint(50, 130)
            cv2.circle(lettering.ink, centre, rng.randint(6, 7), shade, rng.choice([-1, 2]), cv2.LINE_AA)


def _blot(window: Pixels, rng: Rng, most: int = 230) -> None:
    """A ragged shape about the middle of `window`, as of a crest or a map."""
    if not window.size:
        return
    height, width = window.shape
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    field = cv2.resize(rng.noise(rng.randint(3, 9), rng.randint(3, 9))[..., 0], (width, height))
    shape = (3 * (0.75 - x * x - y * y) + 1.2 * field).clip(0, 1)
    np.maximum(window, (shape * rng.randint(most // 3, most)).astype(np.uint8), out=window)


def _add_fixings(ink: Pixels, plate: tuple[int, int, int, int], rng: Rng) -> None:
    """Bolts, and stickers with a month or a year."""
    left, top, right, bottom = plate
    for x in (left + (right - left) // 5, right - (right - left) // 5):
        for y in (top + 5, bottom - 5)[: rng.randint(1, 2)]:
            cv2.circle(ink, (x, y), rng.choice([2, 2, 3]), rng.randint(80, 255), -1, cv2.LINE_AA)
    for x in (left + 3, right - 23):
        if rng.chance(0.45):
            sticker, shade = ink[top + 1 : top + 10, x : x + 20], rng.randint(40, 220)
            sticker[:] = shade
            cv2.putText(sticker, str(rng.randint(1, 30)), (3, 7), cv2.FONT_HERSHEY_SIMPLEX, 0.28, 255 * (shade < 130))


def _add_country(band: Pixels, rng: Rng) -> None:
    band[:], middle = rng.randint(130, 230), band.shape[1] // 2
    cv2.circle(band, (middle, 11), 4, 70, 1, cv2.LINE_AA)
    cv2.putText(band, rng.choice("DFEPIBNS"), (middle - 4, len(band) - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.35, 0)
