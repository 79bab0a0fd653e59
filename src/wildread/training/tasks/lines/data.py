"""The line recogniser's samples: lines of synthetic pages, scene words, and real lines, each cut out anew."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.augment import degrade, recolour
from wildread.data.backgrounds import text_free_patches
from wildread.data.label_filter import LabelFilter
from wildread.data.rng import Rng
from wildread.imaging.prepare import Orientation, Pixels
from wildread.imaging.region import TextRegion
from wildread.modelzoo.configs import LineConfig
from wildread.synth.fonts import FontPool
from wildread.synth.generator import Generator
from wildread.synth.pages import PageGenerator
from wildread.synth.typesetting import Page, TypesetWord
from wildread.text.alphabet import UNKNOWN, Alphabet
from wildread.text.symmetry import shows_its_way_up
from wildread.training.recipe import DataSettings
from wildread.training.tasks.recognition.real import RealCrops

_SCENE_KINDS: dict[str, float] = {
    "word": 66, "phrase": 10, "dots": 4, "display": 20, "plate": 15, "two_rows": 3, "stacked": 2, "turned": 4,
    "texture": 9, "foreign": 3,
}  # fmt: skip
_SCENE_SHARE = 0.38
"""Of the synthetic samples. They are short, so they have far fewer of the pixels."""
_POOL, _CUTS = 2000, 2
"""Making a sample costs as much as learning from it, so each is cut out twice, and waits in a pool that mixes them."""


class LineSample(NamedTuple):
    image: Pixels
    text: str
    spaced: bool = True
    punctuated: bool = True
    accented: bool = True


class LineData:
    def __init__(self, settings: DataSettings, config: LineConfig) -> None:
        self.settings, self.alphabet = settings, Alphabet(config.characters)
        self._crops = RealCrops(settings.real, LabelFilter(config))
        self.left_out = self._crops.left_out
        self.real_share = settings.real_share if settings.real else 0
        self.font_pool = FontPool(settings.fonts)
        self.backgrounds = list(text_free_patches(settings.backgrounds, 1)) if settings.backgrounds else []

    def samples(self, seed: str) -> Iterator[LineSample]:
        rng, real = Rng(seed), self._real(f"{seed} real")
        printed = rng.mixed(self.printed(f"{seed} printed", _CUTS), _POOL)
        scene = rng.mixed(self.scene(f"{seed} scene"), _POOL // 4)
        while True:
            sample = next(real if rng.chance(self.real_share) else scene if rng.chance(_SCENE_SHARE) else printed)
            if rng.chance(0.015) and shows_its_way_up(sample.text) and len(sample.text) > 3:
                yield LineSample(np.rot90(sample.image, 2), UNKNOWN)
            else:
                yield sample

    def _spelt(self, image: Pixels, label: str) -> list[LineSample]:
        text = self.alphabet.spell(label)
        return [] if self.alphabet.missing(text) else [LineSample(image, text)]

    def printed(self, seed: str, cuts: int = 1) -> Iterator[LineSample]:
        rng = Rng(seed)
        pages = PageGenerator(self.font_pool, f"{seed} pages", self.settings.texts, self.backgrounds)
        while True:
            page = pages.page(rng.randint(3, 6), rng.randint(16, 44))
            for words in (span for row in page.rows * cuts for span in _spans(row, rng)):
                yield from self._spelt(_cut(page, words, rng), " ".join(word.text for word in words))

    def scene(self, seed: str) -> Iterator[LineSample]:
        """What isn't one upright row is labelled unknown, so that it is left to the paper's network."""
        rng, kinds = Rng(seed), self.settings.kinds or _SCENE_KINDS
        for image, text, orientation, _, band, *_ in Generator(self.font_pool, seed, self.backgrounds, kinds, True):
            label = text if orientation in (None, Orientation.UPRIGHT) else UNKNOWN
            if band is None or rng.chance(0.5):
                yield from self._spelt(image, label)
            if band is not None:
                points = band * image.shape[1::-1]
                yield from self._spelt(TextRegion(points[:, 0], points[:, 1]).grown(*_margins(rng)).cut(image), label)

    def _real(self, seed: str) -> Iterator[LineSample]:
        rng = Rng(seed)
        for crop in self._crops.endless(rng):
            image = crop.surroundings.rectified(rng)[0] if crop.surroundings else _reframed(crop.image, rng)
            grey = cv2.cvtColor(recolour(image, rng, negative=0), cv2.COLOR_RGB2GRAY)
            if len(grey) >= 28 and rng.chance(0.25):
                grey = rng.choice([cv2.dilate, cv2.erode])(grey, np.ones((2, 2), np.uint8))
            detail = min(0.45 * len(grey), 1.2 * grey.shape[1] / max(len(crop.text), 1))
            grey = degrade(grey.astype(np.float32), rng, detail, strength=0.4)
            text = crop.text if crop.spaced else crop.text.replace(" ", "")
            yield LineSample(grey, text, crop.spaced, crop.punctuated, crop.accented)


def _spans(row: Sequence[TypesetWord], rng: Rng) -> Iterator[Sequence[TypesetWord]]:
    """Mostly the lines that a detector finds. It may also bridge a gap, or break at a space."""
    breaks = rng.choices([0, 0.15, 0.6], [7, 2, 1])[0]
    starts = [n for n, word in enumerate(row) if not n or rng.chance(0.75 if word.starts_line else breaks)]
    return (row[start:stop] for start, stop in itertools.pairwise([*starts, len(row)]))


def _margins(rng: Rng) -> tuple[float, float]:
    """Above and below, and at the ends, in heights."""
    return rng.triangular(-0.03, 0.4, 0.14), rng.triangular(0, 0.5, 0.2)


def _cut(page: Page, words: Sequence[TypesetWord], rng: Rng) -> Pixels:
    left, right = words[0].box[0], words[-1].box[2]
    top, bottom = min(word.box[1] for word in words), max(word.box[3] for word in words)
    height = bottom - top
    before, after = (
        rng.uniform(0.05, 0.9 if free else 0.35) * height
        for free in (words[0].starts_line, any(row[-1] is words[-1] for row in page.rows))
    )
    most, usual = (0.1, 0.0) if rng.chance(0.2) else (0.45, 0.2)
    above, below = (rng.triangular(-0.03, most, usual) * height for _ in range(2))
    return _warped(page.pixels, (left - before, top - above, right + after, bottom + below), rng)


def _reframed(image: Pixels, rng: Rng) -> Pixels:
    """A crop comes with nothing around it, so its margins are its own usual colour."""
    height, width = image.shape[:2]
    left, top, right, bottom = (rng.triangular(-0.04, most, 0.04) * height for most in (0.5, 0.25) * 2)
    return _warped(
        image, (-left, -top, width + right, height + bottom), rng, np.median(image[::4, ::8], (0, 1)).tolist()
    )


def _warped(image: Pixels, box: tuple[float, float, float, float], rng: Rng, fill: list[float] | None = None) -> Pixels:
    """The box's pixels. Its middle line drifts and waves, as a detector's does against the text."""
    left, top, right, bottom = box
    width, height = max(round(right - left), 2), max(round(bottom - top), 2)
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    if rng.chance(0.6):
        knots = rng.noise(1, 2 + rng.chance(0.5) * (width // (6 * height)))[..., 0].clip(-2, 2)
        drift = cv2.resize(knots * (height * rng.uniform(0, 0.055)), (width, 1))
        x, y = x + (y - height / 2) * rng.gauss(0, 0.05) + left, y + drift + top
    else:
        x, y = x + round(left), y + round(top)
    border = cv2.BORDER_CONSTANT if fill else cv2.BORDER_REPLICATE
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=border, borderValue=fill or [0])
