"""The values of a JSON record or a Parquet row, as an entry."""

from typing import Any

import numpy as np

from wildread.data.formats.entry import ILLEGIBLE, Entry, LabelledWord, Row, tidy
from wildread.errors import LabelError
from wildread.results import Polygon

_OUTLINES = ("polygon", "points", "bbox")


class Number(str):
    """A JSON number as it was written, so that 36.80 keeps its zero."""


def record_entry(origin: str, image: Any, label: Any, label_name: str = "text", named: bool = False) -> Row:
    """`named` says that the user chose the label's column."""
    if isinstance(image, dict):
        image = image.get("bytes") or image.get("path")
    if not image or not isinstance(image, bytes | str):
        return LabelError(f"{origin}: the image has neither bytes nor a path")
    try:
        if isinstance(label, list) and not _is_one_text(label):
            return Entry(origin, image, [_word(word, number) for number, word in enumerate(label, 1)])
        if isinstance(label, list):
            label = label[0].get("text") if isinstance(label[0], dict) else label[0]
        if isinstance(label, Number | int) and not named and label_name.casefold() in ("label", "labels"):
            raise LabelError(f"{label_name} is {label}, which may be a class number; give --text-column")
        return Entry(origin, image, _text(label, label_name))
    except LabelError as error:
        return LabelError(f"{origin}: {error}")


def _is_one_text(label: list[Any]) -> bool:
    """MMOCR lists a crop's one text as it does a photo's words, but without an outline."""
    return len(label) == 1 and not (isinstance(label[0], dict) and label[0].keys() & _OUTLINES)


def _text(value: Any, name: str) -> str:
    if value is None:
        raise LabelError(f"{name} is missing")
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise LabelError(f"{name} is {value!r:.40}, not a string")
    return tidy(str(value))


def _word(fields: Any, number: int) -> LabelledWord:
    key = next((key for key in _OUTLINES if key in fields), None) if isinstance(fields, dict) else None
    if not key:
        raise LabelError(f"word {number} has no outline ({' or '.join(_OUTLINES)})")
    ignore = bool(fields.get("ignore") or fields.get("difficult"))
    written = fields.get("text", fields.get("transcription"))
    text = "" if ignore and written is None else _text(written, f"the text of word {number}")
    try:
        return LabelledWord(outline(fields[key]), text, ignore or text == ILLEGIBLE)
    except (ValueError, TypeError):
        raise LabelError(f"the {key} of word {number} is not a list of x and y") from None


def outline(numbers: Any) -> Polygon:
    """From points, from a flat list of x and y, or from left, top, right and bottom."""
    points = np.array(numbers, float)
    if points.shape[1:] not in ((), (2,)) or not points.size or not (abs(points) < 1e7).all():
        raise ValueError(numbers)
    corners = [(x, y) for x, y in points.reshape(-1, 2).tolist()]
    if len(corners) != 2:
        return corners
    (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
