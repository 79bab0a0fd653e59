"""Self-training: labels for unlabelled crops, where several recognisers and several views of a crop agree."""

import hashlib
import itertools
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from wildread.data.formats.parquet import parquet_images, write_parquet
from wildread.errors import ImageError, RecipeError
from wildread.files import clear_drafts
from wildread.imaging.crop import Crop
from wildread.imaging.load import SUFFIXES
from wildread.imaging.prepare import Pixels, resized
from wildread.modelzoo.folder import ModelFolder
from wildread.parallel import ordered_map
from wildread.reader import Reader, load_crop
from wildread.recognition.cascade import CascadeRecogniser
from wildread.sources.walk import walk
from wildread.text.alphabet import UNKNOWN
from wildread.training.recipe import RealData, Recipe

log = logging.getLogger(__name__)

_VERSION = 2
"""Raise this when the rule changes, so that kept labels are made again."""
_LEAST_CONFIDENCE, _LEAST_UNCHECKED = 0.6, 0.9
_PROBES, _MOSTLY_FOREIGN = 200, 0.2


class Teachers:
    """The first proposes a label, with all of its search, prior and later views. One view is then taught that."""

    def __init__(self, models: Sequence[str]) -> None:
        self.models = models

    @cached_property
    def readers(self) -> list[Reader]:
        return [Reader(model) for model in self.models]

    def label(self, pixels: Pixels, wary: bool = False) -> str | None:
        """If `wary`, the line recogniser must agree too."""
        first = self.readers[0].cascade
        (reading,) = first.read([pixels])
        text = reading.text
        checkers = [] if self.is_foreign(text) else [each.recogniser for each in self.readers]
        least = _LEAST_CONFIDENCE if checkers else _LEAST_UNCHECKED
        if not text or UNKNOWN in text or reading.angle or reading.confidence < least:
            return None
        # A network reads letters that it lacks as sure look-alikes, and a space may be a break between two rows.
        line = self.line_reading(pixels)
        if line not in (None, text) and (wary or " " in text or self.is_foreign(line)):
            return None
        checks = [*((each, pixels) for each in checkers), *((first, view) for view in _views(pixels))]
        return text if all(each.read([view])[0].text == text for each, view in checks) else None

    def line_reading(self, pixels: Pixels) -> str | None:
        if not isinstance(cascade := self.readers[0].cascade, CascadeRecogniser):
            return None
        return cascade.model.written(cascade.model.read(Crop.whole(pixels)).text)

    def is_foreign(self, text: str | None) -> bool:
        return not all(_knows(each, text or "") for each in self.readers)


def _knows(reader: Reader, text: str) -> bool:
    return set(text) <= set(reader.recogniser.model.alphabet.readable)


def _views(pixels: Pixels) -> Iterator[Pixels]:
    """A narrower negative, and a wider one with a margin."""
    height, width = pixels.shape[:2]
    yield 255 - resized(pixels, max(round(0.85 * width), 1), height)
    margin = round(0.1 * min(height, width))
    yield np.pad(resized(pixels, round(1.2 * width), height), ((margin,), (margin,), (0,)), "edge")


def with_self_labels(recipe: Recipe, cache: Path) -> Recipe:
    """The recipe with `data.unlabelled` turned into real sets, which are made in `cache` unless they are there."""
    data, teachers, sources = recipe.data, Teachers(recipe.data.teachers), []
    if not data.unlabelled:
        return recipe
    weights = [ModelFolder(model).checksums or model for model in data.teachers]
    for name, files in (group for path in data.unlabelled for group in _groups(path)):
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime) for file in files]
        key = hashlib.sha256(repr((_VERSION, weights, stamps)).encode()).hexdigest()[:12]
        if not (path := cache / key / f"{name}-model-labelled.parquet").exists():
            clear_drafts(path.parent)
            write_parquet(path, _labelled(name, files, teachers))
        if next(parquet_images(path), None):  # the teachers often miss a narrow space
            sources.append(RealData(path=path, repeat=data.unlabelled_repeat, spaced=False, model_labelled=True))
    if not sources:
        raise RecipeError("data.unlabelled: the teachers agree on none of its crops")
    data = data.model_copy(update={"real": (*data.real, *sources), "unlabelled": ()})
    return recipe.model_copy(update={"data": data})


def _groups(path: Path) -> list[tuple[str, list[Path]]]:
    """Each Parquet file, and all loose images together."""
    files = [Path(file.path) for file in walk([path]) if path.exists() and not (file.error or file.note)]
    groups = [(file.stem, [file]) for file in files if file.suffix == ".parquet"]
    if images := [file for file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")]:
        groups.append((path.stem, images))
    if not groups:
        raise RecipeError(f"data.unlabelled: no images or Parquet files at {path}")
    return groups


def _labelled(name: str, files: list[Path], teachers: Teachers) -> Iterator[tuple[bytes, str]]:
    def images() -> Iterator[bytes]:
        return parquet_images(files[0]) if files[0].suffix == ".parquet" else map(Path.read_bytes, files)

    def opened(content: bytes) -> Pixels | None:
        try:
            return load_crop(content, name)
        except ImageError:
            return None

    def judged(content: bytes) -> tuple[bytes | None, str | None]:
        return (None, None) if (pixels := opened(content)) is None else (content, teachers.label(pixels, wary))

    # Where much of a set is in a script that some teacher lacks, the rest may be too, and only too hard to tell.
    probes = [pixels for pixels in map(opened, itertools.islice(images(), _PROBES)) if pixels is not None]
    wary = sum(teachers.is_foreign(teachers.line_reading(each)) for each in probes) > _MOSTLY_FOREIGN * len(probes)
    log.info("Labelling %s%s.", name, ", which has much text in other scripts" * wary)
    count = kept = broken = 0
    for content, text in ordered_map(judged, images(), teachers.readers[0].threads):
        count, kept, broken = count + 1, kept + bool(text), broken + (content is None)
        if content and text:
            yield content, text
    log.info("The teachers agree on %d of its %d crops.%s", kept, count, f" {broken} can't be read." * bool(broken))
