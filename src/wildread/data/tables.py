"""Tables of image paths and labels, as programs write them and as spreadsheets save them again."""

import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from wildread.errors import LabelError
from wildread.files import read_lines
from wildread.imaging.load import SUFFIXES

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"
_LABEL_HEADERS = ("text", "label", "labels", "words", "word", "transcription", "gt", "ground_truth")
_IMAGE = re.compile(rf"({'|'.join(map(re.escape, sorted(SUFFIXES)))})$", re.IGNORECASE)
_IMAGE_THEN_SEPARATOR = re.compile(rf'{_IMAGE.pattern[:-1]}"? *([{_SEPARATORS}])', re.IGNORECASE)


def read_table(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each row's line number, image path and label. Rows above the first image are titles or a header."""
    lines = read_lines(path)
    separator = _separator(path, lines)
    rows = [(number, line, _cells(line, separator)) for number, line in enumerate(lines, 1)]
    rows = [row for row in rows if any(row[2])]
    first = next((n for n, (_, _, cells) in enumerate(rows) if _is_entry(cells)), None)
    if first is None:
        raise LabelError(f"{path}: no row has an image's path and a label, as in 'a01.png<TAB>Open late'")
    above, body = [cells for _, _, cells in rows[:first]], rows[first:]
    for number, _, cells in rows[:first]:
        if any(_IMAGE.search(word) for cell in cells for word in re.split(f"[ {_SEPARATORS}]", cell)):
            raise LabelError(f"{path}, line {number}: no {separator!r} between the image's path and its label")
        if not any(cell.lower() in _LABEL_HEADERS for cell in cells):
            log.info("%s, line %d: taken for a title or a header, as it names no image", path, number)
    image, label, last = _columns(path, above, [cells for _, _, cells in body])

    for number, line, cells in body:
        if cells in above:  # the header again, where two files were joined
            continue
        if len(cells) <= max(image, label) or not cells[image]:
            raise LabelError(f"{path}, line {number}: expected an image's path and a label, with {separator!r} between")
        text = cells[label]
        if any(cells[last + 1 :]):
            if separator == "\t" or label != last:
                raise LabelError(f"{path}, line {number}: more columns than the other rows have")
            text = line.split(separator, label)[-1].strip()  # separators that nobody quoted
        yield number, cells[image], text


def _separator(path: Path, lines: list[str]) -> str:
    """The one that follows the images' names or, if they end the rows, the one that sets them apart."""
    sample = [line for line in lines[:500] if line.strip()]
    following = [match[2] for line in sample if (match := _IMAGE_THEN_SEPARATOR.search(line))]
    if 2 * len(following) > len(sample):
        return max(_SEPARATORS, key=following.count)
    return max(_SEPARATORS, key=lambda mark: sum(_is_entry(_cells(line, mark)) for line in sample))


def _cells(line: str, separator: str) -> list[str]:
    if separator != "\t":
        try:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, strict=True), [])]
        except csv.Error:  # a label's own quotation marks
            return [cell.strip() for cell in line.split(separator)]
    # Programs write tabs with no quoting, so `"OPEN"` is a label with quotation marks. A spreadsheet
    # quotes every cell, or those with a mark that it doubles or a comma.
    cells = [cell.strip() for cell in line.split("\t")]
    quoted = [bool(re.fullmatch(r'"([^"]|"")*"', cell)) for cell in cells]
    all_quoted = set(cells) == {'""'} or any(
        q and _IMAGE.search(cell[:-1]) for q, cell in zip(quoted, cells, strict=True)
    )
    return [
        cell[1:-1].replace('""', '"').strip() if q and (all_quoted or re.search('[",]', cell[1:-1])) else cell
        for q, cell in zip(quoted, cells, strict=True)
    ]


def _is_entry(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_IMAGE.search, cells))


def _columns(path: Path, above: list[list[str]], body: list[list[str]]) -> tuple[int, int, int]:
    """The columns of the images and of the labels, and the last column."""
    image = next(column for column, cell in enumerate(body[0]) if _IMAGE.search(cell))
    for header in reversed(above):
        names = [re.sub(r"[ -]", "_", cell.lower()) for cell in header]
        named = [column for column, name in enumerate(names) if name in _LABEL_HEADERS and column != image]
        if len(named) > 1:
            raise LabelError(f"{path}: the label could be in any of the columns {', '.join(header[n] for n in named)}")
        if named:
            return image, named[0], len(names) - 1

    width = min(len(cells) for cells in body if len(cells) > 1)
    others = [c for c in range(width) if c != image and any(cells[c] for cells in body if len(cells) > c)]
    sizes_follow = others == [1, 2, 3] and all(cell.isdigit() for cells in body for cell in cells[2:4])  # PaddleOCR
    if len(others) > 1 and not sizes_follow:
        raise LabelError(f"{path}: several columns could hold the label; add a header that calls it 'text'")
    return image, others[0] if others else int(image == 0), width - 1
