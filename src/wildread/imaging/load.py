"""Any image that a user has, as the RGB pixels that a viewer would show."""

import io
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from wildread.errors import ImageError, NotAnImageError
from wildread.imaging.prepare import Pixels

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | bytearray | Image.Image | Pixels

MAX_PIXELS = 250_000_000
SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".heic", ".heif"]
)
_FORMATS = ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"]


class Picture(NamedTuple):
    pixels: Pixels
    pages: int = 1
    """How many pages or frames the file has. `pixels` is the first."""

    @property
    def note(self) -> str | None:
        return f"only the first of its {self.pages} pages was read" if self.pages > 1 else None


def name_of(image: ImageLike, otherwise: str = "the image") -> str:
    """What to call an image in a message."""
    return os.fspath(image) if isinstance(image, str | os.PathLike) else otherwise


def load_image(image: ImageLike, name: str | None = None) -> Pixels:
    picture = load_picture(image, name)
    if picture.note:
        warnings.warn(f"{name or name_of(image)}: {picture.note}", stacklevel=2)
    return picture.pixels


def load_picture(image: ImageLike, name: str | None = None) -> Picture:
    if not isinstance(image, str | os.PathLike | bytes | bytearray | Image.Image | np.ndarray):
        raise TypeError(f"an image is a path, bytes, a PIL image or an array, not {type(image).__name__}")
    try:
        if isinstance(image, np.ndarray):
            return Picture(_from_array(image))
        with _pillow_limit.lifted():
            if isinstance(image, Image.Image):
                return Picture(_from_pillow(image))
            with io.BytesIO(image) if isinstance(image, bytes | bytearray) else Path(image).open("rb") as file:
                return _from_file(file)
    except Exception as error:  # decoders raise many kinds of error on a damaged file
        kind = NotAnImageError if isinstance(error, UnidentifiedImageError | NotAnImageError) else ImageError
        raise kind(f"{name or name_of(image)}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ImageError):
        return str(error)
    if isinstance(error, UnidentifiedImageError):
        return "not a JPEG, PNG, WebP, TIFF, GIF, BMP or HEIC image, or damaged at its start"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"damaged or cut off ({' '.join(str(error).split()) or type(error).__name__})"


def _from_file(file: BinaryIO) -> Picture:
    if not file.seekable():  # a pipe
        file = io.BytesIO(file.read())
    if not (start := file.read(12)):
        raise NotAnImageError("the file is empty")
    with Image.open(file, formats=_formats(start)) as opened:
        pixels = _from_pillow(opened)
        # A phone's JPEG may carry previews and depth maps, which are not pages.
        return Picture(pixels, 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1))


def declared_size(image: bytes) -> tuple[int, int]:
    """The width and height in a file's header. One that won't open has none, and loading it will say why."""
    try:
        with _pillow_limit.lifted(), Image.open(io.BytesIO(image), formats=_formats(image)) as opened:
            return opened.size
    except Exception:  # as in `load_picture`
        return 0, 0


def _formats(start: bytes) -> list[str]:
    return _heif_formats() if start[4:8] == b"ftyp" else _FORMATS


@cache
def _heif_formats() -> list[str]:
    import pi_heif  # on demand, as it slows the start of every other read

    pi_heif.register_heif_opener()
    return ["HEIF"]


def _from_pillow(image: Image.Image) -> Pixels:
    _check_size(image.height, image.width)
    image.load()
    if image.getexif().get(0x0112, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        grey = np.asarray(image)
        clear = image.info.get("transparency")
        pixels = _from_array(grey)
        return pixels if clear is None else _flatten(np.dstack([pixels, (grey != clear) * np.uint8(255)]))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return _from_array(np.asarray(image if image.mode == mode else image.convert(mode)))


def _from_array(array: Pixels) -> Pixels:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.dtype.kind not in "buif":
        raise ImageError(f"an array of {array.dtype} with shape {array.shape} is not height × width (× 1, 3 or 4)")
    _check_size(*array.shape[:2])
    if array.dtype != np.uint8:
        colours = _to_8_bits(array[..., :3])
        array = np.dstack([colours, _to_8_bits(array[..., 3])]) if array.shape[2] == 4 else colours
    if array.shape[2] == 4:
        return _flatten(array)
    return np.ascontiguousarray(array.repeat(3, 2) if array.shape[2] == 1 else array)


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ImageError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if not height * width:
        raise ImageError("it has no pixels")


def _to_8_bits(array: Pixels) -> Pixels:
    """Deep images don't say what white is, so take the least of the usual ranges that holds them."""
    values = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= min(values.min(), 0)
    highest = float(values.max())
    white = next((white for white in (1, 255, 1023, 4095, 65535) if highest <= white), highest)
    if array.dtype.kind == "f" and 1 < highest < 16:  # 0 to 1, overshot by a filter
        white = highest
    return (values * (255 / white) + 0.5).astype(np.uint8)


def _flatten(rgba: Pixels) -> Pixels:
    """Lay a transparent image on black or white, whichever its visible part stands out against."""
    if rgba[..., 3].min() == 255:
        return np.ascontiguousarray(rgba[..., :3])
    image = Image.fromarray(rgba)
    alpha = image.getchannel("A")
    shades = np.array(image.convert("L").histogram(alpha))
    light = shades @ np.arange(256) > 150 * shades.sum()
    ground = Image.new("RGB", image.size, "black" if light else "white")
    ground.paste(image, mask=alpha)
    return np.asarray(ground)


class _PillowLimit:
    """Pillow's size guard is global and lower than ours, so it is lifted only while we decode."""

    def __init__(self) -> None:
        self._lock, self._users, self._own = threading.Lock(), 0, Image.MAX_IMAGE_PIXELS

    @contextmanager
    def lifted(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._own, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    Image.MAX_IMAGE_PIXELS = self._own


_pillow_limit = _PillowLimit()
