"""Set rows of text as a page of ink, and keep each word's box."""

import re
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import Box
from wildread.synth import foreign
from wildread.synth.faces import CAP_HEIGHT, DotFace, Face, MissingGlyph, OutlineFace
from wildread.synth.font_survey import Font
from wildread.synth.fonts import FontPool, has_glyphs
from wildread.synth.lettering import Placed, extent, scaled, stamp
from wildread.synth.page_text import GAP, LEADER, SMUDGE
from wildread.text.alphabet import UNKNOWN

_TOKENS = re.compile(f"[{GAP}{LEADER} ]|[^{GAP}{LEADER} ]+")
_KERNED = re.compile(r"[TVWYPF][aeoruy.,A]|[ALK][TVWYvy]|[rvwy][.,]|f[a-z]")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_RULE = re.compile(r"[-_.=·]{5,}")


class TypesetWord(NamedTuple):
    text: str
    box: Box
    """Of its ink, but never lower than a capital."""
    starts_line: bool
    """Whether it starts its row, or follows a gap that is too wide for a space."""


class Page(NamedTuple):
    pixels: Pixels
    """One channel."""
    rows: list[list[TypesetWord]]
    cap_height: float


class Typesetter:
    """One page's fonts and habits."""

    def __init__(self, font_pool: FontPool, rng: Rng, style: str, sample: str, cap_height: float, dotted: bool) -> None:
        self.font_pool, self.rng, self.cap_height, self.dotted = font_pool, rng, cap_height, dotted
        self._faces: dict[Font, Face] = {}
        self._fallbacks: list[Font] = []
        self.font = self._pick(sample, style)
        self.emphasis = [font_pool.sibling(self.font, rng), self._pick("a", "code")] if rng.chance(0.5) else []
        self.space = max(self._face(self.font).glyph(" ").advance, 0.3 * cap_height)
        self.tracking = 0 if rng.chance(0.6) else cap_height * rng.uniform(-0.04, 0.12)
        if rng.chance(0.05):  # letter-spaced, as a heading may be
            self.tracking = cap_height * rng.uniform(0.2, 0.8)
        self.kerning = cap_height * rng.uniform(0, 0.13) * (not self.font.monospaced)
        self.ligatures = not (self.font.monospaced or self.tracking) and has_glyphs(self.font, "ﬁﬂ") and rng.chance(0.6)
        self.raised = rng.uniform(0.55, 0.85) * rng.chance(0.6)
        """The size of plain digits that stand in for raised ones, as a word processor's do, or 0."""
        self.flush_right = rng.chance(0.5)
        """Whether a table's short cells end together."""
        self.wobble = 0.0
        """How unevenly the keys strike."""

    def _pick(self, text: str, style: str) -> Font:
        if picked := self.font_pool.pick(text, self.rng, style):
            return picked[0]
        raise MissingGlyph

    def _face(self, font: Font) -> Face:
        if font not in self._faces:
            face = OutlineFace(font.path, round(font.size * self.cap_height / CAP_HEIGHT))
            self._faces[font] = DotFace(face, self.rng) if self.dotted else face
        return self._faces[font]

    def _font_for(self, character: str, font: Font) -> Font:
        """As a browser does, take a glyph that the font lacks from another."""
        for candidate in (font, *self._fallbacks):
            if has_glyphs(candidate, character) or foreign.SCRIPT_OF.get(character, "?") in candidate.scripts:
                return candidate
        if script := foreign.SCRIPT_OF.get(character):
            if script not in self.font_pool.by_script:
                raise MissingGlyph
            self._fallbacks.append(self.rng.choice(self.font_pool.by_script[script]))
        else:
            self._fallbacks.append(self._pick(character, "page"))
        return self._fallbacks[-1]

    def _word(self, text: str, font: Font, pen: float) -> tuple[list[Placed], float]:
        rng, placed = self.rng, []
        if self.ligatures and font is self.font:
            text = text.replace("fi", "ﬁ").replace("fl", "ﬂ")
        kerned = {match.start() for match in _KERNED.finditer(text)} if not font.monospaced else set()
        whole = self._face(font) if has_glyphs(font, text) else None
        for position, character in enumerate(text):
            if self.raised and character in _RAISED:
                ink, left, top, advance = scaled(self._face(font).glyph(str(_RAISED.index(character))), self.raised)
                top -= round(self.cap_height * (0.95 - 0.55 * self.raised))
            else:
                ink, left, top, advance = (whole or self._face(self._font_for(character, font))).glyph(character)
            if not ink.size:
                raise MissingGlyph
            if self.wobble:
                ink = cv2.convertScaleAbs(ink, alpha=1 - 0.5 * self.wobble * rng.random() ** 2)
                top += round(rng.gauss(0, 0.04 * self.wobble * self.cap_height))
            placed.append((ink, round(pen + left), top))
            pen += advance + self.tracking - self.kerning * (position in kerned)
        return placed, pen

    def _leader(self, pen: float, end: float) -> list[Placed]:
        character = self.rng.choice("....__-")
        ink, left, top, advance = self._face(self._font_for(character, self.font)).glyph(character)
        step = max(advance, 2) * (self.rng.choice([1, 1, 1.5, 2]) if character == "." else 1)
        return [(ink, round(x + left), top) for x in np.arange(pen, end - step / 2, step).tolist()]

    def _row(self, text: str, stops: list[float]) -> tuple[list[Placed], list[TypesetWord]]:
        """Along a baseline at y = 0. Each cell starts at its stop, if there is room."""
        rng, size, font = self.rng, self.cap_height, self.font
        space = self.space * (1 if font.monospaced or rng.chance(0.7) else rng.uniform(0.85, 2)) + 1.5 * max(
            self.tracking, 0
        )
        glyphs: list[Placed] = []
        words: list[TypesetWord] = []
        pen, cell, starts_line = 0.0, 0, True
        for token in _TOKENS.findall(_RULE.sub(LEADER, text)):
            if token == " ":
                pen += space
            elif token in (GAP, LEADER):
                end = max(stops[min(cell, len(stops) - 1)], pen + size * (2.4 if token == GAP else 5))
                glyphs += self._leader(pen, end) if token == LEADER else []
                pen, cell, starts_line = end, cell + 1, True
            else:
                if self.emphasis and rng.chance(0.08 if font is self.font else 0.5):
                    font = rng.choice(self.emphasis) if font is self.font else self.font
                shown = token.lstrip(SMUDGE)
                shown = shown.upper() if font.capitals_only else shown
                if self.flush_right and cell and starts_line and text.count(GAP) > 1:
                    pen += max(2.5 * size - self._word(shown, font, 0)[1], 0)
                placed, pen = self._word(shown, font, pen)
                left, top, right, bottom = extent(placed)
                if token[0] == SMUDGE:
                    placed, shown = [_smudged(placed, size, rng)], UNKNOWN
                glyphs += placed
                words.append(
                    TypesetWord(foreign.label(shown), (left, min(top, -size), right, max(bottom, 0)), starts_line)
                )
                starts_line = False
        return glyphs, words

    def page(self, texts: list[str], leading: float) -> Page:
        """Ink from 0 to 255. `leading` is the distance between baselines, in capital heights."""
        rng, size = self.rng, self.cap_height
        stops = np.cumsum([size * rng.uniform(8, 18), *(size * rng.uniform(4, 9) for _ in range(4))]).tolist()
        stops[0] *= rng.choice([1, 1, 1, 2])
        rows = [self._row(text, stops) for text in texts]
        margin, pitch = round(2 * size), round(leading * size)
        width = max(extent(glyphs)[2] for glyphs, _ in rows) + 2 * margin
        ink, set_rows = np.zeros((pitch * (len(rows) - 1) + round(size) + 2 * margin, width), np.uint8), []
        for number, (glyphs, words) in enumerate(rows):
            x, y = margin, margin + round(size) + number * pitch
            stamp(ink, glyphs, x, y)
            if words:
                set_rows.append(
                    [w._replace(box=(w.box[0] + x, w.box[1] + y, w.box[2] + x, w.box[3] + y)) for w in words]
                )
                _decorate(ink, set_rows[-1], y, size, leading, rng)
        if not set_rows:
            raise MissingGlyph
        return Page(ink, set_rows, size)


def _smudged(glyphs: list[Placed], size: float, rng: Rng) -> Placed:
    """A word blurred, scribbled over or blacked out, past reading."""
    (left, top, right, bottom), pad = extent(glyphs), round(0.15 * size) + 1
    ink: Pixels = np.zeros((bottom - top + 2 * pad, right - left + 2 * pad), np.uint8)
    (height, width), kind = ink.shape, rng.random()
    stamp(ink, glyphs, pad - left, pad - top)
    if kind < 0.55:
        ink = cv2.convertScaleAbs(
            cv2.GaussianBlur(ink, (0, 0), size * rng.uniform(0.24, 0.5)), alpha=rng.uniform(1, 2.5)
        )
    elif kind < 0.7:
        ink[pad // 2 : -pad // 2, pad // 2 : -pad // 2] = 255
    elif kind < 0.85:
        cv2.ellipse(ink, (width // 2, height // 2), (width // 2, height // 2), 0, 0, 360, 255, -1)
        ink = cv2.GaussianBlur(ink, (0, 0), size * rng.uniform(0.05, 0.2))
    else:
        points = np.array([(rng.randrange(width), rng.randrange(height)) for _ in range(8 + 8 * width // height)])
        cv2.polylines(ink, [points], False, 255, max(round(size / 7), 1), cv2.LINE_AA)
    return ink, left - pad, top - pad


def _decorate(ink: Pixels, row: list[TypesetWord], baseline: int, size: float, leading: float, rng: Rng) -> None:
    """Underlines, highlights, paler words, and a table's rules."""
    first = rng.randrange(len(row))
    span = row[first : first + rng.choice([1, 2, 3, 99])]
    left, right, stroke = round(span[0].box[0]), round(span[-1].box[2]), max(round(size * rng.uniform(0.04, 0.12)), 1)
    body = ink[round(baseline - 1.25 * size) : round(baseline + 0.35 * size), left - stroke - 1 : right + stroke + 1]
    kind = rng.random()
    if kind < 0.11:
        y, reach = baseline + max(round(size * rng.uniform(0, 0.3)), 1), rng.choice([0, 0, 0, round(1.5 * size)])
        ink[y : y + stroke, max(left - reach, 0) : right + reach] = rng.choice([255, rng.randint(90, 255)])
    elif kind < 0.17:
        np.maximum(body, rng.randint(10, 70), out=body)
    elif kind < 0.26:
        body[:] = body * rng.uniform(0.4, 0.8)
    elif kind < 0.27:
        body[:] = 255 - body
    if leading > 2 and rng.chance(0.35):
        y, shade = baseline + round(size * rng.uniform(0.35, leading - 1.3)), rng.randint(60, 255)
        ink[y : y + stroke] = shade
        for word in row:
            if word.starts_line and rng.chance(0.7):
                x = round(word.box[0] - size * rng.uniform(0.35, 1.1))
                ink[max(y - round(leading * size), 0) : y, x - stroke : x] = shade
