"""Photos whose words are outlined and labelled."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet

from wildread.imaging.load import load_image
from wildread.imaging.prepare import Pixels
from wildread.results import Polygon


class Word(NamedTuple):
    polygon: Polygon
    text: str
    ignore: bool = False
    """Illegible: finding it is neither a hit nor a miss."""


class LabelledPhoto(NamedTuple):
    source: bytes | Path
    words: list[Word]
    origin: str
    """The file and the line or row, for messages."""

    @property
    def name(self) -> str:
        return f"{self.origin}: {self.source}" if isinstance(self.source, Path) else self.origin

    def load(self) -> Pixels:
        return load_image(self.source, self.name)


def read_photos(path: Path) -> Iterator[LabelledPhoto]:
    """Every photo of a label file, or of a folder of them."""
    for file in sorted(path.glob("*.parquet")) if path.is_dir() else [path]:
        batches = pyarrow.parquet.ParquetFile(file).iter_batches(32, columns=["image", "words"])
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            words = [Word([(x, y) for x, y in w["polygon"]], w["text"], w["ignore"]) for w in row["words"]]
            yield LabelledPhoto(row["image"]["bytes"], words, f"{file}, row {number}")
