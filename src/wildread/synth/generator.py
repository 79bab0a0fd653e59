"""Every kind of drawn sample, and how often each comes."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from wildread.data.augment import degrade
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.errors import WildreadError
from wildread.imaging.prepare import Orientation, Pixels, orientation_after
from wildread.synth import foreign
from wildread.synth import lettering as setting
from wildread.synth.camera import Pose, Shot, flat_pose, scene_pose, shoot
from wildread.synth.faces import DotFace, Face, MarkedZeroFace, MissingGlyph, SegmentFace, dot_rows
from wildread.synth.font_survey import Font
from wildread.synth.fonts import FontPool, has_glyphs
from wildread.synth.lettering import Lettering
from wildread.synth.plates import dress_as_plate
from wildread.synth.renderer import Renderer
from wildread.synth.text_sampler import TextSampler
from wildread.text.alphabet import UNKNOWN
from wildread.text.symmetry import shows_its_way_up

GENERATOR_VERSION = 6
"""Raise this when drawn samples change, so that a run's scores on the old ones aren't compared with new ones."""

SHARES = {
    "word": 63.3, "phrase": 4.0, "print": 10.0, "receipt": 4.0, "dots": 2.0, "display": 1.5, "plate": 5.5,
    "two_rows": 1.6, "stacked": 1.6, "turned": 3.2, "texture": 2.2, "foreign": 1.1,
}  # fmt: skip


def check_kinds(kinds: Iterable[str]) -> None:
    if unknown := set(kinds) - SHARES.keys():
        raise WildreadError(f"no kind of sample is called {min(unknown)!r}; there are {', '.join(SHARES)}")


class Generator:
    """An endless, seeded stream of labelled crops."""

    def __init__(
        self,
        font_pool: FontPool,
        seed: int | str = 0,
        patches: Sequence[Pixels] = (),
        shares: dict[str, float] | None = None,
        european: bool = False,
    ) -> None:
        """If `european`, it uses that alphabet, and labels other glyphs as unknown ones and not as no text."""
        self.european = european
        shares = shares or SHARES
        check_kinds(shares)
        self.font_pool, self.rng = font_pool, Rng(seed)
        self.sampler, self.renderer = TextSampler(self.rng, european), Renderer(self.rng, patches)
        self._kinds: list[Callable[[], Sample]] = [getattr(self, f"_{kind}") for kind in shares]
        self._cumulative = list(itertools.accumulate(shares.values()))

    def __iter__(self) -> Generator:
        return self

    def __next__(self) -> Sample:
        for _ in range(200):
            try:
                return self.rng.choices(self._kinds, cum_weights=self._cumulative)[0]()
            except MissingGlyph:
                continue
        raise WildreadError("the fonts at hand lack the glyphs for these kinds of sample")

    def _font(self, text: str, style: str = "sign") -> tuple[Font, str]:
        if picked := self.font_pool.pick(text, self.rng, style):
            return picked
        raise MissingGlyph

    def _filler(self, font: Font, words: int = 2) -> str:
        text = " ".join(self.sampler.word() for _ in range(words))
        return "".join(filter(font.characters.__contains__, text))

    def _face(self, font: Font) -> Face:
        return MarkedZeroFace(font.face, self.rng) if font.sans and self.rng.chance(0.08) else font.face

    def _embolden(self, lettering: Lettering, font: Font) -> None:
        if font.stroke < 0.06 or (font.stroke < 0.17 and self.rng.chance(0.2)):
            size = self.rng.randint(2, 3 if font.stroke < 0.12 else 2)
            lettering.ink = cv2.dilate(lettering.ink, np.ones((size, size), np.uint8))

    def _finish(self, image: Pixels, shot: Shot, text: str, strength: float = 1) -> Sample:
        return Sample(
            degrade(image, self.rng, shot.detail, strength), foreign.label(text), Orientation.UPRIGHT, band=shot.band
        )

    def _sign(self, text: str) -> Sample:
        rng = self.rng
        font, text = self._font(text)
        drawn, initial = text, rng.uniform(1.15, 1.5) if text[0].isupper() and rng.chance(0.06) else 1
        if font.capitals_only and text.isascii() and has_glyphs(font, text.lower()) and rng.chance(0.5):
            drawn, initial = text.capitalize(), 1  # small capitals
        tracking = rng.uniform(3, 22 if len(text) < 9 else 8) if rng.chance(0.1) else rng.uniform(-1.5, 2.5)
        if font.ornate and rng.chance(0.8):  # so that the letters join
            tracking = rng.uniform(-0.5, 0.3)
        elif text.isalpha() and rng.chance(0.05):
            tracking = rng.uniform(-3.2, -1.5)
        glyphs = setting.set_row(self._face(font), drawn, tracking, rng.uniform(9, 18), initial=initial)
        if text.isalpha() and rng.chance(0.06):
            glyphs = setting.set_dancing(glyphs, rng)
        lettering, pose = setting.compose(glyphs, len(text)), scene_pose(rng, len(text))
        if not (text.isascii() and text.isalnum()):  # an accent or a full stop would be cut off whole
            pose = replace(pose, clipped=0)

        for above in (True, False):
            if rng.chance(0.22):
                row = setting.set_row(font.face, self._filler(font), scale=rng.choice([1, 1, 0.5, 0.7, 1.3]))
                setting.add_row(lettering, row, above, rng.uniform(4, 14), rng.uniform(-40, 40))
        for before in (True, False):
            if not (pose.arc or abs(pose.turn) > 0.2) and rng.chance(0.14):
                row = setting.set_row(font.face, self._filler(font, 1)[:3])
                setting.add_beside(lettering, row, before, rng.uniform(9, 16) + 1.5 * max(tracking, 0))
        self._embolden(lettering, font)
        if rng.chance(0.25 if pose.arc else 0.13):
            setting.add_rules(lettering, rng)
        if rng.chance(0.5 if pose.arc or abs(pose.turn) + abs(pose.rise) > 0.15 else 0.18):
            setting.add_panel(lettering, rng)
        shot = shoot(lettering, pose, rng)
        return self._finish(self.renderer.sign(shot), shot, text)

    def _flat(self, face: Face, font: Font, text: str, space: float) -> Sample:
        rng = self.rng
        tracking = rng.uniform(-0.5, 2.5) * rng.chance(0.5)
        lettering = setting.compose(setting.set_row(face, text, tracking, space), len(text))
        pose = flat_pose(rng, len(text))
        for above in (True, False):
            if pose.margin < 0.5 and rng.chance(0.15):
                setting.add_row(lettering, setting.set_row(face, self._filler(font, 4)), above, rng.uniform(5, 14))
        if rng.chance(0.08):
            setting.add_rules(lettering, rng)
        shot = shoot(lettering, pose, rng)
        return self._finish(self.renderer.print(shot), shot, text, strength=0.65)

    def _plain(self, text: str, style: str = "plain") -> Sample:
        font, text = self._font(text, style)
        space = font.face.glyph("0" if font.monospaced else " ").advance
        return self._flat(self._face(font), font, text, max(space, 9) * self.rng.choice([1, 1, 1, 1.3, 2.5]))

    def _word(self) -> Sample:
        return self._sign(self.sampler.token())

    def _phrase(self) -> Sample:
        return self._sign(self.sampler.phrase(self.rng.choice([10, 14, 22])))

    def _print(self) -> Sample:
        sampler = self.sampler
        kinds = [
            sampler.phrase,
            sampler.token,
            sampler.name,
            sampler.number,
            sampler.price,
            sampler.repeat,
            sampler.code,
            sampler.lone,
            sampler.accented,
            sampler.address,
            sampler.punctuated,
        ]
        return self._plain(self.rng.choices(kinds, [28, 20, 6, 6, 8, 4, 6, 9, 6, 4, 5])[0]())

    def _receipt(self) -> Sample:
        return self._plain(self.sampler.receipt_line(), "till")

    def _dots(self) -> Sample:
        text = self.sampler.receipt_line() if self.rng.chance(0.6) else self.sampler.token()
        font, text = self._font(text, "till")
        face = DotFace(font.face, self.rng)
        if not all(face.glyph(character).ink.size for character in text.replace(" ", "")):
            raise MissingGlyph
        return self._flat(face, font, text, self.rng.uniform(14, 24))

    def _display(self) -> Sample:
        rng, text = self.rng, self.sampler.display()
        face = SegmentFace(rng)
        lettering = setting.compose(setting.set_row(face, text), len(text))
        if rng.chance(0.3):  # another reading, or a unit
            other = setting.set_row(face, self.sampler.display(), scale=rng.uniform(0.3, 0.7))
            setting.add_row(lettering, other, rng.chance(0.5), rng.uniform(3, 9), rng.uniform(-20, 20))
        if rng.chance(0.4):
            setting.add_rules(lettering, rng)
        if rng.chance(0.4):
            setting.add_panel(lettering, rng)
        pose = Pose(
            turn=rng.gauss(0, rng.choice([0.05, 0.9 / len(text)])),
            rise=rng.gauss(0, 0.06),
            slant=rng.uniform(-0.05, 0.22),
            stretch=rng.log_uniform(0.55, 1.1),
            margin=rng.choice([0.15, 0.3, 0.55]),
        )
        shot = shoot(lettering, pose, rng)
        image = self.renderer.sign(shot) if rng.chance(0.4) else self.renderer.print(shot, dark_ink=0.5)
        return self._finish(image, shot, text)

    def _plate(self) -> Sample:
        rng = self.rng
        font, text = self._font(self.sampler.plate(), "plate")
        shown = text.replace("1", "I") if font.sans and rng.chance(0.4) else text  # many plates draw 1 as a bare stroke
        glyphs = setting.set_row(self._face(font), shown, rng.uniform(0, 4), rng.uniform(11, 32))
        lettering = setting.compose(glyphs, len(text))
        faces = [self._font("Aa")[0] if rng.chance(0.5) else font for _ in range(2)]
        small_print = [
            setting.set_row(other.face, self._filler(other, words)[:16], 2, scale=rng.uniform(0.2, most))
            for other, words, most in zip(faces, (1, 2), (0.5, 0.4), strict=True)
        ]
        dress_as_plate(lettering, glyphs, small_print, rng)
        pose = Pose(
            turn=rng.gauss(0, 0.04), rise=rng.gauss(0, 0.07), slant=rng.gauss(0, 0.06),
            stretch=rng.log_uniform(0.48, 1), recede=rng.gauss(0, 0.1), margin=rng.choice([0.1, 0.35]),
        )  # fmt: skip
        shot = shoot(lettering, pose, rng)
        return self._finish(self.renderer.sign(shot) if rng.chance(0.4) else self.renderer.print(shot), shot, text)

    def _two_rows(self) -> Sample:
        rng, text = self.rng, self.sampler.plate().replace("-", " ")
        if " " not in text[2:-2] or rng.chance(0.7):
            text = " ".join(self.sampler.token()[: rng.randint(4, 10)].replace(" ", "") for _ in range(2))
        rows = text.rsplit(" ", 1)
        if rng.chance(0.2):
            rows = [self.sampler.phrase(14), self.sampler.phrase(14)]
        font, text = self._font(" ".join(rows))
        rows = [text[: len(rows[0])], text[len(rows[0]) + 1 :]]
        if min(map(len, rows)) < 2:
            raise MissingGlyph
        scales = [1, rng.choice([1, 1, rng.uniform(0.7, 1)])][:: rng.sign()]
        upper, lower = (setting.set_row(font.face, row, scale=s) for row, s in zip(rows, scales, strict=True))
        lettering = setting.compose(setting.set_two_rows(upper, lower, rng), max(map(len, rows)))
        if rng.chance(0.25):
            setting.add_rules(lettering, rng)
        return self._either_style(lettering, font, text)._replace(orientation=Orientation.TWO_ROWS, band=None)

    def _stacked(self) -> Sample:
        rng, text = self.rng, ""
        while not (2 <= len(text) <= 9 and text.isalnum()):
            text = self.sampler.token().upper()
        font, text = self._font(text)
        lettering = setting.compose(setting.set_column(font.face, text, rng.randint(3, 14)), 1)
        return self._either_style(lettering, font, text)._replace(orientation=Orientation.STACKED, band=None)

    def _either_style(self, lettering: Lettering, font: Font, text: str) -> Sample:
        rng = self.rng
        self._embolden(lettering, font)
        pose = replace(flat_pose(rng, 3), rise=rng.gauss(0, 0.04), margin=rng.choice([0.2, 0.5]))
        shot = shoot(lettering, pose, rng)
        image = self.renderer.sign(shot) if rng.chance(0.6) else self.renderer.print(shot)
        return self._finish(image, shot, text, strength=0.8)

    def _turned(self) -> Sample:
        """Only text that can't be mistaken for other text is shown upside down."""
        rng = self.rng
        rotation = rng.choice([1, 2, 2, 2, 3])
        while True:
            image, text, *_ = rng.choices([self._word, self._print, self._receipt, self._plate], [16, 3, 1, 1])[0]()
            if shows_its_way_up(text) or (len(text) > 1 and rotation != 2):
                return Sample(np.ascontiguousarray(np.rot90(image, rotation)), text, orientation_after(rotation))

    def _texture(self) -> Sample:
        if self.rng.chance(0.08):
            image = self.renderer.print(Shot(dot_rows(self.rng), 28))
        else:
            image = self.renderer.blank(40, round(40 * self.rng.log_uniform(0.5, 7)))
        return Sample(degrade(image, self.rng, 28, strength=0.5), "")

    def _foreign(self) -> Sample:
        rng = self.rng
        if not self.font_pool.by_script:
            raise MissingGlyph
        script = rng.choice(sorted(self.font_pool.by_script))
        font = rng.choice(self.font_pool.by_script[script])
        text = "".join(rng.choices(foreign.SCRIPTS[script], k=rng.randint(2, 7)))
        if not (glyphs := setting.set_row(font.face, text)):
            raise MissingGlyph
        shot = shoot(setting.compose(glyphs, len(text)), scene_pose(rng, len(text)), rng)
        return self._finish(self.renderer.sign(shot), shot, UNKNOWN * self.european, strength=0.6)._replace(
            orientation=None, band=None
        )
