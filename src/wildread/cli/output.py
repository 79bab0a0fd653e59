"""Where `wildread read` puts its rows: stdout, or a file that a later run can go on with."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wildread.bulk import hocr
from wildread.bulk.outcomes import Outcome
from wildread.cli import rows
from wildread.cli.rows import Format, Written
from wildread.errors import WildreadError


def claim(descriptor: int, path: Path) -> None:
    """Keep a second run from writing the same rows. The lock ends with the process, however that ends."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WildreadError(f"{path}: another run is writing to it") from None
        except OSError:  # some network drives have no locks
            pass


class RowFile:
    """Each row is handed to the system whole, as it comes, so a kill costs only the files being read."""

    def __init__(self, path: Path | None, form: Format, crop: bool, with_path: bool) -> None:
        self._path, self._form, self._crop, self._with_path = path, form, crop, with_path
        self._pages = self._end = 0
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        # Appending spoils nothing before `start`.
        self._file = path.open("ab", 0) if path else open(sys.stdout.fileno(), "wb", 0, closefd=False)  # noqa: SIM115
        self.on_disk = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._own = bool(path) and self.on_disk
        if path and self._own:
            claim(self._file.fileno(), path)

    def is_empty(self) -> bool:
        return not self.on_disk or not os.fstat(self._file.fileno()).st_size

    def written(self) -> Iterator[Written]:
        """The rows there are. `start` keeps those that this has given."""
        if not self._path or not self._own:
            return
        with self._path.open("rb") as lines:
            earlier = rows.written_csv(lines) if self._form is Format.CSV else rows.written_jsonl(lines, self._crop)
            for row in earlier:
                self._end = row.end
                yield row

    def start(self) -> None:
        if self._own:
            self._file.truncate(self._end)
        if self._form is Format.CSV and not self._end:
            # Excel needs the mark to show accents. A program at the end of a pipe would take it for part of the header.
            self._put(("\ufeff" if self.on_disk and self.is_empty() else "") + rows.CSV_HEADER + "\n")
        if self._form is Format.HOCR:
            self._put(hocr.HEAD)

    def write(self, outcome: Outcome) -> None:
        if self._form is Format.JSONL:
            self._put(rows.jsonl_row(outcome) + "\n")
        elif self._form is Format.CSV:
            self._put(rows.csv_row(outcome) + "\n")
        elif self._form is Format.HOCR and outcome.result:
            self._put(hocr.page(outcome.result, outcome.path, self._pages))
            self._pages += 1
        elif outcome.result:
            self._put(f"{rows.text_row(outcome, self._with_path)}\n")

    def finish(self) -> None:
        if self._form is Format.HOCR:
            self._put(hocr.FOOT)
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
            raise OSError(error.errno, error.strerror, str(self._path or "stdout")) from None
        self._end += len(data)
