"""The values of a JSON record or a Parquet row, as an entry."""

from typing import Any

from wildread.data.formats.entry import Entry, LabelledWord, Row, label_text, labelled_word, photo_entry
from wildread.data.formats.outlines import outline, upright
from wildread.errors import LabelError

_OUTLINES = ("polygon", "points", "bbox")
_PADDLE_ILLEGIBLE = ("*", "TEMPORARY", "待识别")  # PPOCRLabel's last two mean "not yet labelled"


class Number(str):
    """A JSON number as it was written, so that 36.80 keeps its zero."""


def record_entry(origin: str, image: Any, label: Any, label_name: str = "text", named: bool = False) -> Row:
    """`named` says that the user chose the label's column."""
    if isinstance(image, dict):
        image = image.get("bytes") or image.get("path")
    if not image or not isinstance(image, bytes | str):
        return LabelError(f"{origin}: the image has neither bytes nor a path")
    # MMOCR lists a crop's one text as it does a photo's words, but without an outline.
    if isinstance(label, list) and (len(label) != 1 or has_outlines(label)):
        return photo_entry(origin, image, label, _word)
    if isinstance(label, list):
        label = label[0].get("text") if isinstance(label[0], dict) else label[0]
    try:
        if isinstance(label, Number | int) and not named and label_name.casefold() in ("label", "labels"):
            raise LabelError(f"{label_name} is {label}, which may be a class number; give --text-column")
        return Entry(origin, image, label_text(label, label_name))
    except LabelError as error:
        return LabelError(f"{origin}: {error}")


def has_outlines(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(word, dict) and word.keys() & _OUTLINES for word in value)


def _word(fields: Any) -> LabelledWord:
    key = next((key for key in _OUTLINES if key in fields), None) if isinstance(fields, dict) else None
    if not key:
        raise LabelError(f"no outline ({' or '.join(_OUTLINES)})")
    points, ignore = fields[key], bool(fields.get("ignore") or fields.get("difficult"))
    lone = ignore and isinstance(points, list) and len(points) == 1  # Total-Text marks some illegible text by a point
    polygon = outline(points * 2 if lone else points)
    if "transcription" not in fields:
        return labelled_word(polygon, fields.get("text"), ignore)
    # PPOCRLabel, which always writes `difficult`, starts a box at the corner where the drag began.
    level = all(len(set(coordinates)) == 2 for coordinates in zip(*polygon, strict=True))
    polygon = upright(polygon) if level or "difficult" in fields else polygon
    return labelled_word(polygon, fields["transcription"], ignore or fields["transcription"] in _PADDLE_ILLEGIBLE)
