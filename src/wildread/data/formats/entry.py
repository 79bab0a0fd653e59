"""What every format is read into: a set of entries, each an image and its label."""

import pickle
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np

from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError
from wildread.imaging.load import SUFFIXES
from wildread.results import Polygon
from wildread.text.normalise import plain_punctuation

ILLEGIBLE = "###"
CLASS_NAME = re.compile(r"(?i)text|word|line|object|display|meter|(licen[cs]e|number|car)?[ _-]?plate")

_UNREADABLE_SUFFIXES = {".jp2", ".pbm", ".pgm", ".ppm", ".svg"}  # so that their rows aren't taken for titles
SUFFIX = f"(?i:{'|'.join(map(re.escape, sorted(SUFFIXES | _UNREADABLE_SUFFIXES)))})"
"""A regular expression for the end of an image's name."""
_MENTION = re.compile(rf"{SUFFIX}\b")
_NAME = re.compile(rf'{SUFFIX}("\s*\])?$')  # PaddleOCR may give a list of names
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: 0x20}


class LabelledWord(NamedTuple):
    polygon: Polygon
    text: str
    ignore: bool = False
    """Illegible: finding it is neither a hit nor a miss."""


class Entry(NamedTuple):
    origin: str
    """The file and the line or row, for messages."""
    image: bytes | str
    """A file's content, or its path as the labels write it."""
    label: str | list[LabelledWord]
    word_lines: tuple[int, ...] = ()
    """Where each word has a line of its own."""


Row = Entry | LabelError
"""A faulty row doesn't end a set, so that `data check` can list them all."""


class NoLabelsError(LabelError):
    """A file is in no label format at all, as a README is."""


class Rows(Protocol):
    def __len__(self) -> int: ...

    def read(self, rng: Random | None = None) -> Iterator[Row]:
        """Every row once. With `rng`, in as random an order as the format allows."""


class PackedRows:
    """Rows in one block of memory, a third the size of their objects, which forked processes can share."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._content, self._ends = bytearray(), array("q", [0])
        for row in rows:
            self._content += pickle.dumps(tuple(row) if isinstance(row, Entry) else row)
            self._ends.append(len(self._content))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def read(self, rng: Random | None = None) -> Iterator[Row]:
        for number in scattered(len(self), rng):
            row = pickle.loads(self._content[self._ends[number] : self._ends[number + 1]])
            yield Entry(*row) if isinstance(row, tuple) else row


def scattered(count: int, rng: Random | None) -> Iterator[int]:
    """Each number under `count` once, without a list of them: in order or, with `rng`, by long strides."""
    start, stride = 0, 1
    if rng and count:
        start, stride = rng.randrange(count), rng.randint(count // 4 + 1, count // 2 + 1)
        while np.gcd(stride, count) > 1:
            stride += 1
    return ((start + step * stride) % count for step in range(count))


def names_an_image(cell: object) -> bool:
    return isinstance(cell, str) and bool(_NAME.search(cell))


def mentions_an_image(line: str) -> bool:
    return bool(_MENTION.search(line))


def lists_images(lines: list[str]) -> bool:
    return 2 * sum(map(mentions_an_image, lines)) > sum(map(bool, lines))


def label_text(value: Any, name: str = "the text") -> str:
    if value is None:
        raise LabelError(f"{name} is missing")
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise LabelError(f"{name} is {value!r:.40}, not a string")
    return tidy(str(value))


def labelled_word(polygon: Polygon, written: Any, ignore: bool = False) -> LabelledWord:
    text = "" if ignore and written is None else label_text(written)
    return LabelledWord(polygon, text, ignore or text == ILLEGIBLE)


def photo_entry(origin: str, image: Any, items: Iterable[Any], word: Callable[[Any], LabelledWord]) -> Row:
    """`word` reads each of the items."""
    if not image or not isinstance(image, bytes | str):
        return LabelError(f"{origin}: the photo has no name")
    words: list[LabelledWord] = []
    try:
        for item in items:
            words.append(word(item))
    except LabelError as error:
        return LabelError(f"{origin}, word {len(words) + 1}: {error}")
    return Entry(origin, image, words)


def refuse_class_names(path: Path, words: Iterable[LabelledWord], options: LabelOptions) -> None:
    """Boxes drawn for an object detector are labelled by what they are, not by what they say."""
    texts = [word.text for word in words if not word.ignore]
    if len(texts) > 1 and all(map(CLASS_NAME.fullmatch, texts)) and not options.text_column:
        raise LabelError(
            f"{path}: the boxes are labelled with classes such as {texts[0]!r}, not with their texts; "
            "if those are the texts, name their column or key with --text-column"
        )


def tidy(label: str) -> str:
    """Without the differences that come from a keyboard or an editor, and that no image shows."""
    if not label.isascii():
        label = plain_punctuation(unicodedata.normalize("NFC", label).translate(_INVISIBLE))
        if (narrow := label.translate(_FULL_WIDTH)).isascii():  # among Chinese or Japanese, the width is meant
            label = narrow
    return " ".join(label.split())
