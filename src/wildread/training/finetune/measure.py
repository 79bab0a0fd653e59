"""Try a reader on what was held out, as its user would."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wildread.data.photos import LabelledPhoto, LabelledWord
from wildread.evaluation.protocols import Protocol
from wildread.imaging.load import ImageLike
from wildread.imaging.region import TextRegion
from wildread.reader import Reader
from wildread.results import Reading, Scene

Crops = Sequence[tuple[ImageLike, str]]


class Marks(NamedTuple):
    """Whether each thing was read exactly. The names are those of an `Outcome`."""

    held_out: list[bool]
    general: list[bool]
    boxes: list[bool]
    surest_line: list[bool]


def measure(reader: Reader, held_out: Crops, general: Crops, photos: Sequence[LabelledPhoto]) -> Marks:
    boxes, surest = [], []
    for photo in photos:
        scene, words = reader.read(photo.source), [word for word in photo.words if word.text and not word.ignore]
        boxes += [is_read(word, scene) for word in words]
        line = max(scene.lines, key=lambda line: line.confidence, default=None)
        surest.append(line is not None and line.text in (word.text for word in words))
    return Marks(_right(reader, held_out), _right(reader, general), boxes, surest)


def _right(reader: Reader, crops: Crops) -> list[bool]:
    readings = reader.read_crops(image for image, _ in crops)
    return [Protocol.EXACT.normalise(reading.text) == text for reading, (_, text) in zip(readings, crops, strict=True)]


def is_read(box: LabelledWord, scene: Scene) -> bool:
    """Whether its label is a word or a line in it, or all the words in it together."""
    region = TextRegion.of(box.polygon)

    def within(readings: Sequence[Reading]) -> list[str]:
        middles = np.reshape([np.mean(each.polygon, 0) for each in readings], (-1, 2))
        return [each.text for each, inside in zip(readings, region.contains(middles), strict=True) if inside]

    words = within(scene.words)
    return box.text in [*words, *within(scene.lines), " ".join(words)]
