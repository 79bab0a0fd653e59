"""Tables of image paths and labels, as programs write them and as spreadsheets save them again."""

import itertools
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from wildread.data.formats.boxes import BoxColumns, box_columns, by_photo
from wildread.data.formats.cells import Line, split_cells, table_lines
from wildread.data.formats.columns import choose_columns, is_header, is_image_header
from wildread.data.formats.entry import (
    SUFFIX,
    Entry,
    LabelledWord,
    NoLabelsError,
    Row,
    mentions_an_image,
    names_an_image,
    tidy,
)
from wildread.data.formats.json_files import parse
from wildread.data.formats.lines import unescaped
from wildread.data.formats.records import record_entry
from wildread.data.label_options import LabelFormat, LabelOptions
from wildread.errors import LabelError

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"
_IMAGE_THEN_SEPARATOR = re.compile(rf'{SUFFIX}"?\]? *([{_SEPARATORS}])(?! *"[^"]*{SUFFIX}")')
_OUTLINED_WORDS = re.compile(r'\[\s*\{.*"(points|transcription)"')
_REWRITTEN_NUMBER = re.compile(r"-?\d[.,]\d+E[+-]\d\d")
_COMMENT = re.compile(r"#|```")
_SAMPLE = 1000


def read_table(path: Path, lines: list[str], options: LabelOptions) -> Iterator[Row]:
    """Rows above the first image are titles or a header. A label may be PaddleOCR's list of outlined words."""
    separator = _separator(lines[:_SAMPLE], options)
    rows = table_lines(lines, separator)
    sample = list(itertools.islice(rows, _SAMPLE))
    header, start = _head(path, sample, separator, options)
    table = _Table(path, separator, header, [row.cells for row in sample[start:] if not _is_comment(row)], options)
    body = _body(path, itertools.chain(sample[start:], rows), header)
    if table.boxes:
        return by_photo(path, (table.box(row, table.boxes) for row in body), options)
    return (entry for row in body for entry in table.entries(row))


def _body(path: Path, rows: Iterator[Line], header: list[str]) -> Iterator[Line]:
    for row in rows:
        if _is_comment(row):
            log.info("%s, line %d: taken for a comment, as it names no image", path, row.number)
        elif row.cells != header:  # it comes again where two files were joined
            yield row


def _separator(lines: list[str], options: LabelOptions) -> str:
    """The one that follows the images' names or, if they end the rows, the one that sets them apart."""
    sample = [line for line in lines if line.strip()]
    following = [match[1] for line in sample if (match := _IMAGE_THEN_SEPARATOR.search(line))]
    if 2 * len(following) > len(sample):
        return max(_SEPARATORS, key=following.count)

    def fit(mark: str) -> tuple[int, ...]:
        rows = [cells for line in sample if len(cells := split_cells(line, mark)) > 1]
        return sum(map(_is_entry, rows)), sum(is_header(cells, options) for cells in rows[:10]), len(rows)

    return max(_SEPARATORS, key=fit)


def _is_entry(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(names_an_image, cells))


def _is_comment(row: Line) -> bool:
    return bool(_COMMENT.match(row.text)) and not any(row.cells[1:]) and not mentions_an_image(row.text)


def _head(path: Path, rows: list[Line], separator: str, options: LabelOptions) -> tuple[list[str], int]:
    """The header, if there is one, and the index of the first row of data."""
    first = next((n for n, row in enumerate(rows) if _is_entry(row.cells)), None)
    above = [n for n, row in enumerate(rows[:first]) if sum(map(bool, row.cells)) > 1 and row.text[0] != "#"]
    known = [n for n in above if is_header(rows[n].cells, options)]
    if first is None:  # names without a suffix
        known = [n for n in known if options.image_column or any(map(is_image_header, rows[n].cells))][:1]
        if not known and not (rows and options.image_column):
            raise NoLabelsError(f"{path}: no row has an image's path and a label, as in 'a01.png<TAB>Open late'")
        first, above = 0, []
    # A row such as `,Text` is data that lacks its image, so the fullest of the known rows is the header.
    header = max(known, key=lambda n: (sum(is_header([c], options) for c in rows[n].cells), n), default=None)
    if header is None and above and len(rows[above[-1]].cells) >= len(rows[first].cells) - 1:
        header = above[-1]
    start = header + 1 if header is not None and known else first
    for number, row in enumerate(rows[:start]):
        if mentions_an_image(row.text) and row.text[0] != "#":
            raise LabelError(f"{path}, line {row.number}: no {separator!r} between the image's path and its label")
        if not (known and number == header) and not row.text.startswith("sep="):
            log.info("%s, line %d: taken for a title or a header, as it names no image", path, row.number)
    return [] if header is None else rows[header].cells, start


class _Table:
    def __init__(
        self, path: Path, separator: str, header: list[str], body: list[list[str]], options: LabelOptions
    ) -> None:
        self.path, self.separator, self.named = path, separator, bool(options.text_column)
        self.boxes = box_columns(path, header, body, options)
        self.image, self.label = choose_columns(path, header, body, options, self.boxes.numbers if self.boxes else ())
        body = [cells for cells in body if len(cells) > 1]
        self.width = len(header) or min(map(len, body), default=0)
        filled = [n for cells in ([header] if header else body) for n in range(self.width) if cells[n]]
        self.last = max([self.image, self.label, *filled])
        """Columns after this, up to `width`, are a spreadsheet's padding."""
        while len(body) > 1 and all(len(cells) > self.width and not cells[-1] for cells in body):
            self.width += 1
        labels = [cells[self.label] for cells in body if len(cells) > self.label]
        self.photos = options.format is LabelFormat.PADDLE_DET or any(map(_OUTLINED_WORDS.match, labels))
        self.quotes_all = len(labels) > 1 and all(re.fullmatch('".*"', label) for label in labels)
        self.guards_formulas = header[:3] == ["path", "text", "confidence"]  # as `wildread read` writes
        self.is_easyocr = header[:2] == ["filename", "words"]

    def entries(self, row: Line) -> list[Row]:
        origin = f"{self.path}, line {row.number}"
        try:
            image = self._image(row)
            if self.photos:
                return [record_entry(origin, image, _json_list(self._label(row), "words"))]
            images = _json_list(image, "paths") if re.match(r'\[\s*"', image) else [image]
            return [Entry(origin, str(image), self._text(row)) for image in images]
        except LabelError as error:
            return [LabelError(f"{origin}: {error}")]

    def box(self, row: Line, columns: BoxColumns) -> tuple[int, str, LabelledWord | None] | LabelError:
        try:
            return row.number, self._image(row), columns.word(row.cells, self._text(row))
        except LabelError as error:
            return LabelError(f"{self.path}, line {row.number}: {error}")

    def _image(self, row: Line) -> str:
        if len(row.cells) <= max(self.image, self.label) or not row.cells[self.image]:
            raise LabelError(f"expected an image's path and a label, with {self.separator!r} between")
        return row.cells[self.image]

    def _text(self, row: Line) -> str:
        label = self._label(row)
        if self.quotes_all and re.fullmatch('".*"', label):
            label = unescaped(label[1:-1])
        elif formula := re.fullmatch(r'="([^"]*)"', label):  # the usual way to make Excel keep 007
            label = formula[1]
        elif _REWRITTEN_NUMBER.fullmatch(label):
            raise LabelError(
                f'a spreadsheet seems to have rewritten {label}; format the column as text, or write ="{label}"'
            )
        elif self.guards_formulas:
            label = re.sub(r"""(^|(?<=[; ]))'(?=[ "]*[-=+@])""", "", label)
        return tidy(label)

    def _label(self, row: Line) -> str:
        """Commas that nobody quoted belong to a label in the last column."""
        end, padding = len(row.cells), self.width - self.last - 1
        while end > max(self.last + 1, len(row.cells) - padding) and not row.cells[end - 1]:
            end -= 1
        extra, pieces = row.cells[self.last + 1 : end], row.text.split(self.separator)
        if extra and self.label == self.last and len(pieces) == len(row.cells):
            alone = not (padding or pieces[self.label].startswith('"'))
            if pieces[self.image].startswith('"'):  # a spreadsheet split the label, and then quoted every cell
                pieces = [re.sub('^"(.*)"$', r"\1", piece).replace('""', '"') for piece in pieces]
            if self.is_easyocr or (self.separator == "," and (alone or pieces[self.label + 1].startswith(" "))):
                return ",".join(pieces[self.label : end]).strip()
        if any(extra) and not (self.named and self.label == self.last):
            raise LabelError("more columns than the other rows have; quote the label, or give --text-column")
        return row.cells[self.label]


def _json_list(cell: str, of: str) -> list[object]:
    try:
        if isinstance(values := parse(cell), list):
            return values
    except json.JSONDecodeError, RecursionError:
        pass
    raise LabelError(f"the list of {of} is not a valid JSON list")
