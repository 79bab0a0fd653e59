"""A line of text that was followed through a video."""

from dataclasses import dataclass
from typing import Any

from wildread.results.reading import Polygon, abridged


@dataclass(frozen=True)
class Track:
    text: str
    confidence: float
    """The chance that `text` is right, letter case aside."""
    start: float
    """When it comes into view, in seconds from the first frame."""
    end: float
    """When it has gone."""
    polygon: Polygon
    """Its outline in the frame that shows it most clearly."""
    clearest: float
    """The time of that frame."""

    def to_dict(self) -> dict[str, Any]:
        times = {"start": self.start, "end": self.end, "clearest": self.clearest}
        return {"text": self.text, "confidence": self.confidence, **times, "polygon": [list(p) for p in self.polygon]}

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Track {abridged(self.text)}, confidence={self.confidence:g}, start={self.start:g}, end={self.end:g}>"
