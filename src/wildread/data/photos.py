"""Photos whose words are outlined and labelled."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wildread.data.formats.entry import LabelledWord
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.data.labels import LabelSet, label_sets, strictly
from wildread.errors import LabelError
from wildread.imaging.load import load_image
from wildread.imaging.prepare import Pixels

__all__ = ["LabelledPhoto", "LabelledWord", "photos_of", "read_photos"]


class LabelledPhoto(NamedTuple):
    source: bytes | Path
    words: list[LabelledWord]
    origin: str
    """The file and the line or row, for messages."""

    @property
    def name(self) -> str:
        return f"{self.origin}: {self.source}" if isinstance(self.source, Path) else self.origin

    def load(self) -> Pixels:
        return load_image(self.source, self.name)


def read_photos(path: Path, options: LabelOptions = BY_CONTENT) -> Iterator[LabelledPhoto]:
    """Every photo of a label file, or of a folder of them."""
    for labels in label_sets(path, options):
        yield from photos_of(labels)


def photos_of(labels: LabelSet) -> Iterator[LabelledPhoto]:
    for entry, source in strictly(labels.read()):
        if isinstance(entry.label, str):
            raise LabelError(f"{labels.path}: these are labels of crops, not of photos with outlined words")
        yield LabelledPhoto(source, entry.label, entry.origin)
