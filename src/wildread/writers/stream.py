"""The base of the formats that are written a row at a time, to stdout or to a file."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from wildread.writers.base import Writer
from wildread.writers.row import Row, StoredRow


class StreamWriter(Writer):
    """Each row is handed to the system whole, as it comes, so a kill costs only the files being read."""

    foot = ""

    def __init__(self, path: Path | None, crop: bool, named: bool = True) -> None:
        super().__init__(path, crop, named)
        self._end = 0
        # Appending spoils nothing before `start`.
        self._file = path.open("ab", 0) if path else open(sys.stdout.fileno(), "wb", 0, closefd=False)  # noqa: SIM115
        self.on_disk = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._own = bool(path) and self.on_disk

    def head(self) -> str:
        return ""

    def render(self, row: Row) -> str:
        raise NotImplementedError

    def parse(self, lines: Iterable[bytes]) -> Iterator[StoredRow]:
        """Raises ValueError at anything but rows of this kind, and a last one that was cut off."""
        raise NotImplementedError

    def is_empty(self) -> bool:
        return not self.on_disk or not os.fstat(self._file.fileno()).st_size

    def stored(self) -> Iterator[StoredRow]:
        if self.path and self._own:
            with self.path.open("rb") as lines:
                for row in self.parse(lines):
                    self._end = row.end
                    yield row

    def start(self) -> None:
        if self._own:
            self._file.truncate(self._end)
        if not self._end:
            self._put(self.head())

    def write(self, row: Row) -> None:
        self._put(self.render(row))

    def finish(self) -> None:
        self._put(self.foot)
        if self._own:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _put(self, text: str) -> None:
        left = data = text.encode()
        try:
            while left:
                left = left[self._file.write(left) or 0 :]
        except OSError as error:
            if self._own:
                with suppress(OSError):
                    self._file.truncate(self._end)
            raise OSError(error.errno, error.strerror, str(self.path or "stdout")) from None
        self._end += len(data)
