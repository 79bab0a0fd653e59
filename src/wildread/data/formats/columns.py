"""Which column of a table, or key of a record, holds the image, and which the label."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wildread.data.formats.entry import NoLabelsError, names_an_image
from wildread.data.formats.records import has_outlines
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError

log = logging.getLogger(__name__)

_IMAGES = re.compile(r"(image|img|file|crop|photo|picture)(file)?(name|path|id)?|path")
_LABELS = re.compile(r"text|labels?(name)?|words?|transcript(ion)?|gt|groundtruth|instances")
_NEVER_LABELS = re.compile(
    r"(image|img|file|row)?(id|index)|unnamed\d+|notes?|remarks?|comments?|(image|img)?(width|height)|split|confidence|error|date"
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_image_header(name: str) -> bool:
    return bool(_IMAGES.fullmatch(_plain(name)))


def is_header(cells: Sequence[str], options: LabelOptions) -> bool:
    given = {_plain(name) for name in (options.image_column, options.text_column) if name and not name.isdigit()}
    return any(is_image_header(cell) or _LABELS.fullmatch(_plain(cell)) or _plain(cell) in given for cell in cells)


def choose_columns(
    path: Path, names: Sequence[str], rows: Sequence[Sequence[Any]], options: LabelOptions, boxes: Sequence[int] = ()
) -> tuple[int, int]:
    """The images' column and the labels', from the names, which may be none, and the first rows.

    `boxes` are the columns that hold a box's numbers.
    """
    width = max([len(names), *map(len, rows)])
    columns = [[row[n] for row in rows if n < len(row) and row[n] not in ("", None)] for n in range(width)]
    chooser = _Chooser(path, [*names, *[""] * (width - len(names))], columns)
    label = chooser.named(options.text_column) if options.text_column else None
    image = chooser.named(options.image_column) if options.image_column else chooser.images(but=label)
    if label is None:
        label = chooser.labels(image, len(names) or min((len(row) for row in rows if len(row) > 1), default=0), boxes)
    if image == label:
        raise LabelError(f"{path}: column {chooser.listed([image])} can't hold both the images and the labels")
    return image, label


class _Chooser:
    def __init__(self, path: Path, names: list[str], columns: list[list[Any]]) -> None:
        self.path, self.names, self.columns = path, names, columns
        self.plain, self.every = list(map(_plain, names)), range(len(names))

    def listed(self, numbers: Sequence[int]) -> str:
        return ", ".join(self.names[number] or str(number + 1) for number in numbers)

    def named(self, wanted: str) -> int:
        if found := [n for n in self.every if self.names[n] == wanted or self.plain[n] == _plain(wanted) != ""]:
            return next((n for n in found if self.names[n] == wanted), found[0])
        if wanted.isdecimal() and int(wanted) - 1 in self.every:
            return int(wanted) - 1
        raise LabelError(f"{self.path}: no column {wanted!r} among {self.listed(self.every)}")

    def images(self, but: int | None) -> int:
        others = [n for n in self.every if n != but]
        # Pixels beat a path: Hugging Face sets often keep the name of a file that is long gone.
        found = [n for n in others if any(map(_holds_pixels, self.columns[n]))]
        if not found:
            counts = {n: sum(map(names_an_image, self.columns[n])) for n in others}
            found = [n for n in others if 2 * counts[n] > max(counts.values())]
        headed = [n for n in found or others if is_image_header(self.names[n])]
        found = headed or found
        if not found:
            raise NoLabelsError(f"{self.path}: none of {self.listed(self.every)} holds images; give --image-column")
        if len(found) > 1:
            raise LabelError(f"{self.path}: the images could be in any of {self.listed(found)}; give --image-column")
        return found[0]

    def labels(self, image: int, width: int, boxes: Sequence[int]) -> int:
        others = [n for n in range(width) if n != image and n not in boxes]
        found = [n for n in others if _LABELS.fullmatch(self.plain[n])]
        found = [n for n in found if any(map(has_outlines, self.columns[n]))] or found
        if len(found) > 1:  # beside the text, `label` may be a class number
            found = [n for n in found if self.plain[n] == "text" or not self._is_no_text(n)] or found
        if not found:
            possible = [n for n in others if not _NEVER_LABELS.fullmatch(self.plain[n])]
            found = [n for n in possible if self.columns[n] and not self._counts_rows(n, image)] or possible[:1]
            if not any(self.names) and found[1:] and found[0] == 1 and self._only_describe(found[1:]):
                log.info("%s: taking the labels from column 2, and passing over %s", self.path, self.listed(found[1:]))
                return 1
        if not found:
            raise LabelError(f"{self.path}: none of {self.listed(self.every)} holds labels; give --text-column")
        if len(found) > 1:
            raise LabelError(
                f"{self.path}: several columns could hold the label ({self.listed(found)}); "
                "give --text-column, or head only that one 'text'"
            )
        return found[0]

    def _only_describe(self, later: list[int]) -> bool:
        """Whether later columns are PaddleOCR's sizes, or stay the same while the second one's words vary."""
        if later == [2, 3] and all(re.fullmatch(r"\d[\d.E+]*", str(v)) for n in later for v in self.columns[n]):
            return True
        words = map(str, self.columns[1][1:])
        varied = len(set(words)) > 1 and not self._is_no_text(1)
        return varied and all(len(set(map(str, self.columns[n][1:]))) <= 1 for n in later)

    def _is_no_text(self, number: int) -> bool:
        return all(not isinstance(value, str) or value.isdigit() for value in self.columns[number])

    def _counts_rows(self, number: int, image: int) -> bool:
        """pandas writes its index first, under an empty name."""
        return number == 0 < image and not self.names[0] and any(self.names)


def _holds_pixels(value: object) -> bool:
    return isinstance(value, bytes) or (isinstance(value, dict) and bool({"bytes", "path"} & value.keys()))
