"""CSV, whose cells a spreadsheet won't run."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from wildread.escaping import printable
from wildread.writers.row import Row, StoredRow
from wildread.writers.stream import StreamWriter

CSV_HEADER = "path,text,confidence,error"
_NUMBER = re.compile(r"[-+]\d[\d.,]*%?")


class CsvWriter(StreamWriter):
    def head(self) -> str:
        # Excel needs the mark to show accents. A program at the end of a pipe would take it for part of the header.
        return ("\ufeff" if self.on_disk and self.is_empty() else "") + CSV_HEADER + "\n"

    def render(self, row: Row) -> str:
        return csv_row(row) + "\n"

    def parse(self, lines: Iterable[bytes]) -> Iterator[StoredRow]:
        end, row, quotes, header = 0, [], 0, CSV_HEADER.encode("utf-8-sig")
        for number, line in enumerate(lines, 1):
            end += len(line)
            if number == 1:
                cut_off = header.startswith(line.rstrip(b"\0"))
                if not cut_off and line.rstrip(b"\r\n") not in (header, CSV_HEADER.encode()):
                    raise ValueError(f"its first line is not {CSV_HEADER}")
                continue
            row.append(line)
            quotes += line.count(b'"')
            if quotes % 2 or not line.endswith(b"\n"):  # within a cell, or cut off
                continue
            try:
                if any(cells := next(csv.reader([b"".join(row).decode()]))):
                    path, _, _, error = cells
                    yield StoredRow(path, bool(error), end)
            except (ValueError, csv.Error):
                raise ValueError(f"line {number} is not one of wildread's rows") from None
            row.clear()


def csv_row(row: Row) -> str:
    text, confidence = ("", "") if row.result is None else (row.result.text, row.result.confidence)
    text, line = "\n".join(map(printable, text.split("\n"))), io.StringIO()
    cells = [_inert(printable(row.path), "./"), _inert(text), confidence, _inert(printable(row.error or ""))]
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _inert(cell: str, guard: str = "'") -> str:
    """A spreadsheet would run a cell that starts like a formula. A signed number is safe as it is."""
    return guard + cell if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell) else cell
