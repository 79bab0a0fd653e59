"""LabelMe: one JSON file a photo."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from wildread.data.formats.entry import (
    CLASS_NAME,
    Entry,
    LabelledWord,
    Row,
    labelled_word,
    photo_entry,
    refuse_class_names,
)
from wildread.data.formats.json_files import parse_whole
from wildread.data.formats.outlines import outline, upright
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError
from wildread.files import Lines

_PHOTO = re.compile(r'"imageData"\s*:\s*"[^"]*"')


def is_labelme(lines: list[str]) -> bool:
    return all(any(key in line for line in lines) for key in ('"shapes"', '"imagePath"'))


def without_photo(path: Path, text: Lines) -> Lines:
    """A file may hold a copy of its photo. That is kept only if the photo itself isn't there, to save memory."""
    with suppress(LabelError, KeyError, TypeError, AttributeError):
        if os.path.isfile(path.parent / parse_whole(path, text.lines)["imagePath"].replace("\\", "/")):  # noqa: PTH113
            return text._replace(lines=[_PHOTO.sub('"imageData": null', line) for line in text.lines])
    return text


def read_labelme(files: Mapping[Path, list[str]], options: LabelOptions) -> Iterator[Row]:
    rows = [_photo(path, lines, options) for path, lines in files.items()]
    words = (word for row in rows if isinstance(row, Entry) and isinstance(row.label, list) for word in row.label)
    refuse_class_names(next(iter(files)), words, options)
    return iter(rows)


def _photo(path: Path, lines: list[str], options: LabelOptions) -> Row:
    try:
        whole = parse_whole(path, lines)
    except LabelError as error:
        return error
    if not (isinstance(whole, dict) and isinstance(whole.get("shapes"), list)):
        return LabelError(f"{path}: no list of shapes")
    image = whole.get("imagePath")
    with suppress(ValueError, TypeError):
        image = base64.b64decode(whole.get("imageData") or "") or image
    return photo_entry(str(path), image, whole["shapes"], partial(_word, options.text_column))


def _word(key: str | None, shape: Any) -> LabelledWord:
    kind = (shape.get("shape_type") or "polygon") if isinstance(shape, dict) else None
    if kind not in ("rectangle", "polygon", "oriented_rectangle", "rotation", "quadrilateral"):
        raise LabelError(f"the shape is {kind!r}, not a rectangle or a polygon")
    # X-AnyLabeling keeps the class in `label`, and the text in `description`.
    described = shape.get("description") and CLASS_NAME.fullmatch(str(shape.get("label")))
    text = shape.get(key or ("description" if described else "label"))
    return labelled_word(upright(outline(shape.get("points"))), text, bool(shape.get("difficult")))
