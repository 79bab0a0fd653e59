"""The sets that every choice is made on: real crops, and a fixed set of drawn ones."""

import itertools
from collections.abc import Sequence

from wildread.data.labels import read_labels
from wildread.data.sample import Sample
from wildread.errors import RecipeError
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import named_sets
from wildread.evaluation.validation import ValidationSet
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.configs import RecogniserConfig
from wildread.recognition.model import CtcModel
from wildread.synth.fonts import FontPool
from wildread.synth.generator import Generator
from wildread.training.recipe import DataSettings, Recipe
from wildread.training.tasks.recognition.data import kinds_for

_MOST_CROPS = 5000


def validation_sets(recipe: Recipe, config: RecogniserConfig, patches: Sequence[Pixels]) -> list[ValidationSet]:
    settings, sets = recipe.validation, []
    for name, file in named_sets(settings.real).items():
        protocol = settings.protocol_of(name)
        crops = list(itertools.islice(read_labels(file), _MOST_CROPS + 1))
        samples = [Sample(crop.load(), crop.text) for crop in crops if not protocol.skips(crop.text)]
        if not samples or len(crops) > _MOST_CROPS:
            raise RecipeError(f"{file}: a validation set needs from 1 to {_MOST_CROPS} labels to score")
        sets.append(ValidationSet(name, protocol, samples))
    if settings.drawn:
        sets.append(synthetic_set(recipe.data, config, patches, settings.drawn))
    return sets


def synthetic_set(data: DataSettings, config: RecogniserConfig, patches: Sequence[Pixels], count: int) -> ValidationSet:
    """Scored exactly, as only these labels are sure of case, spaces and decimal points."""
    alphabet = (model := CtcModel(config.characters)).alphabet
    drawn = Generator(FontPool(data.fonts), "validation", patches, kinds_for(data, config), alphabet.shares_classes)
    spelt = (sample._replace(text=alphabet.spell(sample.text)) for sample in itertools.islice(drawn, 50 * count))
    known = (sample._replace(text=model.written(sample.text)) for sample in spelt if not alphabet.missing(sample.text))
    samples = list(itertools.islice(known, count))
    if not samples:
        raise RecipeError("no drawn sample fits this model's characters; set validation.drawn = 0")
    return ValidationSet("drawn", Protocol.EXACT, samples, synthetic=True)
