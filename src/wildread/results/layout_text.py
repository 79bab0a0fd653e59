"""A page as plain text on a grid of characters.

Words with no more than a space between them form a cell. Cells whose left or right edges line up from row to row form
a column, and all of a column's cells get one place on the grid.
"""

import bisect
import itertools
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from wildread.results.reading import Reading
from wildread.results.rows import LevelLine, LevelWord, Spacing, levelled, paragraphs_of, rows_of

_EXTRA_SPACE, _IN_LINE = 0.8, 0.6
"""In characters' widths: how much wider than a space a gap between cells is, and how far a column's edges may stray."""
_ROWS_SKIPPED = 6
"""A column goes on past so many rows that have no cell in it."""
_PROSE_WORDS = 6
"""A line of so many words may be justified, so it sets the width of its own spaces."""
_FLAGS = re.compile(r"(?<=\d[.,]\d\d)\D{1,4}$")
"""What hangs out of a column of prices, such as a tax code or a minus."""


@dataclass(eq=False)
class _Cell:
    text: str
    left: float
    right: float
    """Less its `hang`."""
    hang: int
    row: int
    pitch: float | None
    """The width of its characters, if it has enough words to tell."""
    before: _Cell | None
    column: list[_Cell] = field(default_factory=list, repr=False)
    flush_right: bool = False
    start: int | None = None
    """On the grid."""

    @property
    def edge(self) -> float:
        return self.right if self.flush_right else self.left

    @property
    def first_free(self) -> int:
        return 0 if self.before is None else (self.before.start or 0) + len(self.before.text) + 2


def layout_text(lines: Sequence[Reading], words: Sequence[Sequence[Reading]]) -> str:
    return "\n\n".join("\n".join(_text_rows(level)) for level in levelled(lines, words))


def _text_rows(lines: list[LevelLine]) -> Iterator[str]:
    rows, spacing = rows_of(lines), Spacing(lines)
    pitch = _page_pitch(lines)
    gaps = [gap for line in lines for gap in _gaps(line.words, line.height)]
    space = min(statistics.median(gaps), 0.7) if gaps else 0.3
    cells = [_cells(row, number, pitch, space) for number, row in enumerate(rows)]
    _find_columns([cell for row in cells for cell in row], _IN_LINE * pitch)
    _place(cells, pitch)

    row_of = {line.number: number for number, row in enumerate(rows) for line in row}
    tallest = [max(row, key=lambda line: line.height) for row in rows]
    after_blank = {n for n in range(1, len(rows)) if spacing.parts(tallest[n - 1], tallest[n])}
    for one, other in itertools.pairwise(paragraphs_of(lines)):  # a break that the next column's rows would hide
        if spacing.parts(one[-1], other[0]) and row_of[other[0].number] == row_of[one[-1].number] + 1:
            after_blank.add(row_of[other[0].number])
    for number, row in enumerate(cells):
        parts, end = ["\n" * (number in after_blank)], 0
        for cell in row:
            parts.append(" " * max((cell.start or 0) - end, bool(cell.before)) + cell.text)
            end += len(parts[-1])
        yield "".join(parts)


def _gaps(words: Sequence[LevelWord], height: float) -> list[float]:
    return [(after.left - word.right) / height for word, after in itertools.pairwise(words)]


def _pitches(words: Sequence[LevelWord]) -> list[float]:
    """From the middles of neighbouring words, which are where they are however tight the words' polygons."""
    return [
        (after.left + after.right - word.left - word.right) / (len(word.text) + len(after.text) + 2)
        for word, after in itertools.pairwise(words)
    ]


def _page_pitch(lines: Sequence[LevelLine]) -> float:
    pitches = [pitch for line in lines for pitch in _pitches(line.words)]
    if len(pitches) < max(len(lines) / 10, 2):
        pitches = [(word.right - word.left) / len(word.text) for line in lines for word in line.words]
    return max(statistics.median(pitches), 0.2 * statistics.median(line.height for line in lines))


def _cells(row: Sequence[LevelLine], number: int, pitch: float, space: float) -> list[_Cell]:
    """`space` is the page's usual gap between words, in heights."""
    groups: list[list[LevelWord]] = []
    for line in row:
        own = statistics.median(_gaps(line.words, line.height)) if _is_prose(line) else space
        widest = max(own, space) * line.height + _EXTRA_SPACE * max(pitch, 0.4 * line.height)
        for word in line.words:
            if not groups or word.left - groups[-1][-1].right > widest:
                groups.append([])
            groups[-1].append(word)
    cells: list[_Cell] = []
    for words in groups:
        text, own_pitch = " ".join(word.text for word in words), statistics.median(_pitches(words) or [0])
        hang = len(flags[0]) if (flags := _FLAGS.search(text)) else 0
        right = max(max(word.right for word in words) - hang * pitch, words[0].left)
        cells.append(_Cell(text, words[0].left, right, hang, number, own_pitch or None, cells[-1] if cells else None))
    return cells


def _is_prose(line: LevelLine) -> bool:
    return sum(word.text[:2].isalpha() for word in line.words) >= max(_PROSE_WORDS, 0.7 * len(line.words))


def _find_columns(cells: Sequence[_Cell], tolerance: float) -> None:
    """A cell lines up by the edge that more cells share. In a tie, a number goes right and other text left."""
    lefts, rights = _chains(cells, lambda cell: cell.left, tolerance), _chains(cells, lambda c: c.right, tolerance)
    for cell in cells:
        number = bool(cell.hang) or any(character.isdigit() for character in cell.text[-3:])
        may = cell.text.count(" ") < 3 and (number or cell.before is not None)
        cell.flush_right = may and len(rights[cell]) + number > max(len(lefts[cell]), 1 + number)
    columns: dict[int, list[_Cell]] = {}
    for cell in cells:
        cell.column = columns.setdefault(id((rights if cell.flush_right else lefts)[cell]), [])
        cell.column.append(cell)


def _chains(cells: Sequence[_Cell], edge: Callable[[_Cell], float], tolerance: float) -> dict[_Cell, list[_Cell]]:
    """For each cell, all that share its edge. Each is held against the last one above, so a column may lean."""
    chains: dict[_Cell, list[_Cell]] = {}
    last: dict[int, list[_Cell]] = {}
    for cell in cells:
        slot = int(edge(cell) // tolerance)
        near = [
            (cell.row - chain[-1].row, abs(edge(cell) - edge(chain[-1])), n)
            for n in (slot - 1, slot, slot + 1)
            if (chain := last.get(n))
        ]
        near = [each for each in near if 0 < each[0] <= _ROWS_SKIPPED + 1 and each[1] < tolerance]
        chains[cell] = last[slot] = last.pop(min(near)[2]) if near else []
        chains[cell].append(cell)
    return chains


def _place(rows: Sequence[list[_Cell]], pitch: float) -> None:
    """From the left. A column is measured from the cells before it, so one that was pushed along takes it along."""
    cells = [cell for row in rows for cell in row]
    margin = min(cell.left for cell in cells)

    def wish(cell: _Cell) -> tuple[float, float]:
        """How far the nearest placed cell on its left is, in the rows around, and its place by that one."""
        neighbours = [
            row[n - 1]
            for row in rows[max(cell.row - 1, 0) : cell.row + 2]
            if (n := bisect.bisect(row, cell.left - _IN_LINE * pitch, key=lambda other: other.left))
            and row[n - 1].start is not None
        ]
        if not neighbours:
            return 1e9, (cell.edge - margin) / pitch
        nearest = max(neighbours, key=lambda other: other.left)
        distance = cell.edge - nearest.left
        return distance, (nearest.start or 0) + distance / _indent_pitch(cell, nearest, pitch)

    for column in sorted((c.column for c in cells if c is c.column[0]), key=lambda c: min(cell.edge for cell in c)):
        wishes = [wish(cell) for cell in column]
        reach = min(wishes)[0] + pitch
        lengths = [(len(cell.text) - cell.hang) * cell.flush_right for cell in column]
        place = round(statistics.median(place for distance, place in wishes if distance <= reach))
        place = max(place, *(cell.first_free + length for cell, length in zip(column, lengths, strict=True)))
        for cell, length in zip(column, lengths, strict=True):
            cell.start = place - length


def _indent_pitch(cell: _Cell, outer: _Cell, page: float) -> float:
    """Code may be in wider type than the page around it, and is indented by its own characters."""
    own = statistics.mean([each.pitch for each in (cell, outer) if each.pitch] or [page])
    indented = not cell.flush_right and cell.left < outer.right + 4 * own and cell.row != outer.row
    return own if indented and 0.06 < abs(own / page - 1) < 0.5 else page
