"""Any image that a user has, as the RGB pixels that a viewer would show."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from wildread.errors import ImageError, NotAnImageError, WildreadError
from wildread.imaging.convert import MAX_PIXELS, from_array, shown_size, to_pixels
from wildread.imaging.formats import file_format, open_image, page_frames, salvage
from wildread.imaging.prepare import Pixels

__all__ = [
    "MAX_PIXELS", "SUFFIXES", "FileLike", "ImageLike", "Picture", "file_format", "image_errors",
    "load_image", "load_picture", "name_of", "open_file", "open_image", "page_frames", "shown_size", "to_pixels",
]  # fmt: skip

type FileLike = str | os.PathLike[str] | bytes | bytearray | BinaryIO
type ImageLike = FileLike | Image.Image | Pixels

SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".avif", ".heic", ".heif"]
)
_OUT_OF_MEMORY = ("out of memory", "memory allocation", "decoder error -9")
"""How Pillow's codecs, libheif and libtiff say it."""


class Picture(NamedTuple):
    """A file's first page, or an animation's first frame."""

    pixels: Pixels
    pages: int = 1
    frames: int = 1

    @property
    def note(self) -> str | None:
        count, kind = (self.pages, "pages") if self.pages > 1 else (self.frames, "frames")
        return f"only the first of its {count} {kind} was read" if count > 1 else None


def name_of(image: ImageLike, otherwise: str = "the image") -> str:
    """What to call an image in a message."""
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else getattr(image, "name", None)
    return name if isinstance(name, str) else otherwise


def load_image(image: ImageLike, name: str | None = None) -> Pixels:
    """A document of several pages is an error, so that none is lost unnoticed."""
    picture, name = load_picture(image, name), name or name_of(image)
    if picture.pages > 1:
        raise ImageError(f"{name}: it has {picture.pages} pages; read them with `Reader.read_pages`")
    if picture.note:
        warnings.warn(f"{name}: {picture.note}", stacklevel=2)
    return picture.pixels


def load_picture(image: ImageLike, name: str | None = None) -> Picture:
    if isinstance(image, io.TextIOBase):
        raise TypeError(f'{name_of(image, "the file")} is open as text; open it with mode "rb"')
    if not (
        isinstance(image, str | os.PathLike | bytes | bytearray | Image.Image | np.ndarray) or hasattr(image, "read")
    ):
        kinds = "a path, bytes, an open binary file, a PIL image or an array"
        raise TypeError(f"an image is {kinds}, not {type(image).__name__}")
    with image_errors(name or name_of(image)):
        if isinstance(image, np.ndarray):
            return Picture(from_array(image))
        if isinstance(image, Image.Image):
            return Picture(to_pixels(image))
        with open_file(image) as file:
            return _decode(file)


@contextmanager
def open_file(source: FileLike) -> Iterator[BinaryIO]:
    """A seekable binary file, at its start. A file that the caller opened stays open."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file, open_file(file) as seekable:
            yield seekable
    elif isinstance(source, bytes | bytearray):
        yield io.BytesIO(source)
    else:
        if seekable_already := hasattr(source, "seekable") and source.seekable():
            source.seek(0)  # a buffer that was just written stands at its end
        # libtiff reads by descriptor, and that of a wrapper such as gzip's is another file's.
        plain = type(source) in (io.BufferedReader, io.BufferedRandom, io.BytesIO)
        yield source if seekable_already and plain else io.BytesIO(source.read())


@contextmanager
def image_errors(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a one-line `ImageError` that names the image."""
    try:
        yield
    except Exception as error:  # decoders raise many kinds of error on a damaged file
        kind = NotAnImageError if isinstance(error, NotAnImageError) else ImageError
        raise kind(f"{name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    detail = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, WildreadError):
        return detail
    if isinstance(error, MemoryError) or any(sign in detail.lower() for sign in _OUT_OF_MEMORY):
        return "there is not enough free memory to decode it"
    if isinstance(error, Image.DecompressionBombError):
        return f"over Pillow's limit, `PIL.Image.MAX_IMAGE_PIXELS` ({detail})"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"damaged or cut off ({detail})"


def _decode(file: BinaryIO) -> Picture:
    image = open_image(file)
    if image.format == "AVIF" and image.width * image.height > (most := (Image.MAX_IMAGE_PIXELS or math.inf) / 2):
        raise Image.DecompressionBombError(f"an AVIF may have half of that, {most / 1e6:.0f} megapixels")
    pages = page_frames(image)
    image.seek(pages[0])
    try:
        pixels = to_pixels(image)
    except ImageError:
        raise
    except OSError, SyntaxError, ValueError:
        if not (whole := salvage(file)):
            raise
        return Picture(to_pixels(whole))
    # A phone's JPEG may carry previews and depth maps, which are not frames.
    return Picture(pixels, len(pages), 1 if image.format in ("MPO", "TIFF") else getattr(image, "n_frames", 1))
