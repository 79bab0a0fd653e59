"""Tables and lists of records in which each row is one box of a photo."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wildread.data.formats.entry import Entry, LabelledWord, Row, labelled_word, names_an_image, refuse_class_names
from wildread.data.formats.outlines import outline, upright
from wildread.data.label_options import LabelFormat, LabelOptions
from wildread.errors import LabelError

_CORNERS = [
    "x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3", "xmin ymin xmax ymax", "minx miny maxx maxy", "x0 y0 x1 y1",
    "x1 y1 x2 y2", "x y x2 y2", "left top right bottom", "xtl ytl xbr ybr",
]  # fmt: skip
_TOP_LEFTS = ["x y", "left top", "xmin ymin", "x0 y0", "x1 y1"]
_CENTRES = ["cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre"]
_LAYOUTS = _CORNERS + [f"{place} {size}" for place in _TOP_LEFTS + _CENTRES for size in ("w h", "width height")]
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9][.,]\d{3}")
_OUTLINE = re.compile(r"(bounding|b)?box|rect|points|coord(inate)?s|polygon|")
_NO_PLACE = re.compile(r"text|label|.*id|index|conf.*|.*score|count|length|year|month|day")
_LIST = re.compile(r"[\[(\s'\"]*(-?[\d.]+[][()\s,;'\"]+){3,}-?[\d.]+[])\s'\"]*")


class BoxColumns(NamedTuple):
    numbers: list[int]
    layout: str

    def word(self, row: Sequence[Any], text: Any) -> LabelledWord | None:
        """A row with neither a box nor a text lists a photo that has no words."""
        cells = [str(row[n]) if n < len(row) and row[n] is not None else "" for n in self.numbers]
        if not (any(cells) or text):
            return None
        # 1.210 may be a thousand and more, unless another of the numbers has that mark for its decimals.
        marks = {mark for cell in cells if not _THOUSANDS.fullmatch(cell) for mark in cell}
        if not all(_NUMBER.fullmatch(cell) and (not _THOUSANDS.fullmatch(cell) or cell[1] in marks) for cell in cells):
            raise LabelError(f"the box ({' '.join(cells)[:60]}) is not {len(cells)} plain numbers")
        values = [float(cell.replace(",", ".")) for cell in cells]
        if self.layout.rsplit(" ", 2)[0] in _CENTRES:
            values[:2] = values[0] - values[2] / 2, values[1] - values[3] / 2
        polygon = outline(values, sized=self.layout not in _CORNERS)
        return labelled_word(polygon if len(cells) > 4 else upright(polygon), text)


def box_columns(
    path: Path, names: Sequence[str], rows: Sequence[Sequence[Any]], options: LabelOptions
) -> BoxColumns | None:
    """None where the rows are crops. A format that the user names says that they are, whatever else they hold."""
    if options.format not in (None, LabelFormat.BOXES):
        return None
    plain = [re.sub(r"^(bounding|b)?box(?=.)|(px|pixels)$", "", re.sub(r"[\W_]", "", name.lower())) for name in names]
    for layout in _LAYOUTS:
        if set(layout.split()) <= set(plain):
            return BoxColumns([plain.index(name) for name in layout.split()], layout)
    if options.format or _seem_boxes(plain, [row for row in rows if len(row) > 1]):
        raise LabelError(
            f"{path}: its rows seem to hold boxes, but not what their numbers mean; give the columns x, y, w, h or "
            "xmin, ymin, xmax, ymax under those names, or, if the images are crops, give the file's --label-format"
        )
    return None


def _seem_boxes(names: list[str], rows: list[Sequence[Any]]) -> bool:
    """Whether an image comes with four numbers in a row, or with a list of them, that no header explains."""
    if "chars" in names or not any(names_an_image(c) or isinstance(c, bytes | dict) for row in rows for c in row):
        return False  # `wildread read --crop` writes an outline with its `chars`
    run = 0
    for name, column in zip([*names, *[""] * len(rows[0])], zip(*rows, strict=False), strict=False):
        cells = [str(cell) for cell in column if cell not in ("", None) and not isinstance(cell, bytes | dict)]
        run = run + 1 if cells and all(map(_NUMBER.fullmatch, cells)) and not _NO_PLACE.fullmatch(name) else 0
        if run == 4 or (cells and _OUTLINE.fullmatch(name) and all(map(_LIST.fullmatch, cells))):
            return True
    return False


def by_photo(
    path: Path, boxes: Iterable[tuple[int, str, LabelledWord | None] | LabelError], options: LabelOptions
) -> Iterator[Row]:
    """From each box's line, image and word. A photo's rows needn't be together."""
    photos: dict[str, list[tuple[int, LabelledWord]]] = {}
    faults = []
    for box in boxes:
        if isinstance(box, LabelError):
            faults.append(box)
        else:
            line, image, word = box
            photos.setdefault(image, []).extend([(line, word)] if word else [])
    refuse_class_names(path, (word for words in photos.values() for _, word in words), options)
    for image, words in photos.items():
        yield Entry(str(path), image, [word for _, word in words], tuple(line for line, _ in words))
    yield from faults
