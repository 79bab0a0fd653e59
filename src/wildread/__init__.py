"""wildread reads text in photographs."""

from wildread.errors import ConstraintError, ImageError, LabelError, ModelError, WildreadError
from wildread.reader import Reader
from wildread.results import Alternative, Char, Reading, Scene

__all__ = [
    "Alternative", "Char", "ConstraintError", "ImageError", "LabelError", "ModelError", "Reader", "Reading",
    "Scene", "WildreadError",
]  # fmt: skip
