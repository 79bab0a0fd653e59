"""All that a number plate has besides its registration."""

import itertools

import cv2
import numpy as np

from wildread.data.dice import Dice
from wildread.imaging.prepare import Pixels
from wildread.synth.lettering import Lettering, Placed, add_row, extent


def dress_as_plate(lettering: Lettering, glyphs: list[Placed], small_print: list[list[Placed]], dice: Dice) -> None:
    """Also widens the lettering's box to the plate's, as a rule."""
    left, top, right, bottom = lettering.box
    ink, tall = lettering.ink, dice.chance(0.55)
    if bottom - top < 40:
        _fill_gaps(lettering, glyphs, dice)
    above, below = (dice.randint(11, 22), dice.randint(9, 20)) if tall else (dice.randint(3, 7),) * 2
    before = after = dice.randint(4, 12)
    if tall:
        for is_above, row in zip((True, False), small_print, strict=True):
            if dice.chance(0.9):
                add_row(lettering, row, is_above, dice.uniform(2, 4))
        if dice.chance(0.2):  # a picture beside the registration
            before = dice.randint(26, 44)
            _blot(ink[top:bottom, left - before + 4 : left - 4], dice)
        if dice.chance(0.4):  # or faintly behind it
            _blot(ink[top - above : bottom + below, left - before : right + after], dice, most=85)
        _add_fixings(ink, (left - before, top - above, right + after, bottom + below), dice)
    elif dice.chance(0.6):
        before = dice.randint(17, 24)
        _add_country(ink[top - above : bottom + below, left - before : left - 5], dice)

    left, top, right, bottom = left - before, top - above, right + after, bottom + below
    inside = ink[top:bottom, left:right].copy()
    ink[:] = dice.randint(0, 255)
    ink[top:bottom, left:right] = inside
    cv2.rectangle(ink, (left, top), (right, bottom), dice.randint(120, 255), dice.randint(1, 3))
    if tall and dice.chance(0.25):  # a dealer's frame, with a name cut out of it
        name = lettering.ink[bottom - 7 : bottom + 4, left:right]
        name[:] = 255
        cv2.putText(name, "".join(dice.choices("AEHLMNORST ", k=14)), (20, 8), cv2.FONT_HERSHEY_SIMPLEX, 0.3, 0)
    if dice.chance(0.85):
        inset = dice.randint(0, 3)
        left, top, right, bottom = left + inset, top + inset, right - inset, bottom - inset
        lettering.box = left, top, right, bottom
        lettering.corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def _fill_gaps(lettering: Lettering, glyphs: list[Placed], dice: Dice) -> None:
    """Seals and emblems, between the groups."""
    left, top, _, bottom = lettering.box
    middle, spans = (top + bottom) // 2, [(x - extent(glyphs)[0] + left, ink.shape[1]) for ink, x, _ in glyphs]
    for (x, width), (following, _) in itertools.pairwise(spans):
        if following - x - width <= 18 or dice.chance(0.35):
            continue
        if dice.chance(0.55):
            inset = dice.randint(0, 8)
            _blot(lettering.ink[top + inset : bottom - inset, x + width + 3 : following - 3], dice)
            continue
        for y in dice.choice([[middle], [middle - 8, middle + 8]]):
            centre, shade = ((x + width + following) // 2, y), dice.randint(50, 130)
            cv2.circle(lettering.ink, centre, dice.randint(6, 7), shade, dice.choice([-1, 2]), cv2.LINE_AA)


def _blot(window: Pixels, dice: Dice, most: int = 230) -> None:
    """A ragged shape about the middle of `window`, as of a crest or a map."""
    if not window.size:
        return
    height, width = window.shape
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    field = cv2.resize(dice.noise(dice.randint(3, 9), dice.randint(3, 9))[..., 0], (width, height))
    shape = (3 * (0.75 - x * x - y * y) + 1.2 * field).clip(0, 1)
    np.maximum(window, (shape * dice.randint(most // 3, most)).astype(np.uint8), out=window)


def _add_fixings(ink: Pixels, plate: tuple[int, int, int, int], dice: Dice) -> None:
    """Bolts, and stickers with a month or a year."""
    left, top, right, bottom = plate
    for x in (left + (right - left) // 5, right - (right - left) // 5):
        for y in (top + 5, bottom - 5)[: dice.randint(1, 2)]:
            cv2.circle(ink, (x, y), dice.choice([2, 2, 3]), dice.randint(80, 255), -1, cv2.LINE_AA)
    for x in (left + 3, right - 23):
        if dice.chance(0.45):
            sticker, shade = ink[top + 1 : top + 10, x : x + 20], dice.randint(40, 220)
            sticker[:] = shade
            cv2.putText(sticker, str(dice.randint(1, 30)), (3, 7), cv2.FONT_HERSHEY_SIMPLEX, 0.28, 255 * (shade < 130))


def _add_country(band: Pixels, dice: Dice) -> None:
    band[:], middle = dice.randint(130, 230), band.shape[1] // 2
    cv2.circle(band, (middle, 11), 4, 70, 1, cv2.LINE_AA)
    cv2.putText(band, dice.choice("DFEPIBNS"), (middle - 4, len(band) - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.35, 0)
