"""Stop a request wherever it is: uploading, waiting its turn, or being read."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wildread.server.limits import Refusal


class Stopped(Refusal):
    """The whole request ends here, not just one page of it."""


class Ticket:
    """Each request has one. `check` is for any thread, and the rest for the event loop."""

    def __init__(self) -> None:
        self._reason: tuple[int, str] | None = None
        self._wait: asyncio.Timeout | None = None

    def stop(self, status: int, message: str) -> None:
        self._reason = self._reason or (status, message)
        if self._wait and not self._wait.expired():
            self._wait.reschedule(0)

    def check(self) -> None:
        if self._reason:
            raise Stopped(*self._reason)

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Around a wait that `stop` should cut short."""
        self.check()
        try:
            async with asyncio.timeout(None) as self._wait:
                yield
        except TimeoutError:
            self.check()
            raise
        finally:
            self._wait = None
