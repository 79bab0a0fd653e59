"""A lexicon's entries, from a list or a file as people save it."""

import csv
import re
from collections.abc import Iterable

from wildread.errors import ConstraintError
from wildread.files import decode_lines
from wildread.text.code_pages import ambiguities

_NUMBER = re.compile(r"[-+$€£]?[\d.,]*\d([eE][-+]?\d+)? ?%?")
_NUMERIC_TEXT = re.compile(r"\W*\d[\d.,]*( ?\D{1,3})?")
_SPACED_COUNT = re.compile(r'[^",]+, +\d+\s*')
"""A word and its count, or a street and its number."""
_QUOTED = re.compile(r'"[^"]*(""[^"]*)*"')


def read_lexicon(content: bytes | str) -> list[str]:
    """The lines of a file. Of a table, the first column, if the others hold only numbers."""
    try:
        lines, assumed_western = decode_lines(content) if isinstance(content, bytes) else (content.splitlines(), False)
    except UnicodeError:
        raise ConstraintError("lexicon is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8") from None
    if assumed_western and (unclear := next((line for line in lines if any(ambiguities(line))), None)):
        raise ConstraintError(
            f"lexicon is not in UTF-8, and {unclear[:40]!r} reads otherwise in another encoding; save it as UTF-8"
        )
    lines = [line for line in lines if line.strip(" \t,;") and not re.fullmatch("sep=.", line)]
    separator = next((mark for mark in "\t;,|" if _separates(mark, lines)), None)
    spaced = [line for line in lines if _SPACED_COUNT.fullmatch(line)]
    if not separator and len(spaced) > max(len(lines) / 2, 1):
        raise _unclear(spaced[0], ",")
    return _first_column(lines, separator) if separator else [line.strip() for line in lines]


def plain_entries(lexicon: Iterable[str]) -> list[str]:
    """Without the padding, quotation marks and tab-separated counts that a file's lines come with."""
    entries = [entry for line in lexicon if (entry := line.lstrip("\ufeff").strip())]
    if any("\t" in entry for entry in entries):
        entries = _first_column(entries, "\t")
    if all(len(entry) > 2 and entry[0] + entry[-1] in ('""', "''", "“”") for entry in entries):
        return list(filter(None, map(_unquoted, entries)))
    # Among bare entries, the marks may be a spreadsheet's or the sign's own. The image decides.
    return entries + list(filter(None, map(_unquoted, filter(_QUOTED.fullmatch, entries))))


def _unquoted(entry: str) -> str:
    return entry[1:-1].replace('""', '"').strip()


def _cells(line: str, separator: str) -> list[str]:
    if separator in line and '"' in line and len(line) <= csv.field_size_limit():
        [cells] = csv.reader([line.replace("\n", " ").replace("\r", " ")], delimiter=separator)
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _separates(mark: str, lines: list[str]) -> bool:
    """The commas of `Smith, John` and `1,250` are part of the entries."""
    marked = [line for line in lines if mark in line and len(_cells(line, mark)) > 1]
    if mark == "\t":
        return bool(marked)
    between = re.compile(rf'{re.escape(mark)}(?! [^"])')
    marked = [line for line in marked if between.search(line)]
    numbers = mark == "," and all(_NUMERIC_TEXT.fullmatch(line) and line[-1] != mark for line in marked)
    return 2 * len(marked) > len(lines) and not numbers


def _first_column(lines: list[str], separator: str) -> list[str]:
    rows = [_cells(line, separator) for line in lines]
    while rows and not any(row[0] for row in rows):  # a sheet that starts in column B
        rows = [row[1:] for row in rows if row[1:]]
    wide = [n for n, row in enumerate(rows) if any(row[1:])]
    worded = [n for n in wide if not all(map(_NUMBER.fullmatch, filter(None, rows[n][1:])))]
    if worded == wide[:1] and wide[1:]:  # a header, below any titles
        return [row[0] for row in rows[wide[0] + 1 :] if row[0]]
    if worded:
        raise _unclear(lines[worded[-1]], separator)
    return [row[0] for row in rows if row[0]]


def _unclear(line: str, separator: str) -> ConstraintError:
    hint = "" if separator == "\t" else f", or put entries that hold {separator!r} in quotation marks"
    return ConstraintError(f"lexicon seems to have several columns, as in {line[:60]!r}; keep only the entries{hint}")
