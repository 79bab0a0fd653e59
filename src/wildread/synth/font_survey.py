"""Look at one font file: which characters does it really draw, and in what style?"""

import logging
import string
import unicodedata
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from PIL import ImageFont

from wildread.imaging.prepare import Pixels
from wildread.synth.faces import CAP_HEIGHT, OutlineFace, open_font, render
from wildread.synth.foreign import CAPITALS, LETTERS, SCRIPTS, SYMBOLS, TYPOGRAPHY
from wildread.text.alphabet import EUROPEAN_CHARACTERS

_CAPITALS, _SMALL, _DIGITS = "ABCEFGHKLMNOPRSTUVXZ", "bdefhkmnprtuy", "023456789"
_SURVEYED = EUROPEAN_CHARACTERS + TYPOGRAPHY + SYMBOLS + LETTERS + CAPITALS
_TWINS = {"CYRILLIC": ("АЕНРСТХ", "AEHPCTX"), "GREEK": ("ΑΕΗΝΡΤΧ", "AEHNPTX")}
_PROBE_SIZE = 40
_LEAST_X_HEIGHT = 13

SURVEY_VERSION = 4
"""Raise this when `survey` changes its answers, so that kept ones are dropped."""

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on every odd table


class Font(NamedTuple):
    path: str
    size: float
    """The point size at which its capitals are `CAP_HEIGHT` high, or more if a cursive's letters would be tiny."""
    family: str
    characters: str
    """What it draws of the alphabet, and of the foreign glyphs that Latin fonts have. Empty for a symbol font."""
    scripts: str
    """The names of the foreign scripts that it has."""
    capitals_only: bool
    ornate: bool
    """A script or blackletter, which nobody sets in capitals."""
    stroke: float
    """Stroke width over capital height."""
    sans: bool
    slanted: bool
    monospaced: bool

    @property
    def face(self) -> OutlineFace:
        return OutlineFace(self.path, self.size)


def survey(path: Path) -> Font | None:
    """Describe a font, or return None if it is broken, or has neither letters nor another script."""
    try:
        with TTFont(path, lazy=True, fontNumber=0) as tables:
            mapped = set(map(chr, tables.getBestCmap() or {}))
    except Exception:  # fontTools raises nearly anything on a damaged file
        return None
    try:
        return _describe(str(path), mapped)
    except OSError:  # FreeType can't draw it
        return None


def _describe(path: str, mapped: set[str]) -> Font | None:
    font = open_font(path, _PROBE_SIZE)
    family = (font.getname()[0] or Path(path).stem).split()[0][:5].lower().rstrip(string.digits)
    scripts = " ".join(name for name, letters in SCRIPTS.items() if mapped.issuperset(letters[:12]))
    inks = {c: render(font, c).ink for c in _SURVEYED if c in mapped}
    inks = {c: ink for c, ink in inks.items() if ink.size or c == " "}
    capitals, small = _misfit(inks, _CAPITALS), _misfit(inks, _SMALL)
    cursive = capitals < 0.45 and 0.17 <= small < 0.5 and _has_ascenders_and_tails(font)
    if not (capitals < 0.17 or (capitals < 0.4 and small < 0.17) or cursive) or len(inks["H"]) < 12:
        return Font(path, 34, family, "", scripts, False, False, 0.1, True, False, False) if scripts else None

    capitals_only = not cursive and (small > 0.27 or _likeness(inks, "bdehnr", "BDEHNR") > 0.7)
    unusable = set() if _misfit(inks, _DIGITS) < 0.2 else set(string.digits)
    if capitals_only and not (inks.keys() >= set(_SMALL) and _likeness(inks, _SMALL, _SMALL.upper()) > 0.7):
        unusable |= {c for c in inks if c.islower()}  # they aren't small capitals either
    unusable |= _impostors(inks)

    stem, cap_height = inks["H"] / 255, len(inks["H"])
    outline = np.abs(np.diff(inks["O"] / 255, axis=1, prepend=0, append=0)).sum(1)
    stroke = float(np.median((inks["O"] / 255).sum(1) / np.maximum(outline / 2, 1))) / cap_height
    rows = stem.sum(1)
    middles = [np.average(np.arange(stem.shape[1]), weights=part.sum(0) + 1e-6) for part in np.array_split(stem, 2)]
    scale = max(CAP_HEIGHT / cap_height, _LEAST_X_HEIGHT / len(inks["n"]) if cursive else 0)
    return Font(
        path=path,
        size=round(min(_PROBE_SIZE * scale, 64), 1),
        family=family,
        characters="".join(c for c in inks if c not in unusable),
        scripts=scripts,
        capitals_only=capitals_only,
        ornate=cursive or (not capitals_only and capitals > 0.14),
        stroke=round(stroke, 3),
        sans=bool(rows[-2:].max() < 1.2 * rows[cap_height // 4]),
        slanted=bool(middles[0] - middles[1] > 0.04 * cap_height),
        monospaced=font.getlength("I") == font.getlength("M"),
    )


def _impostors(inks: dict[str, Pixels]) -> set[str]:
    """Some fonts fill places with a bare letter for an accented one, with one stand-in, or with other shapes."""
    bare = {c: unicodedata.normalize("NFD", c)[0] for c in inks}
    found = {c for c in inks if bare[c] != c and (bare[c] not in inks or inks[c].shape == inks[bare[c]].shape)}
    uses = Counter(ink.tobytes() for ink in inks.values())
    found |= {c for c, ink in inks.items() if not c.isascii() and uses[ink.tobytes()] > 6}
    for script, (own, latin) in _TWINS.items():
        if not inks.keys() >= set(own + latin) or _likeness(inks, own, latin) < 0.6:
            found |= {c for c in inks if unicodedata.name(c).startswith(script)}
    return found


def _has_ascenders_and_tails(font: ImageFont.FreeTypeFont) -> bool:
    """A cursive's small letters look little like print, but rise and fall where print's do. Symbols don't."""
    tops, bottoms = ({c: font.getbbox(c, anchor="ls")[side] for c in string.ascii_lowercase} for side in (1, 3))
    x_height = -float(np.median([tops[c] for c in "acemnou"]))
    return all(-tops[c] > 1.25 * x_height for c in "bdhkl") and all(bottoms[c] > 0.2 * x_height for c in "gy")


def _shape(ink: Pixels) -> Pixels:
    """A glyph as a unit vector that forgets its size and most of its style."""
    small = cv2.resize(ink, (16, 16), interpolation=cv2.INTER_AREA).astype(np.float32)
    blurred = cv2.GaussianBlur(small, (0, 0), 1.2).ravel()
    centred = blurred - blurred.mean()
    return centred / (np.linalg.norm(centred) + 1e-6)


def _likeness(inks: dict[str, Pixels], these: str, those: str) -> float:
    return float(np.mean([_shape(inks[a]) @ _shape(inks[b]) for a, b in zip(these, those, strict=True)]))


@cache
def _models(characters: str) -> Pixels:
    """Pillow's built-in font in a few weights and slants: style × character × shape."""
    font = ImageFont.load_default(_PROBE_SIZE)
    assert isinstance(font, ImageFont.FreeTypeFont)

    def styled(character: str, weight: int, slant: float) -> Pixels:
        ink = cv2.dilate(np.pad(render(font, character).ink, 24), np.ones((weight, weight), np.uint8))
        ink = cv2.warpAffine(ink, np.array([[1, -slant, 16], [0, 1, 0]], float), ink.shape[::-1])
        x, y, width, height = cv2.boundingRect(ink)
        return _shape(ink[y : y + height, x : x + width])

    return np.array([[styled(c, w, s) for c in characters] for w in (1, 5) for s in (0, 0.2, 0.45)])


def _misfit(inks: dict[str, Pixels], characters: str) -> float:
    """The share of other characters that a glyph resembles more than its own: about 0.5 for symbols."""
    if not inks.keys() >= set(characters):
        return 1
    likeness = _models(characters) @ np.array([_shape(inks[c]) for c in characters]).T  # style, model, glyph
    rivals = (likeness > np.diagonal(likeness, axis1=1, axis2=2)[:, None]).mean(1)
    return float(rivals.mean(1).min())
