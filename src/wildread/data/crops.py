"""A labelled crop, and the crops that a photo's words are cut into."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from wildread.data.formats.entry import Entry, LabelledWord
from wildread.errors import ImageError
from wildread.imaging.load import load_image
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.results import Polygon

if TYPE_CHECKING:
    from wildread.data.framing import WordInContext


_CUT_SIDE = 64


class LabelledCrop(NamedTuple):
    source: bytes | Path
    text: str
    origin: str
    """The file and the line or row, for messages."""
    fault: str = ""
    """Why a word couldn't be cut from its photo."""
    surroundings: WordInContext | None = None

    @property
    def name(self) -> str:
        return f"{self.origin}: {self.source}" if isinstance(self.source, Path) else self.origin

    def load(self) -> Pixels:
        if self.fault:
            raise ImageError(f"{self.origin}: {self.fault}")
        return load_image(self.source, self.name)


def crops_in(entry: Entry, source: bytes | Path, surrounded: bool = False) -> Iterator[LabelledCrop]:
    if isinstance(entry.label, str):
        yield LabelledCrop(source, entry.label, entry.origin)
    else:
        yield from _words(entry, entry.label, source, surrounded)


def _words(entry: Entry, words: list[LabelledWord], source: bytes | Path, surrounded: bool) -> Iterator[LabelledCrop]:
    if surrounded:  # only training has OpenCV
        from wildread.data.framing import WordInContext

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
