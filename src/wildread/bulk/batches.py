"""A callable for Ray Data's `map_batches`. It needs pyarrow, and not Ray itself."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from wildread.bulk.file_reader import FileReader
from wildread.errors import WildreadError, needing_extra
from wildread.reader import Reader
from wildread.sources.walk import File

with needing_extra("ray", "reading batches"):
    import pyarrow as pa

    from wildread.writers.arrow import TRACK_COLUMNS, as_table, schema

_SOURCES = ("image", "bytes", "path")


class BatchReader:
    """Holds one model, and turns a batch of images into one row for each picture or page.

    Args:
        crop: whether each image is one word or line, and not a photo.
        column: where the images are. By default, the first there is of "image", "bytes" and "path".
        min_confidence, allow, pattern, lexicon: as for `Reader.read`.
        threads: one by default, as Ray gives a worker one CPU.
        settings: for `Reader`.
    """

    def __init__(
        self,
        *,
        crop: bool = False,
        column: str | None = None,
        min_confidence: float = 0,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
        threads: int = 1,
        **settings: Any,
    ) -> None:
        reader = Reader(threads=threads, **settings)
        self._read = FileReader(reader, crop, min_confidence, allow=allow, pattern=pattern, lexicon=lexicon)
        self._crop, self._column, self._threads = crop, column, threads
        self._columns = [name for name in schema(crop).names if crop or name not in dict(TRACK_COLUMNS)]

    def __call__(self, batch: Any) -> pa.Table:
        """The images' column is dropped, unless it holds their paths. The others are kept."""
        names = batch.column_names if isinstance(batch, pa.Table) else list(batch)
        wanted = [self._column] if self._column else _SOURCES
        if (source := next((name for name in wanted if name in names), None)) is None:
            raise WildreadError(f"no column {' or '.join(wanted)} among {', '.join(names)}; name one with column=")
        kept = [name for name in names if name not in (source, "path")]
        if clashes := [name for name in kept if name in self._columns and name != "page"]:
            raise WildreadError(f"the results would replace the column {clashes[0]}; rename or drop it first")

        images = _cells(batch[source])
        paths = _cells(batch["path"]) if "path" in names else [None] * len(images)
        rows = list(self._read.rows(map(_job, paths, images, strict=True), self._threads))
        origins = pa.array(np.cumsum([(row.page or 1) == 1 for row in rows], dtype=np.int64) - 1)
        table = as_table(rows, self._crop).select(self._columns)
        if "page" in kept:
            if len(rows) > len(images):
                raise WildreadError("a document's page numbers would replace the column page; rename or drop it first")
            table = table.drop_columns("page")
        for name in kept:
            column = batch[name] if isinstance(batch, pa.Table) else pa.array(batch[name])
            table = table.append_column(name, column if len(rows) == len(images) else column.take(origins))
        return table

    def read(self, jobs: Iterable[tuple[File, Any]]) -> pa.Table:
        """The rows of files, each given with its image."""
        return as_table(self._read.rows(jobs, self._threads), self._crop)


def _cells(column: Any) -> list[Any]:
    return column.to_pylist() if isinstance(column, pa.ChunkedArray) else list(column)


def _job(path: Any, image: Any) -> tuple[File, Any]:
    if isinstance(image, dict):  # as Hugging Face stores an image
        path, image = path or image.get("path"), image.get("bytes") or image.get("path")
    name = next((str(text) for text in (path, image) if isinstance(text, str | os.PathLike)), "the image")
    missing = image is None or isinstance(image, float)  # pandas has NaN for None
    return File(name, error=f"{name}: the cell is empty" if missing else None), image
