"""An Excel workbook. Its cells are text, so `007` and `3/4` stay as they were read."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from wildread.escaping import printable
from wildread.files import replacing
from wildread.writers.base import Writer
from wildread.writers.csv import COLUMNS
from wildread.writers.row import Row

_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767
"""Excel's limits. Rows go on in a new sheet, and a text in the cells after the last column."""
_WIDTHS = {"path": 36, "text": 60, "error": 36}


class XlsxWriter(Writer):
    """Rows wait in the temporary folder, and the file is written whole at the end."""

    def __init__(self, path: Path, crop: bool, named: bool = True) -> None:
        super().__init__(path, crop, named)
        self._path, self._open = path, ExitStack()

    def start(self, keep: Sequence[int] = ()) -> None:
        folder = self._open.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self._book = Workbook(None, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        self._text = self._book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        self._number = self._book.add_format({"valign": "top"})
        self._add_sheet()

    def write(self, row: Row) -> None:
        if self._line == _SHEET_ROWS:
            self._add_sheet()
        text = "" if row.result is None else "\n".join(map(printable, row.result.text.split("\n")))
        pieces = [text[at : at + _CELL_CHARACTERS] for at in range(0, len(text) or 1, _CELL_CHARACTERS)]
        fields = {"path": printable(row.path), "text": pieces[0], "error": printable(row.error or ""), "page": row.page}
        confidence = None if row.result is None else row.result.confidence
        numbers = {"confidence": confidence, "start": row.times[0], "end": row.times[1]}
        self._put([*map((fields | numbers).get, COLUMNS), *pieces[1:]])

    def finish(self) -> None:
        with replacing(self._path) as draft:
            self._book.filename = str(draft)
            try:
                self._book.close()
            except FileCreateError as error:
                raise OSError(error.args[0].errno, error.args[0].strerror, str(self._path)) from None

    def close(self) -> None:
        self._open.close()

    def _add_sheet(self) -> None:
        self._sheet, self._line = self._book.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(COLUMNS):
            self._sheet.set_column(column, column, _WIDTHS.get(name, 11))
        self._put(COLUMNS)

    def _put(self, cells: Sequence[str | float | None]) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, int | float):
                self._sheet.write_number(self._line, column, cell, self._number)
            elif cell and cell.startswith("<r>"):  # `write_string` would take it for its own markup
                self._sheet.write_rich_string(self._line, column, cell[0], cell[1], cell[2:], self._text)
            elif cell:
                self._sheet.write_string(self._line, column, cell, self._text)
        self._line += 1
