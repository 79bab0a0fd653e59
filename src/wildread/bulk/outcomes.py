"""What comes of reading a file: a result, an error, or a note that it was skipped."""

from pathlib import Path
from typing import Any, NamedTuple

from wildread.bulk.drawing import OverlayWriter
from wildread.bulk.walk import File
from wildread.errors import ImageError, NotAnImageError
from wildread.imaging.load import SUFFIXES, ImageLike, load_picture
from wildread.reader import Reader
from wildread.results import Reading, Scene

_OTHER_IMAGES = frozenset([".avif", ".jp2", ".jxl", ".pbm", ".pgm", ".pnm", ".ppm", ".tga"])
"""These can't be read, but they are images, so each gets a row that says so."""


class Outcome(NamedTuple):
    """A file has a result or an error. One that is no image, and only lay in a folder, has just a note."""

    path: str
    result: Reading | Scene | None = None
    error: str | None = None
    note: str | None = None

    @property
    def has_row(self) -> bool:
        return bool(self.result or self.error)

    def to_dict(self) -> dict[str, Any]:
        fields = self.result.to_dict() if self.result else {"error": self.error}
        return {"path": self.path} | fields | ({"note": self.note} if self.note else {})


class FileReader:
    """Reads one file a call, as a photo or as a crop, from any thread."""

    def __init__(
        self,
        reader: Reader,
        crop: bool,
        min_confidence: float = 0,
        overlays: OverlayWriter | None = None,
        threads: int = 1,
        **constraints: Any,
    ) -> None:
        """`threads` work on each photo."""
        self._min_confidence, self._album = min_confidence, overlays
        self._read = (
            reader.crop_reader(**constraints)
            if crop
            else reader.scene_reader(min_confidence=min_confidence, threads=threads, **constraints)
        )

    def __call__(self, file: File, image: ImageLike | None = None) -> Outcome:
        """`image` stands for the file, if that is not at its path."""
        if file.error or file.note:
            return Outcome(file.path, None, file.error, file.note)
        try:
            picture = load_picture(file.path if image is None else image, file.path)
            result = self._read(picture.pixels, file.path)
        except ImageError as error:
            if isinstance(error, NotAnImageError) and file.in_folder and not _poses_as_image(Path(file.path)):
                return Outcome(file.path, note="skipped, as it is not an image")
            return Outcome(file.path, error=str(error))
        if isinstance(result, Reading) and result.confidence < self._min_confidence:
            result = Reading("", 0.0, result.polygon)
        notes = [picture.note, self._album.save(file.path, picture.pixels, result) if self._album else None]
        return Outcome(file.path, result, note="; ".join(filter(None, notes)) or None)


def _poses_as_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES | _OTHER_IMAGES and not path.name.startswith("._")  # macOS's side files
