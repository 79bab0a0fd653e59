"""The base of the formats that are written a row at a time, to stdout or to a file."""

import itertools
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wildread.files import replacing
from wildread.writers.base import Writer
from wildread.writers.row import Row, StoredRow


class StreamWriter(Writer):
    """Each row is handed to the system whole, as it comes, so a kill costs only the files being read."""

    foot = ""

    def __init__(self, path: Path | None, crop: bool, named: bool = True) -> None:
        super().__init__(path, crop, named)
        # Appending spoils nothing before `start`.
        self._file = path.open("ab", 0) if path else open(sys.stdout.fileno(), "wb", 0, closefd=False)  # noqa: SIM115
        self.on_disk = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._own, self._end = path if self.on_disk else None, 0
        self._unchanged_end: int | None = None
        """Where the stored rows end, if they are the very bytes that would be written again."""

    def head(self) -> str:
        return ""

    def render(self, row: Row) -> str:
        raise NotImplementedError

    def parse(self, lines: Iterable[bytes]) -> Iterator[StoredRow]:
        """As `stored`."""
        raise NotImplementedError

    def is_empty(self) -> bool:
        return not self.on_disk or not os.fstat(self._file.fileno()).st_size

    def stored(self) -> Iterator[StoredRow]:
        if not self._own:
            return
        with self._own.open("rb") as lines, self._own.open("rb") as again:
            same = again.read(len(head := self.head().encode())) == head
            for row in self.parse(lines):
                same = same and again.read(len(row.content)) == row.content
                yield row
            self._unchanged_end = again.tell() if same else None

    def start(self, keep: Sequence[int] = ()) -> None:
        if self._own and any(keep):
            if not all(keep) or self._unchanged_end is None:
                self._rewrite(self._own, keep)
            self._end = self._unchanged_end or 0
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

    def _rewrite(self, path: Path, keep: Sequence[int]) -> None:
        with replacing(path) as draft:
            with draft.open("wb") as file:
                file.write(self.head().encode())
                file.writelines(row.content for row in itertools.compress(self.stored(), keep))
                self._unchanged_end = file.tell()
            shutil.copymode(path, draft)
            self._file.close()  # Windows replaces no open file
        self._file = path.open("ab", 0)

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
