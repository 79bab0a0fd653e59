"""The sets that the line recogniser is chosen and calibrated on: real lines and crops, and synthetic ones."""

import itertools

import numpy as np

from wildread.data.labels import read_labels
from wildread.data.sample import Sample
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import named_sets
from wildread.evaluation.validation import ValidationSet
from wildread.training.recipe import ValidationSettings
from wildread.training.tasks.lines.data import LineData


def line_sets(settings: ValidationSettings, data: LineData) -> list[ValidationSet]:
    sets = []
    for name, file in named_sets(settings.real).items():
        samples = [Sample(crop.load(), crop.text) for crop in read_labels(file)]
        sets.append(ValidationSet(name, settings.protocol_of(name), samples))
    for name, stream in (("synthetic print", data.printed), ("synthetic signs", data.scene)) * bool(settings.drawn):
        lines = itertools.islice(stream("validation"), settings.drawn)
        samples = [Sample(np.dstack([image] * 3) if image.ndim == 2 else image, text) for image, text, *_ in lines]
        sets.append(ValidationSet(name, Protocol.EXACT, samples, synthetic=True))
    return sets
