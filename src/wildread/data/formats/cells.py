"""Lines of a table split into cells, as programs quote them and as spreadsheets do."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from wildread.data.formats.entry import mentions_an_image, names_an_image

_QUOTED = re.compile(r'"[^"]*(""[^"]*)*"')
_MOST_LINES = 20


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]


def table_lines(lines: list[str], separator: str) -> Iterator[Line]:
    """Those with anything in them. A quoted cell may span several."""
    end = 0
    while end < len(lines):
        start, end = end, end + _span(lines, end)
        text = " ".join(lines[start:end]).lstrip("\ufeff")
        if any(cells := split_cells(text, separator, whole=end > start + 1)):
            yield Line(start + 1, text, cells)


def _span(lines: list[str], start: int) -> int:
    """A quotation mark left open may be a label's own, so it never swallows another image's row."""
    if lines[start].count('"') % 2 and re.search(r'(^|[\t;,|] ?)"[^"]*(""[^"]*)*$', lines[start]):
        following = lines[start : start + _MOST_LINES]
        end = next((n for n, line in enumerate(following[1:], 2) if line.count('"') % 2), 1)
        if sum(map(mentions_an_image, following[:end])) <= 1:
            return end
    return 1


def split_cells(line: str, separator: str, whole: bool = False) -> list[str]:
    plain = [cell.strip() for cell in line.split(separator)]
    if '"' not in line:
        return plain
    try:
        [cells] = csv.reader([line.rstrip(" ")], delimiter=separator, strict=True, skipinitialspace=True)
    except csv.Error:  # a label's own quotation marks
        return [unquoted(cell, always=separator != "\t") for cell in plain]
    if separator != "\t" or whole or len(cells) != len(plain):
        return [cell.strip() for cell in cells]
    quotes_all = set(plain) == {'""'} or any(names_an_image(cell[:-1]) and _QUOTED.fullmatch(cell) for cell in plain)
    return [unquoted(cell, quotes_all) for cell in plain]


def unquoted(cell: str, always: bool) -> str:
    """Programs write labels unquoted, so `"OPEN"` keeps its marks. A spreadsheet quotes a comma or a mark."""
    if _QUOTED.fullmatch(cell) and (always or re.search('[",]', cell[1:-1])):
        return cell[1:-1].replace('""', '"').strip()
    return cell
