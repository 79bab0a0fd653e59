"""Pictures of what was read: each word's outline and text, coloured by confidence."""

import errno
import math
import os
import re
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wildread.imaging.load import ImageLike
from wildread.results import Reading, Scene
from wildread.results.notebook import clear_of, colour_of
from wildread.sources.document import open_document
from wildread.sources.walk import absolute

_ENDING = re.compile(r"\.drawn(\.\d+)?\.jpg$")
_FONT = Path(__file__).resolve().parents[1] / "fonts" / "dejavu" / "DejaVuSansMono-Bold.ttf"
_SMALLEST_SIDE, _LARGEST_SIDE = 480, 65_000  # room for labels; JPEG's limit
_CELL = 4
"""Taken space is mapped in squares of this many pixels."""


def draw(image: ImageLike, result: Scene | Reading) -> Image.Image:
    """The image with its words marked. A small one is enlarged, and a low one gets margins for the labels."""
    with open_document(image) as document:
        page = result.page if isinstance(result, Scene) and document.paged else None
        picture = Image.fromarray(document.pixels(page or 1))
    longest = max(picture.size)
    zoom = min(math.ceil(_SMALLEST_SIDE / longest), _LARGEST_SIDE / longest)
    picture = picture.resize((max(1, round(picture.width * zoom)), max(1, round(picture.height * zoom))))
    largest_type = max(18, min(picture.size) // 32)
    margin = 2 * largest_type if picture.height < _SMALLEST_SIDE / 2 else 0
    if margin:
        picture, low = Image.new("RGB", (picture.width, picture.height + 2 * margin), "white"), picture
        picture.paste(low, (0, margin))

    words = [word for word in (result.words if isinstance(result, Scene) else [result]) if word.text]
    words += [Reading("\ufffd", 0, polygon) for polygon in (result.unread if isinstance(result, Scene) else ())]
    sizes = [int(np.clip(0.6 * zoom * _row_height(word), 11, largest_type)) for word in words]
    rooms = [size / 8 / zoom if isinstance(result, Scene) else 0 for size in sizes]  # a crop's outline is its edge
    outlines = [np.array(clear_of(w.polygon, room)) * zoom + (0, margin) for w, room in zip(words, rooms, strict=True)]
    pen, space = ImageDraw.Draw(picture), _Space(*picture.size)
    for word, points, size in zip(words, outlines, sizes, strict=True):
        pen.line([*map(tuple, points), tuple(points[0])], colour_of(word.confidence), max(1, size // 8), "curve")
        space.take(*points.min(0), *points.max(0))
    for word, points, size in zip(words, outlines, sizes, strict=True):
        font = label_font(size)
        width, height = font.getlength(word.text) + size / 2, 1.2 * size
        x, y = space.beside(points, width, height)
        pen.rectangle((x, y, x + width, y + height), colour_of(word.confidence))
        pen.text((x + width / 2, y + height / 2), word.text, "white", font, anchor="mm")
    return picture


@lru_cache(64)
def label_font(size: int) -> ImageFont.FreeTypeFont:
    """It has all the shipped models' letters and marks, and tells O from 0 and l from I."""
    return ImageFont.truetype(_FONT, size, layout_engine=ImageFont.Layout.BASIC)


def _row_height(word: Reading) -> float:
    """A word's own polygon may be as low as a dash."""
    polygon = word.chars[0].polygon if word.chars else word.polygon
    return math.dist(polygon[0], polygon[-1])


class _Space:
    """Finds the place for a label that hides least of the words, and of other labels."""

    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._taken = np.zeros((height // _CELL + 1, width // _CELL + 1), bool)

    def take(self, left: float, top: float, right: float, bottom: float) -> None:
        self._cells(left, top, right, bottom)[:] = True

    def beside(self, outline: np.ndarray, width: float, height: float) -> tuple[float, float]:
        (left, top), (right, bottom) = outline.min(0), outline.max(0)
        wishes = [(left, top - height), (left, bottom), (right, top), (left - width, top)]
        places = [(max(0, min(x, self._size[0] - width)), max(0, min(y, self._size[1] - height))) for x, y in wishes]
        x, y = min(places, key=lambda at: self._cells(*at, at[0] + width, at[1] + height).sum())
        self.take(x, y, x + width, y + height)
        return x, y

    def _cells(self, *box: float) -> np.ndarray:
        left, top, right, bottom = (max(0, round(edge / _CELL)) for edge in box)
        return self._taken[top:bottom, left:right]


class OverlayWriter:
    """A folder of drawings, laid out as their sources are. A name only ever gains an ending, so none can clash."""

    def __init__(self, folder: Path, sources: list[Path]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        wholes = [Path(absolute(path)) for path in sources]
        self._root = os.path.commonpath([path if os.path.isdir(path) else path.parent for path in wholes])  # noqa: PTH112

    def holds(self, real_path: str) -> bool:
        return bool(_ENDING.search(real_path)) and Path(real_path).is_relative_to(self._folder)

    def save(self, source: str, page: int | None, image: ImageLike, result: Scene | Reading) -> str | None:
        """Returns a note, if this image alone can't be saved."""
        target = self._folder / (os.path.relpath(source, self._root) + (f".drawn.{page}.jpg" if page else ".drawn.jpg"))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draw(image, result).save(target, quality=90, subsampling=0)
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                return "not drawn, as its name is too long"
            raise OSError(error.errno, error.strerror or str(error), str(target)) from None
        return None
