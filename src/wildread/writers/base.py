"""What a job asks of an output format."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wildread.writers.row import Row, StoredRow


class Writer:
    """Writes to `path`, or to stdout without one. `named` says that there may be several files to tell apart."""

    on_disk = True

    def __init__(self, path: Path | None, crop: bool, named: bool = True) -> None:
        self.path, self.crop, self.named = path, crop, named

    def is_empty(self) -> bool:
        return not (self.path and self.path.exists() and self.path.stat().st_size)

    def stored(self) -> Iterator[StoredRow]:
        """The whole rows of an earlier run. Raises ValueError at anything else but a last row that was cut off."""
        raise NotImplementedError

    def start(self, keep: Sequence[int] = ()) -> None:
        """Nothing is changed before this. `keep` has a flag for each stored row, and without any, all are replaced."""

    def write(self, row: Row) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Put the rows on disk."""

    def abort(self) -> None:
        """In place of `finish`, if the run is stopped or fails. The rows so far are kept."""
        with suppress(OSError):
            self.finish()

    def close(self) -> None:
        """Called last, however the run ends."""
