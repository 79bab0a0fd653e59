"""Drawn windows for the detector: signs, dense print, screens, forms, number plates, displays and lone characters."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.data.text_lines import lines_of
from wildread.data.windows import Window, cut_window, degraded
from wildread.detection.kernels import TextInstance
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import Points, TextRegion
from wildread.synth import lettering as setting
from wildread.synth.camera import Shot
from wildread.synth.faces import CAP_HEIGHT, DotFace, Face, MissingGlyph, SegmentFace
from wildread.synth.fonts import FontPool
from wildread.synth.lettering import Lettering, Placed
from wildread.synth.pages import PageGenerator
from wildread.synth.plates import dress_as_plate
from wildread.synth.renderer import Renderer
from wildread.synth.text_sampler import TextSampler
from wildread.synth.typesetting import TypesetWord

Row = list[tuple[str, list[Placed]]]
"""Words, each with its glyphs along a baseline at y = 0."""

_MARGIN = 0.1
"""How far an outline stands off the ink, in heights, as people draw them."""


@dataclass
class Sheet:
    """Flat ink, and the left, top, right and bottom of each word in it."""

    lettering: Lettering
    words: list[tuple[str, tuple[int, int, int, int]]]
    upright: bool = True
    """False for a column of letters."""


class SceneGenerator:
    def __init__(self, font_pool: FontPool, seed: int | str, side: int, texts: Path | None = None) -> None:
        self.font_pool, self.rng, self.side = font_pool, Rng(seed), side
        self.sampler, self.renderer = TextSampler(self.rng, european=True), Renderer(self.rng)
        self.pages = PageGenerator(font_pool, f"{seed} pages", texts)
        self._pages = self.rng.mixed(self._page_windows(), 200)

    def draw(self, backgrounds: Sequence[Pixels] = ()) -> Window:
        """`backgrounds` are text-free windows of real photos."""
        kinds = [self._sign, self._page, self._plate, self._display, self._dots, self._lone, self._column]
        kind = self.rng.choices(kinds, [20, 53, 8, 5, 5, 5, 4])[0]
        ground = self.rng.choice(backgrounds) if backgrounds else self.renderer.blank(self.side, self.side)
        for _ in range(100):
            with suppress(MissingGlyph):
                return kind(ground.astype(np.float32))
        raise MissingGlyph

    def _row(self, face: Face, text: str, space: float, tracking: float = 0, scale: float = 1) -> Row:
        row, pen = [], 0.0
        for word in text.split(" "):
            if glyphs := setting.set_row(face, word, tracking, scale=scale):
                row.append((word, [(ink, left + round(pen), top) for ink, left, top in glyphs]))
            pen += (sum(face.glyph(c).advance + tracking for c in word) + space + max(tracking, 0)) * scale
        return row

    def _face(self, style: str) -> tuple[Face, float, Callable[[str], str]]:
        """A face, the width of its space, and a function that gives a text as the face shows it."""
        font = (self.font_pool.pick("Aa0", self.rng, style) or (self.font_pool.latin[0], ""))[0]

        def shown(text: str) -> str:
            return "".join(c for c in (text.upper() if font.capitals_only else text) if c in font.characters)

        face = DotFace(font.face, self.rng) if self.rng.chance(0.06) else font.face
        return face, max(font.face.glyph("0" if font.monospaced else " ").advance, 9), shown

    def _sheet(self, rows: list[Row], gap: Callable[[], float], centred: bool) -> Sheet:
        words, bottom = [], 0
        for row in filter(None, rows):
            left, top, right, low = setting.extent([glyph for _, glyphs in row for glyph in glyphs])
            dx, dy = -(left + right) // 2 * centred, bottom - top
            words += [(text, [(ink, x + dx, y + dy) for ink, x, y in glyphs]) for text, glyphs in row]
            bottom = round(dy + low + gap())
        return self._composed(words or self._row(SegmentFace(self.rng), "8", 0))

    @staticmethod
    def _composed(words: Row) -> Sheet:
        glyphs = [glyph for _, placed in words for glyph in placed]
        shift = setting.MARGIN - np.tile(setting.extent(glyphs)[:2], 2)
        return Sheet(setting.compose(glyphs, 1), [(t, tuple(setting.extent(placed) + shift)) for t, placed in words])

    def _sign(self, ground: Pixels) -> Window:
        rng, rows = self.rng, []
        face, space, shown = self._face("sign")
        for _ in range(rng.choice([1, 1, 2, 2, 3, 4])):
            text = self.sampler.phrase(16) if rng.chance(0.6) else self.sampler.token()
            tracking = rng.uniform(3, 16) if rng.chance(0.15) else rng.uniform(-1, 2)
            rows.append(
                self._row(face, shown(text), space * rng.uniform(1, 1.7), tracking, rng.choice([1, 1, 0.6, 1.4]))
            )
        sheet = self._sheet(rows, lambda: rng.uniform(4, 24), centred=True)
        if rng.chance(0.2):
            setting.add_rules(sheet.lettering, rng)
        return self._shoot(sheet, ground, rng.log_uniform(10, 52), self.renderer.sign, tilt=1, bent=rng.chance(0.2))

    def _page_windows(self) -> Iterator[Window]:
        rng = self.rng
        while True:
            page = self.pages.page(rng.choice([1, 2, 5, 8, 8, 12]), rng.randint(20, 44))
            ink, paper = (np.array([rng.uniform(0, 50) for _ in "rgb"]) * rng.chance(0.5) for _ in range(2))
            colours = np.linspace(ink, 255 - paper, 256).astype(np.uint8)
            whole = Window(colours[page.pixels], [each for row in page.rows for each in _row_instances(row)])
            for _ in range(2 + len(page.rows)):
                yield cut_window(whole, self.side, rng, level=rng.chance(0.55))

    def _page(self, ground: Pixels) -> Window:
        return next(self._pages)

    def _plate(self, ground: Pixels) -> Window:
        rng, (face, _, shown) = self.rng, self._face("plate")
        row = self._row(face, shown(self.sampler.plate()), rng.uniform(11, 24), rng.uniform(0, 3))
        sheet = self._sheet([row], float, centred=False)
        dress_as_plate(sheet.lettering, [glyph for _, glyphs in row for glyph in glyphs], [[], []], rng)
        size = rng.log_uniform(11, 50)
        return self._shoot(sheet, ground, size, self.renderer.print, 0.7, panel=4, stretch=rng.uniform(0.5, 1))

    def _display(self, ground: Pixels) -> Window:
        rng, face = self.rng, SegmentFace(self.rng)
        rows = [
            self._row(face, self.sampler.display(), 30, scale=rng.choice([1, 1, 0.6])) for _ in range(rng.randint(1, 3))
        ]
        sheet = self._sheet(rows, lambda: rng.uniform(6, 20), centred=False)
        size = rng.log_uniform(13, 58)
        return self._shoot(sheet, ground, size, lambda shot: self.renderer.print(shot, 0.5), 0.5, rng.randint(5, 30))

    def _dots(self, ground: Pixels) -> Window:
        """Up to sizes at which a row of dots could pass for a line of text."""
        rng = self.rng
        font, text = self.font_pool.pick(self.sampler.receipt_line(), rng, "till") or (self.font_pool.latin[0], "88")
        sheet = self._sheet([self._row(DotFace(font.face, rng, 4), text, 20, rng.uniform(0, 4))], float, centred=False)
        paint = self.renderer.sign if rng.chance(0.25) else self.renderer.print
        return self._shoot(sheet, ground, rng.log_uniform(18, 170), paint, rng.choice([0, 0.3]), rng.choice([10, 999]))

    def _lone(self, ground: Pixels) -> Window:
        rng, (face, _, shown) = self.rng, self._face(self.rng.choice(["sign", "plain"]))
        count = rng.choice([1, 1, 2, 3])  # a keypad, or a grid
        rows = [self._row(face, shown(" ".join(self.sampler.lone() for _ in range(count))), 50) for _ in range(count)]
        sheet = self._sheet(rows, lambda: 36, centred=True)
        paint = self.renderer.sign if rng.chance(0.5) else self.renderer.print
        return self._shoot(sheet, ground, rng.log_uniform(9, 58), paint, rng.choice([0, 0.5]), rng.choice([10, 999]))

    def _column(self, ground: Pixels) -> Window:
        face, _, shown = self._face(self.rng.choice(["plate", "sign", "plain"]))
        text = shown(self.sampler.word().upper()[:7].ljust(3, "A"))
        sheet = self._composed([(text, setting.set_column(face, text, self.rng.randint(3, 15)))])
        sheet.upright, paint = False, self.renderer.sign if self.rng.chance(0.6) else self.renderer.print
        return self._shoot(sheet, ground, self.rng.log_uniform(12, 48), paint, 0.3, self.rng.choice([10, 10, 999]))

    def _shoot(
        self,
        sheet: Sheet,
        ground: Pixels,
        size: float,
        paint: Callable[[Shot], Pixels],
        tilt: float,
        panel: int | None = None,
        bent: bool = False,
        stretch: float | None = None,
    ) -> Window:
        """`size` is the capitals' height in the window, and `panel` how far the sheet reaches past its ink."""
        rng, side, scale = self.rng, self.side, size / CAP_HEIGHT
        left, top, right, bottom = sheet.lettering.box
        slack = np.maximum(np.array([right - left, bottom - top]) - 0.6 * side / scale, 0.3 * side / scale) / 2
        centre = np.array([left + right, top + bottom]) / 2 + slack * [rng.uniform(-1, 1), rng.uniform(-1, 1)]
        turn, rise = (tilt * rng.gauss(0, 0.4 if rng.chance(0.25) else 0.05) for _ in range(2))
        cos, sin = math.cos(turn), math.sin(turn)
        stretch = stretch or (rng.log_uniform(0.65, 1.2) if tilt else 1)
        linear = scale * np.array([[stretch, rise * stretch], [0, 1]]) @ [[cos, sin], [-sin, cos]]
        radius = rng.sign() * max(right - left, 3 * (bottom - top)) * rng.uniform(0.5, 1.5) if bent else 0

        def seen(points: Points) -> Points:
            x, y = (points - centre).T
            if radius:
                x, y = (radius - y) * np.sin(x / radius), radius - (radius - y) * np.cos(x / radius)
            return np.stack([x, y], 1) @ linear + side / 2

        grid, back = np.arange(side, dtype=np.float32) + 0.5 - side / 2, np.linalg.inv(linear).tolist()
        x, y = (grid * back[0][axis] + grid[:, None] * back[1][axis] for axis in (0, 1))
        if radius:
            way = math.copysign(1, radius)
            x, y = radius * np.arctan2(way * x, way * (radius - y)), radius - way * np.hypot(x, radius - y)
        x, y = x + float(centre[0]), y + float(centre[1])
        ink = sheet.lettering.ink if scale > 0.8 else cv2.GaussianBlur(sheet.lettering.ink, (0, 0), 0.33 / scale)
        mask = cv2.remap(ink, x - 0.5, y - 0.5, cv2.INTER_LINEAR) * np.float32(1 / 255)
        if scale > 2:  # enlarging has blurred the edges
            mask = ((mask - 0.5) * scale + 0.5).clip(0, 1)
        image = paint(Shot(mask, min(size, 2 * CAP_HEIGHT)))

        if panel is None and rng.chance(0.25):  # straight on the photo, as a caption is
            colour = np.float32(rng.uniform(0, 60) if ground.mean() > 128 else rng.uniform(200, 255))
            image = ground * 0.6 + 0.4 * ground.mean((0, 1))
            image += (colour - image) * mask[..., None]
        elif (reach := panel or rng.log_uniform(5, 80)) < 999:
            inside = np.minimum(np.minimum(x - left, right - x), np.minimum(y - top, bottom - y)) + reach
            image = ground + (image - ground) * (inside * scale).clip(0, 1)[..., None]
        instances = [_instance(text, box, seen, bent, sheet.upright) for text, box in sheet.words]
        return degraded(
            Window(image, instances + lines_of(instances)), rng, min(0.8 * size, 48), strength=min(0.2 + tilt, 0.9)
        )


def _row_instances(row: list[TypesetWord]) -> Iterator[TextInstance]:
    """A typeset row's words and lines. A lone mark is a line, unless it could be dust."""

    def level(box: Sequence[float]) -> TextRegion:
        left, top, right, bottom = box
        return TextRegion.of([(left, top), (right, top), (right, bottom), (left, bottom)]).grown(_MARGIN, _MARGIN)

    yield from (TextInstance(level(word.box), word.text, not _is_a_word(word.text)) for word in row)
    starts = [number for number, word in enumerate(row) if word.starts_line]
    for words in (row[start:stop] for start, stop in itertools.pairwise([*starts, len(row)])):
        boxes, text = np.array([word.box for word in words]), " ".join(word.text for word in words)
        yield TextInstance(level([*boxes.min(0)[:2], *boxes.max(0)[2:]]), text, not text.strip(".,'`· "), line=True)


def _is_a_word(text: str) -> bool:
    return any(character.isalnum() or character in "&$€£%@#?\ufffd" for character in text)


def _instance(
    text: str, box: tuple[int, int, int, int], seen: Callable[[Points], Points], bent: bool, upright: bool
) -> TextInstance:
    left, top, right, bottom = box
    margin = _MARGIN * (bottom - top if upright else right - left)
    along = np.linspace(left - margin, right + margin, 6 if bent else 2)
    region = TextRegion(*(seen(np.stack([along, np.full_like(along, y)], 1)) for y in (top - margin, bottom + margin)))
    return TextInstance(region if upright else region.turned(1), text, ignore=not _is_a_word(text))
