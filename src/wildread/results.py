"""What reading returns: frozen dataclasses of plain Python values."""

import math
from dataclasses import dataclass, field
from typing import Any

Polygon = list[tuple[float, float]]
"""Corners in the pixels of the image as a viewer shows it, clockwise from the text's own top left."""


@dataclass(frozen=True)
class Char:
    text: str
    confidence: float
    polygon: Polygon

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "confidence": self.confidence, "polygon": [list(p) for p in self.polygon]}


@dataclass(frozen=True)
class Alternative:
    text: str
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "confidence": self.confidence}


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float
    """The chance that `text` is right, letter case aside. 0 for no text, or no match."""
    polygon: Polygon
    angle: int = 0
    """How far the text is turned counter-clockwise in the image: 0, 90, 180 or 270."""
    chars: list[Char] = field(default_factory=list, repr=False)
    """One for each character of `text`, spaces too."""
    alternatives: list[Alternative] = field(default_factory=list)
    """The runners-up, likeliest first. A sure reading has none."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The left, top, right and bottom of the whole pixels that hold the polygon, as `Image.crop` takes them."""
        xs, ys = zip(*self.polygon, strict=True)
        return math.floor(min(xs)), math.floor(min(ys)), math.ceil(max(xs)), math.ceil(max(ys))

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "confidence": self.confidence,
            "polygon": [list(point) for point in self.polygon],
            "angle": self.angle,
            "chars": [char.to_dict() for char in self.chars],
            "alternatives": [alternative.to_dict() for alternative in self.alternatives],
        }


@dataclass(frozen=True)
class Scene:
    """The text of a whole photo."""

    lines: list[Reading]
    """In reading order. A line's text is its words', with a space between."""
    words: list[Reading]
    """In reading order."""
    line_numbers: list[int] = field(repr=False)
    """For each word, its index in `lines`."""
    unread: list[Polygon] = field(default_factory=list, kw_only=True)
    """The outlines of what looks like text but couldn't be read."""
    size: tuple[int, int]
    """The photo's width and height."""
    page: int | None = None
    """Its number, from 1, if it came from `read_pages`."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def confidence(self) -> float:
        """That of the least sure word, or 0 without one."""
        return min((word.confidence for word in self.words), default=0.0)

    def to_dict(self) -> dict[str, Any]:
        return ({} if self.page is None else {"page": self.page}) | {
            "text": self.text,
            "confidence": self.confidence,
            "size": list(self.size),
            "words": [word.to_dict() | {"line": n} for word, n in zip(self.words, self.line_numbers, strict=True)],
            "lines": [line.to_dict() for line in self.lines],
            "unread": [[list(point) for point in polygon] for polygon in self.unread],
        }
