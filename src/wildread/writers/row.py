"""What every writer takes."""

from typing import Any, NamedTuple

from wildread.results import Reading, Scene


class Row(NamedTuple):
    """A file has a result or an error. One that is no image, and was only met in a folder, has just a note."""

    path: str
    result: Reading | Scene | None = None
    error: str | None = None
    note: str | None = None

    @property
    def skipped(self) -> bool:
        return self.result is None and not self.error

    def to_dict(self) -> dict[str, Any]:
        fields = {"error": self.error} if self.result is None else self.result.to_dict()
        return {"path": self.path} | fields | ({"note": self.note} if self.note else {})


class StoredRow(NamedTuple):
    """A whole row of an earlier run."""

    path: str
    failed: bool
    end: int = 0
    """Where it ends in the file, in bytes."""
