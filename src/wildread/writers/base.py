"""What a job asks of an output format."""

from collections.abc import Iterator
from pathlib import Path

from wildread.writers.row import Row, StoredRow


class Writer:
    """Writes to `path`, or to stdout without one. `named` says that there may be several files to tell apart."""

    on_disk = True

    def __init__(self, path: Path | None, crop: bool, named: bool = True) -> None:
        self.path, self.crop, self.named = path, crop, named

    def is_empty(self) -> bool:
        raise NotImplementedError

    def stored(self) -> Iterator[StoredRow]:
        """The rows of an earlier run. `start` keeps those that this has given. Raises ValueError at anything else."""
        raise NotImplementedError

    def start(self) -> None:
        """Nothing is changed before this."""

    def write(self, row: Row) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Put the rows so far on disk."""

    def close(self) -> None:
        """Called however the run ends."""
