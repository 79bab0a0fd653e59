"""wildread reads text in photographs."""

from wildread.errors import ConstraintError, ImageError, LabelError, ModelError, WildreadError
from wildread.reader import Reader
from wildread.results import Alternative, Char, Reading, Scene, Track

__all__ = [
    "Alternative", "Char", "ConstraintError", "ImageError", "LabelError", "ModelError", "Reader", "Reading",
    "Scene", "Track", "WildreadError",
]  # fmt: skip
