"""One row a file, as text, JSONL or CSV; and such rows read back."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from wildread.bulk.outcomes import Outcome
from wildread.cli.terminal import printable


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    HOCR = "hocr"
    PARQUET = "parquet"


SUFFIXES = {
    ".txt": Format.TEXT, ".jsonl": Format.JSONL, ".ndjson": Format.JSONL, ".csv": Format.CSV, ".hocr": Format.HOCR,
    ".html": Format.HOCR, ".parquet": Format.PARQUET,
}  # fmt: skip
CSV_HEADER = "path,text,confidence,error"
_NUMBER = re.compile(r"[-+]\d[\d.,]*%?")
_JSONL_START = b'{"path": '


def text_row(outcome: Outcome, with_path: bool) -> str | None:
    """A photo takes a line for each of its own."""
    if not outcome.result:
        return None
    start = f"{printable(outcome.path)}\t" if with_path else ""
    return "\n".join(start + printable(line) for line in outcome.result.text.split("\n"))


def jsonl_row(outcome: Outcome) -> str:
    row = outcome.to_dict()
    line = json.dumps(row, ensure_ascii=False)
    return line if line.isprintable() else json.dumps(row)


def csv_row(outcome: Outcome) -> str:
    text, confidence = (outcome.result.text, outcome.result.confidence) if outcome.result else ("", "")
    text, row = "\n".join(map(printable, text.split("\n"))), io.StringIO()
    cells = [_inert(printable(outcome.path), "./"), _inert(text), confidence, _inert(printable(outcome.error or ""))]
    csv.writer(row).writerow(cells)
    return row.getvalue().removesuffix("\r\n")


def _inert(cell: str, guard: str = "'") -> str:
    """A spreadsheet would run a cell that starts like a formula. A signed number is safe as it is."""
    return guard + cell if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell) else cell


class Written(NamedTuple):
    """A whole row of an earlier run."""

    path: str
    failed: bool
    end: int = 0
    """Where it ends in the file, in bytes."""


def written_jsonl(lines: Iterable[bytes], crop: bool) -> Iterator[Written]:
    """Raises ValueError at anything but rows of this kind, and a last one that was cut off."""
    end = 0
    for number, line in enumerate(lines, 1):
        end += len(line)
        if not line.strip():
            continue
        # A power cut can leave zeros at the end.
        if not line.endswith(b"\n") and _JSONL_START.startswith(line.rstrip(b"\0")[: len(_JSONL_START)]):
            return
        try:
            row = json.loads(line)
            written = Written(row["path"] + "", "error" in row, end)
            same_kind = written.failed or ("chars" if crop else "words") in row
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"line {number} is not one of wildread's rows") from None
        if not same_kind or not line.endswith(b"\n"):
            raise ValueError(f"line {number} is not the row of a {'crop' if crop else 'photo'}")
        yield written


def written_csv(lines: Iterable[bytes]) -> Iterator[Written]:
    """As `written_jsonl`."""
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
                yield Written(path, bool(error), end)
        except (ValueError, csv.Error):
            raise ValueError(f"line {number} is not one of wildread's rows") from None
        row.clear()
