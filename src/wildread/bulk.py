"""Read files and folders, where one bad file must cost only its own row."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from wildread.errors import ImageError, NotAnImageError
from wildread.imaging.load import SUFFIXES, load_picture
from wildread.reader import Reader
from wildread.results import Reading
from wildread.runtime.workers import in_order


class Outcome(NamedTuple):
    """A file has a reading or an error. One that is no image, and only lay in a folder, has just a note."""

    path: str
    reading: Reading | None = None
    error: str | None = None
    note: str | None = None


class _File(NamedTuple):
    path: str
    in_folder: bool


def read_files(
    reader: Reader, paths: Iterable[Path], min_confidence: float = 0, **constraints: Any
) -> Iterator[Outcome]:
    read = reader.crop_reader(**constraints)

    def attempt(file: _File | Outcome) -> Outcome:
        if isinstance(file, Outcome):
            return file
        try:
            picture = load_picture(file.path)
            reading = read(picture.pixels, file.path)
        except ImageError as error:
            path = Path(file.path)
            posing = path.suffix.lower() in SUFFIXES and not path.name.startswith("._")  # macOS's side files
            if isinstance(error, NotAnImageError) and file.in_folder and not posing:
                return Outcome(file.path, note="skipped, as it is not an image")
            return Outcome(file.path, error=str(error))
        if reading.confidence < min_confidence:
            reading = Reading("", 0.0, reading.polygon)
        return Outcome(file.path, reading, note=picture.note)

    files = (file for path in paths for file in (_walk(path, ()) if path.is_dir() else [_File(str(path), False)]))
    return in_order(attempt, files, reader.threads)


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[_File | Outcome]:
    """All that lies under a folder, in order of name."""
    if folder.resolve() in above:
        yield Outcome(str(folder), note="skipped, as it links back to a folder that holds it")
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Outcome(str(folder), error=f"{folder}: {error.strerror}")
        return
    for entry in entries:
        path = folder / entry.name
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            yield from _walk(path, (*above, folder.resolve()))
        elif os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113
            yield _File(str(path), True)
        else:  # reading a pipe could wait for ever
            yield Outcome(str(path), note="skipped, as it is not a file")
