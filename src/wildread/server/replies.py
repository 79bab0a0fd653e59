"""What the routes answer: the shapes for the OpenAPI schema, and the functions that fill them."""

import base64
import io
from dataclasses import dataclass
from typing import Any

from PIL import Image
from pydantic import BaseModel, ConfigDict
from starlette.responses import JSONResponse

from wildread.explain import Explanation
from wildread.explain.panels import crop_picture, panels
from wildread.imaging.prepare import Pixels, resized
from wildread.results import Polygon, Reading

_PREVIEW_AREA, _PREVIEW_SIDE = 4e6, 16_000


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Preview(_Shape):
    image: str
    """A JPEG's data URL. A large image is scaled down."""
    size: tuple[int, int]
    """The width and height that polygons refer to."""


@dataclass(frozen=True, kw_only=True)
class CropRow(Reading):
    """With `crop=true`. `path` is the upload's file name, and `note` says that frames were left unread."""

    path: str
    page: int | None = None
    note: str | None = None
    preview: Preview | None = None


@dataclass(frozen=True, kw_only=True)
class Word(Reading):
    """`line` is its index in `lines`."""

    line: int


class PhotoRow(_Shape):
    path: str
    """The upload's file name."""
    page: int | None = None
    """Of a PDF, or of a TIFF of several pages."""
    text: str
    """The lines, in reading order."""
    confidence: float
    """That of the least sure word, or 0 without one."""
    size: tuple[int, int]
    unread: list[Polygon]
    """The outlines of what looks like text but couldn't be read."""
    words: list[Word]
    lines: list[Reading]
    note: str | None = None
    """Says that an animation's later frames were left unread."""
    preview: Preview | None = None


class Tile(_Shape):
    label: str
    image: str
    """A JPEG's data URL."""


class Panel(_Shape):
    title: str
    tiles: list[Tile]


class Explained(_Shape):
    path: str
    crop: str
    """A JPEG's data URL."""
    panels: list[Panel]
    note: str | None
    """Why there are no panels, or not all."""


class Problem(_Shape):
    path: str | None = None
    """The upload's file name, if the request got that far."""
    page: int | None = None
    error: str
    """One line that names the cause."""


class DocumentRows(_Shape):
    """For a PDF or TIFF of several pages. `Accept: application/x-ndjson` gets just its rows, one a line."""

    pages: list[PhotoRow | CropRow | Problem]
    path: str
    text: str
    """That of all pages, with a blank line between them."""
    confidence: float
    """That of the least sure word, or 0 without one."""
    error: str | None = None
    """That of the first page that could not be read."""


class Health(_Shape):
    status: str
    queued: int
    """Requests that wait or are being read."""


class Offer(_Shape):
    models: list[str]
    """The first is the default."""


def problem(status: int, message: str, path: str | None = None) -> JSONResponse:
    row = ({} if path is None else {"path": path}) | {"error": message}
    return JSONResponse(row, status, {"Retry-After": "1"} if status == 503 else None)


def preview(pixels: Pixels) -> dict[str, Any]:
    height, width = pixels.shape[:2]
    scale = min((_PREVIEW_AREA / (width * height)) ** 0.5, _PREVIEW_SIDE / max(width, height), 1)
    smaller = resized(pixels, max(round(width * scale), 1), max(round(height * scale), 1))
    return {"image": _data_url(smaller), "size": [width, height]}


def explained(path: str, explanation: Explanation) -> Explained:
    groups = [
        Panel(title=title, tiles=[Tile(label=label, image=_data_url(pixels)) for label, pixels in tiles])
        for title, tiles in panels(explanation)
    ]
    return Explained(path=path, crop=_data_url(crop_picture(explanation)), panels=groups, note=explanation.note)


def _data_url(pixels: Pixels) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode("ascii")
