"""Parquet results: a folder of parts, each written whole, which tools read as one table."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from wildread.errors import WildreadError, needing_extra
from wildread.files import clear_drafts, replacing
from wildread.writers.base import Writer
from wildread.writers.row import Row, StoredRow

with needing_extra("data", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from wildread.writers.arrow import as_table, schema

_PARTS = "part-" + "[0-9]" * 6 + ".parquet"
_PART_BYTES, _PART_SECONDS = 16 * 2**20, 60
"""A part is written at whichever comes first. They bound memory, and what a kill costs."""


class ParquetWriter(Writer):
    """Takes whole tables too."""

    def __init__(self, path: Path, crop: bool, named: bool = True) -> None:
        super().__init__(path, crop, named)
        if path.is_file():
            raise WildreadError(f"{path} is a file, and Parquet results are a folder of parts")
        path.mkdir(parents=True, exist_ok=True)
        self._path, self._old = path, sorted(path.glob(_PARTS))
        if other := next((p for p in path.iterdir() if not p.name.startswith(".") and not p.match(_PARTS)), None):
            raise WildreadError(f"{path} has {other.name} in it; Parquet results need a folder of their own")
        self._rows: list[Row] = []
        self._tables: list[pa.Table] = []
        self._number = self._bytes = 0
        self._batch = 256 if crop else 4  # rows take far less memory as a table, and a page's are large
        self._due = time.monotonic() + _PART_SECONDS

    def is_empty(self) -> bool:
        return not any(pq.read_metadata(part).num_rows for part in self._old)

    def stored(self) -> Iterator[StoredRow]:
        for part in self._old:
            names = pq.read_schema(part).names
            if not {"path", "error", "chars" if self.crop else "words"} <= set(names) <= set(schema(self.crop).names):
                raise ValueError(f"{part.name} doesn't have the rows of {'crops' if self.crop else 'photos'}")
            columns = [name for name in ("path", "page", "error", "start") if name in names]
            for row in pq.read_table(part, columns=columns).to_pylist():
                yield StoredRow(row["path"], row.get("page"), bool(row["error"]), is_track=row.get("start") is not None)

    def start(self, keep: Sequence[int] = ()) -> None:
        clear_drafts(self._path)
        seen, columns = 0, schema(self.crop)
        for part in self._old:
            count = pq.read_metadata(part).num_rows if keep else 0
            flags, seen = [bool(flag) for flag in keep[seen : seen + count]], seen + count
            if not any(flags):
                part.unlink()
                continue
            self._number = int(part.stem.removeprefix("part-")) + 1
            if not all(flags) or pq.read_schema(part) != columns:  # all parts need the same columns
                batches = pq.read_table(part).filter(flags).to_batches(self._batch)
                tables = [pa.Table.from_pylist(batch.to_pylist(), columns) for batch in batches]
                with replacing(part) as draft:
                    pq.write_table(pa.concat_tables(tables), draft)

    def write(self, row: Row) -> None:
        self._rows.append(row._replace(source=None))
        if len(self._rows) >= self._batch or time.monotonic() > self._due:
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

    def _as_table(self) -> pa.Table:
        rows, self._rows = self._rows, []
        return as_table(rows, self.crop)
