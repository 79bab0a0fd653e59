"""From files to rows: a result or an error for each page or track, or a note that the file was skipped."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wildread.bulk.drawing import OverlayWriter
from wildread.errors import ImageError, NotAnImageError
from wildread.imaging.load import SUFFIXES, ImageLike, Picture
from wildread.parallel import LARGEST_BATCH, batched_map
from wildread.reader import SMALL_CROP, Reader, load_crop
from wildread.results import Reading, Scene, Track
from wildread.sources.document import Document, open_document
from wildread.sources.video import VIDEO_SUFFIXES, is_video
from wildread.sources.walk import File
from wildread.writers.row import Row

_PROMISING = SUFFIXES | VIDEO_SUFFIXES | {".pdf", ".jp2", ".jxl", ".pbm", ".pgm", ".pnm", ".ppm", ".tga"}
"""A file with such a name that can't be read gets a row that says so."""
_MOST_OPEN = 128
"""PDFs and TIFFs that wait to be read. A process may be allowed as few as 256 open files."""


class WaitingCrop(NamedTuple):
    """A small crop, loaded, to be read with the rest of its batch."""

    row: Row
    picture: Picture


_Task = tuple[Callable[[], Row | Iterator[Row] | WaitingCrop], bool]
"""With whether it is the last page of an open document."""


class FileReader:
    """Reads files as photos or as crops, from any thread."""

    def __init__(
        self,
        reader: Reader,
        crop: bool,
        min_confidence: float = 0,
        overlays: OverlayWriter | None = None,
        threads: int = 1,
        no_videos: str | None = "in batches",
        **constraints: Any,
    ) -> None:
        """`threads` work on each photo. `no_videos` says why videos can't be read, such as "with --crop"."""
        self._reader, self._constraints, self._no_videos = reader, constraints, no_videos
        self._budget, self._crop, self._min_confidence, self._overlays = reader.budget, crop, min_confidence, overlays
        if crop:
            self._read_crops = reader.crops_reader(**constraints)
        else:
            self._read_photo = reader.scene_reader(min_confidence=min_confidence, threads=threads, **constraints)

    def rows(self, files: Iterable[tuple[File, ImageLike | None]], threads: int = 1) -> Generator[Row]:
        """In order, with `threads` pages read at once. An image stands for its file, if that is not at its path."""
        unfinished: deque[Document] = deque()

        def tasks() -> Iterator[_Task]:
            for file, image in files:
                if isinstance(document := _open(file, image), Row):
                    yield partial(Row, *document), False
                    continue
                if not document.paged and is_video(document.source):
                    yield partial(self._video_rows, file, document.source), False
                    continue
                if document.paged:
                    unfinished.append(document)
                pages = file.pages or range(1, document.count + 1)
                for page in pages:
                    yield partial(self.start, document, page, _is_optional(file)), document.paged and page == pages[-1]

        def run(batch: list[_Task]) -> list[tuple[Row | Iterator[Row], bool]]:
            started = [(task(), last) for task, last in batch]
            finished = iter(self.finish([each for each, _ in started if isinstance(each, WaitingCrop)]))
            return [(next(finished) if isinstance(each, WaitingCrop) else each, last) for each, last in started]

        largest, most_open = LARGEST_BATCH if self._crop else 1, max(_MOST_OPEN, 2 * threads)
        try:
            for row, last in batched_map(run, tasks(), threads, largest, lambda task: task[1] / most_open):
                if last:
                    unfinished.popleft().close()
                yield from [row] if isinstance(row, Row) else row
        finally:
            for document in unfinished:
                document.close()

    def _video_rows(self, file: File, source: Any) -> Iterator[Row]:
        """The reading is done as they are taken, on all the reader's threads. Without text, one is empty."""
        if self._no_videos:
            cause = f"videos can't be read {self._no_videos}"
            yield (
                Row(file.path, note=f"skipped, as {cause}")
                if file.in_folder
                else Row(file.path, error=f"{file.path}: {cause}")
            )
            return
        count = 0
        try:
            options: dict[str, Any] = self._constraints | {"min_confidence": self._min_confidence, "name": file.path}
            for track in self._reader.read_video(source, **options):
                count += 1
                yield Row(file.path, track)
        except ImageError as error:
            yield _failure(Row(file.path), error, _is_optional(file))
            return
        if not count:
            yield Row(file.path, Track("", 0.0, 0.0, 0.0, [], 0.0))
        yield Row(file.path, video_rows=count or 1)

    def start(self, document: Document, page: int = 1, optional: bool = False) -> Row | WaitingCrop:
        """A page's row, or a small crop for `finish`. An `optional` file is skipped if it is no image."""
        row = Row(document.name, page=page if document.paged else None, source=document.source)
        try:
            with self._budget.holding(document.size(page)):
                picture, name = document.load(page), document.name_of(page)
                if not self._crop:
                    return self._filled(row, picture, replace(self._read_photo(picture.pixels, name), page=row.page))
                waiting = WaitingCrop(row, picture)
                return waiting if load_crop(picture.pixels, name).size <= 3 * SMALL_CROP else self.finish([waiting])[0]
        except ImageError as error:
            return _failure(row, error, optional)

    def finish(self, crops: list[WaitingCrop]) -> list[Row]:
        readings = self._read_crops([crop.picture.pixels for crop in crops]) if crops else []
        return [
            self._filled(*crop, each if each.confidence >= self._min_confidence else Reading("", 0.0, each.polygon))
            for crop, each in zip(crops, readings, strict=True)
        ]

    def _filled(self, row: Row, picture: Picture, result: Reading | Scene) -> Row:
        unsaved = self._overlays.save(row.path, row.page, picture.pixels, result) if self._overlays else None
        return row._replace(result=result, note="; ".join(filter(None, [picture.note, unsaved])) or None)


def _open(file: File, image: ImageLike | None) -> Document | Row:
    if file.error or file.note:
        return Row(file.path, None, file.error, file.note)
    if image is None:
        image = sys.stdin.buffer if file.is_stdin else file.path
    try:
        return open_document(image, file.path)
    except ImageError as error:
        return _failure(Row(file.path), error, _is_optional(file))


def _failure(row: Row, error: ImageError, optional: bool) -> Row:
    if optional and isinstance(error, NotAnImageError):
        return row._replace(note="skipped, as it is not an image")
    return row._replace(error=str(error))


def _is_optional(file: File) -> bool:
    """It was only met in a folder, and its name doesn't promise an image. macOS's side files start with `._`."""
    path = Path(file.path)
    return file.in_folder and (path.suffix.lower() not in _PROMISING or path.name.startswith("._"))
