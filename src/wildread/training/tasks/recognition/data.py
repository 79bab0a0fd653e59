"""The stream of training samples: drawn ones, and real ones shown anew each time."""

import logging
from collections.abc import Iterator

import numpy as np

from wildread.data.augment import augment, disguise, reshoot
from wildread.data.backgrounds import text_free_patches
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.errors import RecipeError
from wildread.imaging.prepare import Orientation, Pixels, choose_bucket, orientation_after
from wildread.modelzoo.configs import RecogniserConfig
from wildread.synth.fonts import FontPool
from wildread.synth.generator import SHARES, Generator
from wildread.text.alphabet import Alphabet
from wildread.text.symmetry import shows_its_way_up
from wildread.training.recipe import DataSettings
from wildread.training.tasks.recognition.pieces import PieceFilter, piece_of
from wildread.training.tasks.recognition.real import RealCrops, RealSample

log = logging.getLogger(__name__)

_NEED_THE_LAYOUT_HEAD = {"turned", "stacked", "two_rows"}
_REAL_TURNS = (94, 0.5, 5, 0.5)


def kinds_for(settings: DataSettings, config: RecogniserConfig) -> dict[str, float]:
    usual = {kind: share for kind, share in SHARES.items() if config.layout_head or kind not in _NEED_THE_LAYOUT_HEAD}
    return settings.kinds or usual


class TrainingData:
    def __init__(self, settings: DataSettings, config: RecogniserConfig) -> None:
        self.config, self.alphabet = config, Alphabet(config.characters)
        self._crops = RealCrops(settings.real, PieceFilter(config))
        self.left_out = self._crops.left_out
        self.real_share = settings.real_share if settings.real else 0
        self.font_pool = FontPool(settings.fonts) if self.real_share < 1 else None
        self.patches = list(text_free_patches(settings.backgrounds)) if settings.backgrounds else []
        self.shares = kinds_for(settings, config)

    def _synthetic(self, seed: str) -> Iterator[Sample]:
        assert self.font_pool
        rng, widest, misses = Rng(seed), self.config.buckets[-1].max_aspect, 0
        for sample in Generator(self.font_pool, seed, self.patches, self.shares, self.alphabet.shares_classes):
            image, text, orientation, band = sample.image, sample.text, sample.orientation, sample.band
            if orientation is Orientation.STACKED:  # the reader sees a tall crop as it is, and turned both ways
                rotation = rng.choices([1, 0, 3], [8, 1, 1])[0]
                image, orientation = (
                    np.rot90(image, rotation),
                    Orientation.STACKED if rotation == 1 else Orientation.SIDEWAYS,
                )
            text, bucket = self.alphabet.spell(text), choose_bucket(image, self.config.buckets)
            too_wide = image.shape[1] > 1.3 * widest * image.shape[0]
            if not (too_wide or self.alphabet.missing(text)) and self.config.fits(text, bucket):
                misses = 0
                yield Sample(image, text, orientation, band=band)
            elif (misses := misses + 1) > 2000:
                raise RecipeError("no drawn sample fits this model's characters and input")

    def _fits(self, image: Pixels, text: str) -> bool:
        return self.config.fits(text, choose_bucket(image, self.config.buckets))

    def _short_crops(self, rng: Rng) -> Iterator[RealSample]:
        """A line that is too long for one input gives a few of its words each time."""
        bucket, misses, left_out = self.config.buckets[-1], 0, 0
        widest = min(bucket.max_aspect, 1.5 * bucket.width / bucket.height)
        for crop in self._crops.endless(rng):
            long = crop.image.shape[1] > widest * len(crop.image) or not self._fits(crop.image, crop.text)
            if long and " " in crop.text and (piece := piece_of(crop.image, crop.text, widest, rng)):
                crop = crop._replace(image=np.ascontiguousarray(piece[0]), text=piece[1], surroundings=None)
            if self._fits(crop.image, crop.text):
                misses = 0
                yield crop
            elif (misses := misses + 1) > 2000:
                raise RecipeError("data.real: its lines are too long, and can't be cut into words")
            elif (left_out := left_out + 1).bit_count() == 1 and left_out >= 64:
                log.warning("Passed over a long line %d times so far, as no clear space parts it.", left_out)

    def _real(self, seed: str) -> Iterator[Sample]:
        rng = Rng(seed)
        for pixels, text, punctuated, accented, around, spaced in self._short_crops(rng):
            orientation = None
            image, band = around.frame(rng) if around else (pixels, None)
            if around and self._fits(image, text):
                pitch = around.region.length / max(len(text), 1)
                image = reshoot(disguise(image, rng), rng, min(0.6 * around.region.height, 1.2 * pitch))
            else:
                image, band = augment(disguise(pixels, rng), len(text), rng), None
            # Taught on drawn text alone, the layout head takes hard real crops for turned ones.
            if self.config.layout_head and shows_its_way_up(text) and " " not in text:
                rotation = rng.choices(range(4), _REAL_TURNS)[0]
                image, orientation = np.rot90(image, rotation), orientation_after(rotation)
                band = None if rotation else band
            yield Sample(
                image, text if spaced else text.replace(" ", ""), orientation, punctuated, band, accented, spaced
            )

    def samples(self, seed: str) -> Iterator[Sample]:
        rng, drawn, real = Rng(seed), self._synthetic(f"{seed} drawn"), self._real(f"{seed} real")
        while True:
            yield next(real if rng.chance(self.real_share) else drawn)
