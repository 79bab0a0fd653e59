"""The text of a word, a line or a crop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wildread.results.notebook import Pictured, figure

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


class _Deferring(Pictured):
    __slots__ = ("__dict__", "_make_chars")
    _make_chars: Callable[[], list[Char]]


_fields_made: Callable[[Any], dict[str, Any]] = vars(_Deferring)["__dict__"].__get__


@dataclass(frozen=True)
class Reading(_Deferring):
    text: str
    confidence: float
    """The chance that `text` is right, letter case aside. 0 for no text, or no match."""
    polygon: Polygon
    angle: int = 0
    """How far the text is turned counter-clockwise in the image: 0, 90, 180 or 270."""
    chars: list[Char] = field(default_factory=list)
    """One for each character of `text`, spaces too."""
    alternatives: list[Alternative] = field(default_factory=list)
    """The runners-up, likeliest first. A sure reading has none."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """`revised` leaves `chars` out until someone asks."""
            if name != "chars":
                raise AttributeError(f"'Reading' object has no attribute {name!r}")
            return _fields_made(self).setdefault("chars", self._make_chars())

        @property
        def __dict__(self) -> dict[str, Any]:
            """Whole, for `vars`, pickles and serialisers."""
            getattr(self, "chars", None)
            return _fields_made(self)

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

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        box = f", box={self.box}" if self.polygon else ""
        return f"<Reading {abridged(self.text)}, confidence={self.confidence:g}{box}>"

    def _repr_html_(self) -> str | None:
        caption = f"{self.text}\n{self.confidence:.0%} sure"
        return figure(self._picture, self.box[2:], [], caption) if self._picture else None


def revised(reading: Reading, make_chars: Callable[[], list[Char]] | None = None, **fields: Any) -> Reading:
    """As `dataclasses.replace`, but the characters are made only when they are first read, which most never are.

    `make_chars` lives as long as the result, so it must hold no image.
    """
    new = object.__new__(Reading)
    made = _fields_made(new)
    made.update(_fields_made(reading), **fields)
    if make_chars or "chars" not in made:
        made.pop("chars", None)
        object.__setattr__(new, "_make_chars", make_chars or reading._make_chars)
    return new


def abridged(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else text[: most - 3] + "...")
