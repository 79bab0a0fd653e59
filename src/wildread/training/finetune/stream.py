"""The samples of a fine-tuning run: the user's crops, and synthetic text that keeps general reading."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wildread.data.augment import augment
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.imaging.prepare import choose_bucket
from wildread.modelzoo.configs import RecogniserConfig
from wildread.text.alphabet import DEFAULT_CHARACTERS
from wildread.training.finetune.examples import can_show
from wildread.training.recipe import DataSettings
from wildread.training.tasks.recognition.data import TrainingData, kinds_for

FONTS = Path(__file__).resolve().parents[2] / "fonts"

_AS_IT_IS = 0.15
"""The share of the user's samples that aren't augmented, since blur can wipe out a decimal point."""
_OTHER_SHAPES = 0.4
"""The chance of keeping a synthetic sample whose shape none of the user's crops has."""


def replay_settings(config: RecogniserConfig, own_share: float) -> DataSettings:
    kinds = dict(kinds_for(DataSettings(), config))
    if any(character.isalpha() and character not in DEFAULT_CHARACTERS for character in config.characters):
        del kinds["foreign"]  # which teaches that other scripts are no text
    return DataSettings(fonts=(FONTS,), kinds=kinds, real_share=own_share)


def mixed(own: Sequence[Sample], settings: DataSettings, config: RecogniserConfig, seed: int) -> Iterator[Sample]:
    rng = Rng(seed)
    theirs, synthetic = _own(own, config, rng), _replay(own, TrainingData(settings, config), config, rng)
    while True:
        yield next(theirs if rng.chance(settings.real_share) else synthetic)


def _own(samples: Sequence[Sample], config: RecogniserConfig, rng: Rng) -> Iterator[Sample]:
    while True:
        for sample in rng.sample(samples, len(samples)):
            if rng.chance(_AS_IT_IS):
                yield sample
            else:
                anew = sample._replace(image=augment(sample.image, len(sample.text), rng))
                yield anew if can_show(anew, config) else sample


def _replay(own: Sequence[Sample], data: TrainingData, config: RecogniserConfig, rng: Rng) -> Iterator[Sample]:
    """Mostly in the shapes of the user's crops, or the model would take all text of those shapes for theirs."""
    shapes = Counter(choose_bucket(sample.image, config.buckets) for sample in own)
    most = max(shapes.values())
    for sample in data.samples(f"replay {rng.random()}"):
        if rng.chance(_OTHER_SHAPES + (1 - _OTHER_SHAPES) * shapes[choose_bucket(sample.image, config.buckets)] / most):
            yield sample
