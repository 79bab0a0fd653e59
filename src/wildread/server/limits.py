"""How much a server takes on, and how it says no."""

from dataclasses import dataclass

MEGABYTE = 2**20
MAX_LEXICON_ENTRIES = 250_000


@dataclass(frozen=True)
class Limits:
    queue: int = 64
    """Requests that wait or are being read."""
    megapixels: float = 120
    large_megapixels: float = 16
    """Images over this are read one at a time."""
    upload_megabytes: int = 50
    held_megabytes: int = 500
    """Of all uploads in memory together."""
    upload_seconds: float = 300
    stall_seconds: float = 30
    """How long a client may send nothing of its upload, or take nothing of a long reply."""
    shutdown_seconds: float = 8
    """How long requests get to finish once the server is told to stop. Docker kills it after 10."""


class Refusal(Exception):
    """Becomes a reply with this status, and the message as its `error`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Quota:
    """A bounded amount of something. Only the event loop touches it."""

    def __init__(self, size: int, when_full: str) -> None:
        self.size, self.used, self._when_full = size, 0, when_full

    def fits(self, amount: int) -> bool:
        return self.used + amount <= self.size

    def check(self, amount: int = 1) -> None:
        if not self.fits(amount):
            raise Refusal(503, f"{self._when_full}; try again shortly")

    def take(self, amount: int = 1) -> None:
        self.check(amount)
        self.used += amount

    def give_back(self, amount: int = 1) -> None:
        self.used -= amount
