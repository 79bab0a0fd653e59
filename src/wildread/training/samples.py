"""The stream of training samples: drawn ones, and real ones shown anew each time."""

import logging
from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np
import torch

from wildread.data.augment import augment
from wildread.data.backgrounds import text_free_patches
from wildread.data.dice import Dice
from wildread.data.labels import LabelledCrop, label_files, read_labels
from wildread.data.sample import Sample
from wildread.errors import ImageError, RecipeError
from wildread.imaging.prepare import Layout, choose_bucket, layout_after
from wildread.nn.recogniser import RecogniserConfig
from wildread.synth.fonts import FontShelf
from wildread.synth.generator import SHARES, Generator
from wildread.text.alphabet import Alphabet
from wildread.text.symmetry import shows_its_way_up
from wildread.training.batches import Batch, batches, fits
from wildread.training.recipe import DataSettings

log = logging.getLogger(__name__)

_NEED_THE_LAYOUT_HEAD = {"turned", "stacked", "two_rows"}
_REAL_TURNS = (94, 0.5, 5, 0.5)


def kinds_for(settings: DataSettings, config: RecogniserConfig) -> dict[str, float]:
    usual = {kind: share for kind, share in SHARES.items() if config.layout_head or kind not in _NEED_THE_LAYOUT_HEAD}
    return settings.kinds or usual


class TrainingData:
    def __init__(self, settings: DataSettings, config: RecogniserConfig) -> None:
        self.config, self.alphabet = config, Alphabet(config.characters)
        self.real: list[tuple[LabelledCrop, bool, float]] = []
        self.left_out: dict[str, list[str]] = defaultdict(list)
        """For each reason, where the real crops are that can't be used."""
        for source in settings.real:
            for crop in (crop for file in label_files(source.path) for crop in read_labels(file)):
                crop = crop._replace(text=self.alphabet.spell(crop.text))
                if reason := self._objection(crop):
                    self.left_out[reason].append(crop.origin)
                else:
                    self.real.append((crop, source.punctuated or not crop.text.isalnum(), source.repeat))
        for reason, origins in self.left_out.items():
            log.warning("Left out %d real crops, as %s. The first: %s", len(origins), reason, origins[0])
        if settings.real and not self.real:
            raise RecipeError("data.real: none of its crops can be used")

        self.real_share = settings.real_share if self.real else 0
        self.shelf = FontShelf(settings.fonts) if self.real_share < 1 else None
        self.patches = list(text_free_patches(settings.backgrounds)) if settings.backgrounds else []
        self.shares = kinds_for(settings, config)

    def _objection(self, crop: LabelledCrop) -> str | None:
        try:
            image = crop.load()
        except ImageError:
            return "the image can't be read"
        if self.alphabet.missing(crop.text):
            return "the label has characters outside the alphabet"
        if len(crop.text) > 2 and image.shape[1] < 0.45 * image.shape[0]:
            return "the text runs up or down, and no label says which"
        if not fits(crop.text, choose_bucket(image, self.config.buckets), self.config):
            return "the label is too long for the input"
        return None

    def _drawn(self, seed: str) -> Iterator[Sample]:
        assert self.shelf
        dice, widest, misses = Dice(seed), self.config.buckets[-1].max_aspect, 0
        for sample in Generator(self.shelf, seed, self.patches, self.shares):
            image, text, layout, _ = sample
            if layout is Layout.STACKED:  # the reader sees a tall crop as it is, and turned both ways
                quarters = dice.choices([1, 0, 3], [8, 1, 1])[0]
                image, layout = (
                    np.rot90(image, quarters),
                    Layout.STACKED if quarters == 1 else Layout.SIDEWAYS,
                )
            text, bucket = self.alphabet.spell(text), choose_bucket(image, self.config.buckets)
            too_wide = image.shape[1] > 1.3 * widest * image.shape[0]
            if not (too_wide or self.alphabet.missing(text)) and fits(text, bucket, self.config):
                misses = 0
                yield Sample(image, text, layout)
            elif (misses := misses + 1) > 2000:
                raise RecipeError("no drawn sample fits this model's characters and input")

    def _real(self, seed: str) -> Iterator[Sample]:
        dice = Dice(seed)
        while True:
            epoch = [row for row in self.real for _ in range(int(row[2] + dice.random()))]
            dice.shuffle(epoch)
            for crop, punctuated, _ in epoch:
                image, layout = augment(crop.load(), len(crop.text), dice), None
                # Taught on drawn text alone, the layout head takes hard real crops for turned ones.
                if self.config.layout_head and shows_its_way_up(crop.text) and " " not in crop.text:
                    quarters = dice.choices(range(4), _REAL_TURNS)[0]
                    image, layout = np.rot90(image, quarters), layout_after(quarters)
                yield Sample(image, crop.text, layout, punctuated)

    def samples(self, seed: str) -> Iterator[Sample]:
        dice, drawn, real = Dice(seed), self._drawn(f"{seed} drawn"), self._real(f"{seed} real")
        while True:
            yield next(real if dice.chance(self.real_share) else drawn)


class BatchStream(torch.utils.data.IterableDataset[Batch]):
    """Endless batches. Each loader worker draws its own, from its own seed."""

    def __init__(self, data: TrainingData, size: int, seed: str) -> None:
        self.data, self.size, self.seed = data, size, seed

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        worker = torch.utils.data.get_worker_info()
        return batches(self.data.samples(f"{self.seed} {worker.id if worker else 0}"), self.data.config, self.size)
