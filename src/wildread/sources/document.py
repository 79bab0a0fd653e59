"""Any image or document as numbered pages, each decoded only when it is asked for."""

import io
import os
import threading
import warnings
from contextlib import ExitStack
from typing import Any, BinaryIO, Self

import numpy as np
from PIL import Image

from wildread.errors import ImageError
from wildread.imaging.load import (
    ImageLike,
    Picture,
    file_format,
    image_errors,
    load_picture,
    name_of,
    open_file,
    open_image,
    page_frames,
    shown_size,
    to_pixels,
)
from wildread.imaging.prepare import Pixels

MAX_PAGES = 10_000
DOCUMENT_SUFFIXES = (".pdf", ".tif", ".tiff")
"""For a quick guess, where opening every file would take too long."""


class Document:
    """A picture, which is one page. Pages count from 1, and any thread may ask for any. Errors are `ImageError`s."""

    paged = False
    """True of a PDF, and of a TIFF of several pages."""
    count = 1

    def __init__(self, source: Any, name: str) -> None:
        self.source, self.name = source, name
        """`source` can be opened again, even if it came through a pipe."""

    def size(self, page: int = 1) -> tuple[int, int]:
        """The width and height that `load` will give, but for an EXIF turn. Nothing is decoded."""
        with image_errors(self.name_of(page)):
            return self._size(page)

    def dpi(self, page: int = 1) -> float:
        """What an image file says of its pixels to the inch, or 0."""
        with open_file(self.source) as file:
            return _dpi(open_image(file))

    def load(self, page: int = 1) -> Picture:
        return load_picture(self.source, self.name)

    def pixels(self, page: int = 1) -> Pixels:
        """As `load`, with a warning if the picture is only the first frame of an animation."""
        picture = self.load(page)
        if picture.note:
            warnings.warn(f"{self.name}: {picture.note}", stacklevel=2)
        return picture.pixels

    def name_of(self, page: int) -> str:
        return f"{self.name}, page {page}" if self.paged else self.name

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _size(self, page: int) -> tuple[int, int]:
        if isinstance(self.source, np.ndarray):
            return (self.source.shape[1], self.source.shape[0]) if self.source.ndim > 1 else (0, 0)
        if isinstance(self.source, Image.Image):
            return shown_size(self.source)
        with open_file(self.source) as file:
            return shown_size(open_image(file))


class TiffDocument(Document):
    paged = True

    def __init__(self, source: Any, name: str, image: Image.Image, frames: list[int], opened: ExitStack) -> None:
        super().__init__(source, name)
        self._image, self._frames, self._opened, self._lock = image, frames, opened, threading.Lock()
        self.count = len(frames)

    def load(self, page: int = 1) -> Picture:
        with self._lock, image_errors(self.name_of(page)):
            self._image.seek(self._frames[page - 1])
            return Picture(to_pixels(self._image))

    def dpi(self, page: int = 1) -> float:
        with self._lock:
            self._image.seek(self._frames[page - 1])
            return _dpi(self._image)

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _size(self, page: int) -> tuple[int, int]:
        with self._lock:
            self._image.seek(self._frames[page - 1])
            return shown_size(self._image)


def open_document(image: ImageLike, name: str | None = None) -> Document:
    """Tell the kind of file by its content. A PIL image stands for the frame that it is at."""
    name = name or name_of(image)
    if isinstance(image, io.TextIOBase) or not (
        isinstance(image, str | os.PathLike | bytes | bytearray) or hasattr(image, "read")
    ):
        if not isinstance(image, np.ndarray | Image.Image):
            load_picture(image, name)  # raises the TypeError
        return Document(image, name)
    with image_errors(name), ExitStack() as opened:
        file: BinaryIO = opened.enter_context(open_file(image))  # type: ignore[arg-type]
        source, kind = file.getvalue() if isinstance(file, io.BytesIO) else image, file_format(file)
        if kind == "PDF":
            from wildread.sources.pdf import PdfDocument

            document: Document = PdfDocument(source, name)
        elif kind == "TIFF" and len(frames := page_frames(tiff := open_image(file))) > 1:
            document = TiffDocument(source, name, tiff, frames, opened.pop_all())
        else:
            return Document(source, name)
        if document.count > MAX_PAGES:
            document.close()
            raise ImageError(f"its {document.count:,} pages are over the limit of {MAX_PAGES:,}; split it")
        return document


def open_one_page(image: ImageLike, name: str | None = None) -> Document:
    """A document of several pages is an error, so that none is lost unnoticed."""
    document = open_document(image, name)
    if document.count > 1:
        document.close()
        raise ImageError(f"{document.name}: it has {document.count} pages; read them with `Reader.read_pages`")
    return document


def load_page(image: ImageLike, name: str | None = None) -> Pixels:
    """As `load_image`, and a PDF of one page too."""
    with open_one_page(image, name) as document:
        return document.pixels()


def _dpi(image: Image.Image) -> float:
    dpi = float(max(image.info.get("dpi", [0])))  # a fax is stretched to its finer one
    return dpi if dpi < 10_000 else 0  # junk, or NaN


def count_pages(path: str | os.PathLike[str]) -> int | None:
    """None for a picture, for a file that won't open, and for a pipe, which can be read only once."""
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    try:
        with open_document(path) as document:
            return document.count if document.paged else None
    except ImageError:
        return None
