"""Parquet in the Hugging Face layout, read a few rows at a time."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from wildread.data.formats.boxes import box_columns
from wildread.data.formats.columns import choose_columns
from wildread.data.formats.entry import LabelledWord, Row, scattered
from wildread.data.formats.records import record_entry
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError, needing_extra
from wildread.files import replacing

with needing_extra("data", "Parquet"):
    import pyarrow
    import pyarrow.parquet

_SAMPLE, _BATCH_BYTES, _LARGEST_BATCH = 16, 1 << 20, 256


class ParquetRows:
    def __init__(self, path: Path, options: LabelOptions) -> None:
        self.path, self._named = path, bool(options.text_column)
        with _opened(path) as file:
            names, groups = file.schema_arrow.names, map(file.metadata.row_group, range(file.num_row_groups))
            self._starts = list(itertools.accumulate((group.num_rows for group in groups), initial=0))
            batches = itertools.islice(file.iter_batches(_SAMPLE, use_threads=False), 1)
            sample = [list(row.values()) for batch in batches for row in batch.to_pylist()]
        if box_columns(path, names, sample, options):
            raise LabelError(
                f"{path}: each row is a box; save the table as CSV or, if the images are crops, give --label-format"
            )
        self._columns = [names[column] for column in choose_columns(path, names, sample, options)]
        self._batch = min(_BATCH_BYTES * len(self) // path.stat().st_size + 1, _LARGEST_BATCH)

    def __len__(self) -> int:
        return self._starts[-1]

    def read(self, rng: Random | None = None) -> Iterator[Row]:
        """Only a row group can be sought. With `rng`, the first is entered midway, and finished last."""
        spans = [(n, 0, self._starts[n + 1] - self._starts[n]) for n in scattered(len(self._starts) - 1, rng)]
        spans = [span for span in spans if span[2]]
        if rng and spans:
            group, _, size = spans[0]
            middle = rng.randrange(size)
            spans = [(group, middle, size), *spans[1:], (group, 0, middle)]
        with _opened(self.path) as file:
            for span in spans:
                yield from self._span(file, *span)

    def _span(self, file: pyarrow.parquet.ParquetFile, group: int, start: int, stop: int) -> Iterator[Row]:
        done = 0
        for batch in file.iter_batches(self._batch, [group], self._columns, use_threads=False):
            low, high = max(start - done, 0), min(stop - done, len(batch))
            if low < high:
                images, labels = (batch.column(name)[low:high].to_pylist() for name in self._columns)
                for number, values in enumerate(zip(images, labels, strict=True), self._starts[group] + done + low + 1):
                    yield record_entry(f"{self.path}, row {number}", *values, self._columns[1], self._named)
            if (done := done + len(batch)) >= stop:
                return


@contextmanager
def _opened(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    with pyarrow.OSFile(bytes(path)) as source:
        try:
            yield pyarrow.parquet.ParquetFile(source, pre_buffer=False, buffer_size=_BATCH_BYTES)
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise LabelError(f"{path}: damaged Parquet ({str(error).splitlines()[0]})") from None


def parquet_images(path: Path) -> Iterator[bytes]:
    """The contents of the column `image`, whatever else the file has. A row without bytes gives none: b""."""
    with _opened(path) as file:
        if "image" not in file.schema_arrow.names:
            raise LabelError(f"{path}: it has no column called image")
        for batch in file.iter_batches(_LARGEST_BATCH, columns=["image"], use_threads=False):
            contents = (cell.get("bytes") if isinstance(cell, dict) else cell for cell in batch[0].to_pylist())
            yield from (content if isinstance(content, bytes) else b"" for content in contents)


def write_parquet(path: Path, rows: Iterable[tuple[bytes, str | list[LabelledWord]]], photos: bool = False) -> None:
    """Images with their texts or, of `photos`, their words."""
    polygon = pyarrow.list_(pyarrow.list_(pyarrow.float64()))
    word = pyarrow.struct({"polygon": polygon, "text": pyarrow.string(), "ignore": pyarrow.bool_()})
    column, kind = ("words", pyarrow.list_(word)) if photos else ("text", pyarrow.string())
    schema = pyarrow.schema({"image": pyarrow.struct({"bytes": pyarrow.binary()}), column: kind})
    records = ({"image": {"bytes": image}, column: label} for image, label in rows)
    with replacing(path) as draft, pyarrow.parquet.ParquetWriter(draft, schema, write_statistics=False) as writer:
        while group := list(itertools.islice(records, _LARGEST_BATCH)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
