"""Labelled crops, from a label file of any format. Photos give their words, cut out."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from wildread.data.formats.entry import Entry, LabelledWord
from wildread.data.formats.recognise import LabelSet, label_sets
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.errors import ImageError, LabelError
from wildread.imaging.load import load_image
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.results import Polygon

if TYPE_CHECKING:
    from wildread.data.framing import WordInContext

__all__ = ["LabelOptions", "LabelSet", "LabelledCrop", "label_sets", "read_labels"]

Item = TypeVar("Item")

_CUT_SIDE = 64


class LabelledCrop(NamedTuple):
    source: bytes | Path
    text: str
    origin: str
    """The file and the line or row, for messages."""
    fault: str = ""
    """Why a word couldn't be cut from its photo."""
    surroundings: "WordInContext | None" = None

    @property
    def name(self) -> str:
        return f"{self.origin}: {self.source}" if isinstance(self.source, Path) else self.origin

    def load(self) -> Pixels:
        if self.fault:
            raise ImageError(f"{self.origin}: {self.fault}")
        return load_image(self.source, self.name)


def read_labels(path: Path, options: LabelOptions = BY_CONTENT) -> Iterator[LabelledCrop]:
    """Every crop of a label file, or of a folder of them."""
    for labels in label_sets(path, options):
        yield from strictly(crops_of(labels))


def strictly(rows: Iterable[Item | LabelError]) -> Iterator[Item]:
    """Stop at the first faulty row."""
    for row in rows:
        if isinstance(row, LabelError):
            raise row
        yield row


def crops_of(
    labels: LabelSet, rng: Random | None = None, surrounded: bool = False
) -> Iterator[LabelledCrop | LabelError]:
    """With `rng`, in a scattered order. Words marked illegible are no crops.

    If `surrounded`, each word of a photo also keeps what lies around it.
    """
    for row in labels.read(rng):
        if isinstance(row, LabelError):
            yield row
        elif isinstance(label := row[0].label, str):
            yield LabelledCrop(row[1], label, row[0].origin)
        else:
            yield from _words(row[0], label, row[1], surrounded)


def _words(entry: Entry, words: list[LabelledWord], source: bytes | Path, surrounded: bool) -> Iterator[LabelledCrop]:
    from wildread.data.framing import WordInContext  # on demand, as sets of crops need no OpenCV

    try:
        photo, fault = load_image(source, str(source) if isinstance(source, Path) else "the photo"), ""
    except ImageError as error:
        photo, fault = None, str(error)
    for number, word in enumerate(words):
        if word.ignore:
            continue
        place = f"line {entry.word_lines[number]}" if entry.word_lines else f"word {number + 1}"
        content, why = io.BytesIO(), fault if photo is None else _why_not(word, photo)
        around = None
        if photo is not None and not why:
            Image.fromarray(cut(photo, word.polygon)).save(content, "PNG", compress_level=1)
            around = WordInContext.of(photo, word.polygon) if surrounded else None
        yield LabelledCrop(content.getvalue(), word.text, f"{entry.origin}, {place}", why, around)


def _why_not(word: LabelledWord, photo: Pixels) -> str:
    middle, (height, width) = np.mean(word.polygon, 0), photo.shape[:2]
    if not (0 <= middle[0] <= width and 0 <= middle[1] <= height):
        return f"the outline lies outside the photo, which is {width}×{height}"
    if np.ptp(word.polygon, axis=0).min() < 2:
        return "the outline is under 2 pixels across"
    return "" if word.text else "the outline has no text"


def cut(photo: Pixels, polygon: Polygon) -> Pixels:
    return TextRegion.of(polygon).cut(photo, _CUT_SIDE)
