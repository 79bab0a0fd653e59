"""What comes of reading a file: a result, an error, or a note that it was skipped."""

from pathlib import Path
from typing import Any

from wildread.bulk.drawing import OverlayWriter
from wildread.errors import ImageError, NotAnImageError
from wildread.imaging.load import SUFFIXES, ImageLike, load_picture
from wildread.reader import Reader
from wildread.results import Reading
from wildread.sources.walk import File
from wildread.writers.row import Row

_OTHER_IMAGES = frozenset([".jp2", ".jxl", ".pbm", ".pgm", ".pnm", ".ppm", ".tga"])
"""These can't be read, but they are images, so each gets a row that says so."""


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
        self._min_confidence, self._overlays = min_confidence, overlays
        self._read = (
            reader.crop_reader(**constraints)
            if crop
            else reader.scene_reader(min_confidence=min_confidence, threads=threads, **constraints)
        )

    def __call__(self, file: File, image: ImageLike | None = None) -> Row:
        """`image` stands for the file, if that is not at its path."""
        if file.error or file.note:
            return Row(file.path, None, file.error, file.note)
        try:
            picture = load_picture(file.path if image is None else image, file.path)
            result = self._read(picture.pixels, file.path)
        except ImageError as error:
            if isinstance(error, NotAnImageError) and file.in_folder and not _poses_as_image(Path(file.path)):
                return Row(file.path, note="skipped, as it is not an image")
            return Row(file.path, error=str(error))
        if isinstance(result, Reading) and result.confidence < self._min_confidence:
            result = Reading("", 0.0, result.polygon)
        notes = [picture.note, self._overlays.save(file.path, picture.pixels, result) if self._overlays else None]
        return Row(file.path, result, note="; ".join(filter(None, notes)) or None)


def _poses_as_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES | _OTHER_IMAGES and not path.name.startswith("._")  # macOS's side files
