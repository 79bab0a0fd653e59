"""What reading returns: frozen dataclasses of plain Python values, which search, lay out and show themselves."""

from wildread.results.reading import Alternative, Char, Polygon, Reading
from wildread.results.scene import Scene
from wildread.results.track import Track

__all__ = ["Alternative", "Char", "Polygon", "Reading", "Scene", "Track"]
