"""Labelled crops, from Parquet files and from tables of text. A file's content tells which it is."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wildread.data.label_options import BY_CONTENT
from wildread.data.label_options import LabelOptions as LabelOptions
from wildread.data.tables import read_table
from wildread.errors import LabelError, needing_extra
from wildread.imaging.load import load_image
from wildread.imaging.prepare import Pixels

_SUFFIXES = {".parquet", ".tsv", ".txt", ".csv"}


class LabelledCrop(NamedTuple):
    source: bytes | Path
    text: str
    origin: str
    """The file and the line or row, for messages."""

    @property
    def name(self) -> str:
        return f"{self.origin}: {self.source}" if isinstance(self.source, Path) else self.origin

    def load(self) -> Pixels:
        return load_image(self.source, self.name)


def label_files(path: Path, options: LabelOptions = BY_CONTENT) -> list[Path]:
    """A label file, or those in a folder and its subfolders. Each is one set."""
    if not path.is_dir():
        if not path.exists():
            raise LabelError(f"{path}: no such file or folder")
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in _SUFFIXES and file.is_file() and not file.name.startswith(".")
    )
    if not files:
        raise LabelError(f"{path}: no label file ({', '.join(sorted(_SUFFIXES))}) in this folder")
    return files


def read_labels(path: Path, options: LabelOptions = BY_CONTENT) -> Iterator[LabelledCrop]:
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
    if is_parquet:
        yield from _read_parquet(path)
    else:
        for line, image, text in read_table(path):
            yield LabelledCrop(_image_path(path, image), text, f"{path}, line {line}")


def _image_path(labels: Path, written: str) -> Path:
    return labels.parent / written.replace("\\", "/")


def _read_parquet(path: Path) -> Iterator[LabelledCrop]:
    """The Hugging Face layout: `image` is a struct of `bytes` and `path`, and `text` a string."""
    with needing_extra("data", "Parquet"):
        import pyarrow
        import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        names = {name.lower(): name for name in file.schema_arrow.names}
        columns = [names.get("image"), names.get("text") or names.get("label")]
        if None in columns:
            raise LabelError(f"{path}: needs the columns image and text, but has {', '.join(names.values())}")
        rows = (row for batch in file.iter_batches(256, columns=columns) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            origin, (image, text) = f"{path}, row {number}", (row[column] for column in columns)
            if isinstance(image, dict):
                image = image.get("bytes") or image.get("path")
            if not isinstance(image, bytes | str):
                raise LabelError(f"{origin}: {columns[0]} has neither bytes nor a path")
            if not isinstance(text, str):
                raise LabelError(f"{origin}: {columns[1]} is {text!r}, not a string")
            yield LabelledCrop(image if isinstance(image, bytes) else _image_path(path, image), text.strip(), origin)
    except pyarrow.ArrowException as error:
        raise LabelError(f"{path}: damaged Parquet ({str(error).splitlines()[0]})") from None
