"""One row a file, as text, JSONL or CSV."""

import csv
import io
import json
import re
from enum import StrEnum

from wildread.bulk import Outcome
from wildread.cli.terminal import printable


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"


CSV_HEADER = "path,text,confidence,error"
_NUMBER = re.compile(r"[-+]\d[\d.,]*%?")


def text_row(outcome: Outcome, with_path: bool) -> str | None:
    if not outcome.reading:
        return None
    return (f"{printable(outcome.path)}\t" if with_path else "") + printable(outcome.reading.text)


def jsonl_row(outcome: Outcome) -> str:
    row = {"path": outcome.path} | (outcome.reading.to_dict() if outcome.reading else {"error": outcome.error})
    line = json.dumps(row | ({"note": outcome.note} if outcome.note else {}), ensure_ascii=False)
    return line if line.isprintable() else json.dumps(json.loads(line))


def csv_row(outcome: Outcome) -> str:
    reading, line = outcome.reading, io.StringIO()
    text, confidence = (reading.text, reading.confidence) if reading else ("", "")
    cells = [_inert(outcome.path), _inert(text), confidence, _inert(outcome.error or "")]
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A signed number is safe as it is."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell) else cell
