"""CSV, whose cells a spreadsheet won't run."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from wildread.escaping import printable
from wildread.writers.row import Row, StoredRow
from wildread.writers.stream import StreamWriter

COLUMNS = ["path", "text", "confidence", "error", "page", "start", "end"]
"""A new column goes last. A file with only the first four or more gains the rest when it is resumed."""
_HEADERS = {",".join(COLUMNS[:count]).encode(): count for count in range(4, len(COLUMNS) + 1)}
_MARK = "\ufeff"

_FORMULA = re.compile(r"""(?:^|(?<=[;\n]))(?=[^\S\n]*(?:"[^\S\n]*)*[-+=@])(?![-+]\d[\d.,]*%?(?:[;\n]|\Z))""")
"""Where a formula could start. An Excel that splits at semicolons also splits at a line break within our quotes."""
_CELL = rb'(?:"(?:[^"]|"")*+"|[^",\r\n]*+)'
_ROW = re.compile(rb"(?:%b,)*+%b\r?\n" % (_CELL, _CELL))
_START_OF_ROW = re.compile(rb'(?:%b,)*+(?:%b\r?|"(?:[^"]|"")*+)' % (_CELL, _CELL))
_END_OF_ROW = re.compile(rb",\d\.\d+(?:e-\d+)?,[,\d.]*\r?\n|\n.*,,,.*\n")


class CsvWriter(StreamWriter):
    def head(self) -> str:
        # Excel needs the mark to show accents. A program at the end of a pipe would take it for part of the header.
        return _MARK * (self.on_disk and (bool(self.path) or self.is_empty())) + ",".join(COLUMNS) + "\n"

    def render(self, row: Row) -> str:
        return csv_row(row) + "\n"

    def parse(self, lines: Iterable[bytes]) -> Iterator[StoredRow]:
        numbered = enumerate(lines, 1)
        header = next(numbered, (1, b""))[1].rstrip(b"\0")  # a power cut can leave zeros at the end
        if not header.endswith(b"\n") and self.head().encode().startswith(header):
            return
        if not (count := _HEADERS.get(header.removeprefix(_MARK.encode()).rstrip(b"\r\n"))):
            raise ValueError(f"its first line is not {','.join(COLUMNS)}")
        record, quotes, first = bytearray(), 0, 2
        for number, line in numbered:
            record += line
            quotes += line.count(b'"')
            if quotes % 2 or not line.endswith(b"\n"):  # within a cell, or cut off
                continue
            if record.strip(b",\r\n"):
                yield _stored(bytes(record), count, first)
            record, first = bytearray(), number + 1
        # What is left was cut off, unless a stray quote made whole rows look like the inside of a cell.
        if not _START_OF_ROW.fullmatch(record.rstrip(b"\0")) or _END_OF_ROW.search(record):
            raise _not_a_row(first)


def _stored(record: bytes, count: int, number: int) -> StoredRow:
    try:
        cells = dict(zip(COLUMNS[:count], next(csv.reader([record.decode()])), strict=True))
        page = int(cells["page"]) if cells.get("page") else None
    except ValueError, csv.Error:
        raise _not_a_row(number) from None
    if not _ROW.fullmatch(record):
        raise _not_a_row(number)
    content = record.rstrip(b"\r\n") + b"," * (len(COLUMNS) - count) + b"\n"
    return StoredRow(cells["path"], page, bool(cells["error"]), content, bool(cells.get("start")))


def _not_a_row(number: int) -> ValueError:
    return ValueError(f"line {number} is not one of wildread's rows; if it was edited, check its quotes and commas")


def csv_row(row: Row) -> str:
    text, confidence = ("", "") if row.result is None else (row.result.text, row.result.confidence)
    text, path, line = "\n".join(map(printable, text.split("\n"))), printable(row.path), io.StringIO()
    path = "./" + path if _FORMULA.match(path) else path
    error = _inert(printable(row.error or ""))
    csv.writer(line).writerow([_inert(path), _inert(text), confidence, error, row.page, *row.times])
    return line.getvalue().removesuffix("\r\n")


def _inert(cell: str) -> str:
    """A signed number is safe as it is."""
    return _FORMULA.sub("'", cell)
