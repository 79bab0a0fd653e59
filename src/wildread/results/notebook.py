"""How a result shows in a notebook: its picture, with the words outlined, beside its text."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from PIL import Image

from wildread.escaping import markup
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion

COLOURS = ((0.9, (0, 135, 70)), (0.5, (200, 110, 0)), (0.0, (215, 30, 50)))
"""The least confidence for green, amber and red."""
_MOST_PIXELS, _LONGEST_SIDE = 1.7e6, 8000
"""Of the picture that a result keeps. It is shrunk by a whole factor, which is quick."""
_WIDEST_SHOWN, _CLEARANCE = 900, 1.5
"""In the screen's pixels: the figure's width, and the room between a word and its outline."""


def colour_of(confidence: float) -> tuple[int, int, int]:
    return next(colour for least, colour in COLOURS if confidence >= least)


class Pictured:
    """A result that may hold a small JPEG of its image. That is no field, so copies, pickles and `asdict` lack it."""

    __slots__ = ("_jpeg",)

    def _with_picture(self, pixels: Pixels) -> Self:
        height, width = pixels.shape[:2]
        factor = math.ceil(max(math.sqrt(width * height / _MOST_PIXELS), max(width, height) / _LONGEST_SIDE))
        stride = max(factor // 3, 1)  # spares a copy of a huge image
        file = io.BytesIO()
        Image.fromarray(pixels[::stride, ::stride]).reduce(math.ceil(factor / stride)).save(file, "JPEG", quality=55)
        object.__setattr__(self, "_jpeg", file.getvalue())
        return self

    @property
    def _picture(self) -> bytes | None:
        return getattr(self, "_jpeg", None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


class Outline(NamedTuple):
    polygon: Sequence[tuple[float, float]]
    confidence: float
    text: str


def figure(picture: bytes | None, size: tuple[int, int], outlines: Sequence[Outline], caption: str) -> str:
    """HTML. Outlines are hairlines that stand clear of the ink, and a word's text shows only under the pointer."""
    width, height = size
    shown = min(width, _WIDEST_SHOWN)
    parts = [
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start">',
        f'<svg viewBox="0 0 {width} {height}" width="{shown}" style="max-width:100%;height:auto;background:white">',
    ]
    if picture:
        source = "data:image/jpeg;base64," + base64.b64encode(picture).decode()
        parts.append(f'<image href="{source}" width="{width}" height="{height}" preserveAspectRatio="none"/>')
    for polygon, confidence, text in outlines:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in clear_of(polygon, _CLEARANCE * width / shown))
        colour = "#" + bytes(colour_of(confidence)).hex()
        paint = f'fill="{colour}" fill-opacity=".08" stroke="{colour}" stroke-opacity=".7"'
        title = f"<title>{markup(text)} ({confidence:.0%})</title>"
        parts.append(f'<polygon points="{points}" {paint} vector-effect="non-scaling-stroke">{title}</polygon>')
    text = "\n".join(map(markup, caption.split("\n")))
    return "".join([*parts, f'</svg><pre style="margin:0;white-space:pre;overflow-x:auto">{text}</pre></div>'])


def clear_of(polygon: Sequence[tuple[float, float]], room: float) -> list[list[float]]:
    """The outline, moved outwards by `room`."""
    region = TextRegion.of(polygon)
    share = room / max(region.height, 1)
    return list(region.grown(share, share).outline.tolist())
