"""What every writer takes."""

from typing import Any, NamedTuple

from wildread.results import Reading, Scene, Track


class Row(NamedTuple):
    """A picture, a page or a track has a result or an error. A file in a folder that is no image has just a note."""

    path: str
    result: Reading | Scene | Track | None = None
    error: str | None = None
    note: str | None = None
    page: int | None = None
    """From 1, in a PDF or in a TIFF of several pages."""
    source: Any = None
    """The file's path or its bytes, for a writer that keeps the pictures."""
    video_rows: int = 0
    """Set, with no result, after the last row of a video that was read to its end: how many it had."""

    @property
    def skipped(self) -> bool:
        return self.result is None and not self.error

    @property
    def times(self) -> tuple[float, float] | tuple[None, None]:
        """A track's start and end."""
        return (self.result.start, self.result.end) if isinstance(self.result, Track) else (None, None)

    def to_dict(self) -> dict[str, Any]:
        place = {"path": self.path} | ({"page": self.page} if self.page else {})
        fields = {"error": self.error} if self.result is None else self.result.to_dict()
        return place | fields | ({"note": self.note} if self.note else {})


class StoredRow(NamedTuple):
    """A whole row of an earlier run."""

    path: str
    page: int | None
    failed: bool
    content: bytes = b""
    """In a format of lines, the row as it is to be kept."""
    is_track: bool = False
