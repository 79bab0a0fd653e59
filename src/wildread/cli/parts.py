"""Parquet results: a folder of parts, each written whole, which tools read as one table."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from wildread.bulk.outcomes import Outcome
from wildread.cli.output import claim
from wildread.cli.rows import Written
from wildread.errors import WildreadError, needing_extra
from wildread.files import clear_drafts, replacing

with needing_extra("data", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from wildread.bulk.arrow import as_table, schema

_PARTS = "part-" + "[0-9]" * 6 + ".parquet"
_LOT = 256
"""Outcomes become a table this many at a time."""
_PART_BYTES, _PART_SECONDS = 16 * 2**20, 60
"""A part is written at whichever comes first. They bound memory, and what a kill costs."""


class PartFolder:
    """Has the methods of `RowFile`, and takes whole tables too."""

    on_disk = True

    def __init__(self, path: Path, crop: bool) -> None:
        if path.is_file():
            raise WildreadError(f"{path} is a file, and Parquet results are a folder of parts")
        path.mkdir(parents=True, exist_ok=True)
        self._lock = None if sys.platform == "win32" else os.open(path, os.O_RDONLY)
        if self._lock is not None:
            claim(self._lock, path)
        self._path, self._crop, self._old = path, crop, sorted(path.glob(_PARTS))
        if other := next((p for p in path.iterdir() if not p.name.startswith(".") and not p.match(_PARTS)), None):
            raise WildreadError(f"{path} has {other.name} in it; Parquet results need a folder of their own")
        self._outcomes: list[Outcome] = []
        self._tables: list[pa.Table] = []
        self._number = self._bytes = 0
        self._due = time.monotonic() + _PART_SECONDS

    def is_empty(self) -> bool:
        return not self._old

    def written(self) -> Iterator[Written]:
        for part in self._old:
            if pq.read_schema(part).names != schema(self._crop).names:
                raise ValueError(f"{part.name} doesn't have the rows of {'crops' if self._crop else 'photos'}")
            for row in pq.read_table(part, columns=["path", "error"]).to_pylist():
                yield Written(row["path"], bool(row["error"]))
            self._number = int(part.stem.removeprefix("part-")) + 1

    def start(self) -> None:
        clear_drafts(self._path)
        if not self._number:
            for part in self._old:
                part.unlink()

    def write(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        if len(self._outcomes) >= _LOT or time.monotonic() > self._due:
            self.write_table(self._as_table())

    def write_table(self, table: pa.Table) -> None:
        self._tables.append(table)
        self._bytes += table.nbytes
        if self._bytes > _PART_BYTES or time.monotonic() > self._due:
            self.finish()

    def finish(self) -> None:
        table = pa.concat_tables([*self._tables, self._as_table()])
        self._tables, self._bytes, self._due = [], 0, time.monotonic() + _PART_SECONDS
        if len(table) or not self._number:  # a folder without a part would have no columns
            number, self._number = self._number, self._number + 1
            with replacing(self._path / f"part-{number:06}.parquet") as draft:
                pq.write_table(table, draft)

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)

    def _as_table(self) -> pa.Table:
        outcomes, self._outcomes = self._outcomes, []
        return as_table(outcomes, self._crop)
