"""One bounded queue for all clients, and the threads that it feeds.

Large images and new constraints each have one thread of their own. So they can't take every reader from
other clients, and memory never holds two large images.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.requests import Request

from wildread.parallel import cancellable
from wildread.server.limits import Limits, Quota
from wildread.server.ticket import Ticket

Result = TypeVar("Result")


class Lane:
    """Threads that take jobs in turn. A job waits on the event loop, so a stopped one leaves the line at once."""

    def __init__(self, threads: int, name: str) -> None:
        self._pool, self._free = ThreadPoolExecutor(threads, name), asyncio.Semaphore(threads)

    async def run(self, ticket: Ticket, job: Callable[[], Result]) -> Result:
        def while_wanted() -> Result:
            with cancellable(ticket.check):
                return job()

        async with ticket.waiting():
            await self._free.acquire()
        try:
            return await asyncio.wrap_future(self._pool.submit(while_wanted))
        finally:
            self._free.release()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Work:
    def __init__(self, limits: Limits, threads: int) -> None:
        self.queue = Quota(limits.queue, "the queue is full")
        self._slow = Quota(-(-limits.queue // 2), "too many large images or new constraints are waiting")
        self.readers, self.large, self.compiler = Lane(threads, "reader"), Lane(1, "large"), Lane(1, "compiler")

    @asynccontextmanager
    async def place(self, request: Request, ticket: Ticket) -> AsyncIterator[None]:
        """A place in the queue, for a request whose body has arrived."""
        self.queue.take()
        watch = asyncio.create_task(_stop_on_hang_up(request, ticket))
        try:
            yield
        finally:
            watch.cancel()
            self.queue.give_back()

    async def run_slowly(self, lane: Lane, ticket: Ticket, job: Callable[[], Result]) -> Result:
        """Refused if slow jobs hold their share of the queue already."""
        self._slow.take()
        try:
            return await lane.run(ticket, job)
        finally:
            self._slow.give_back()

    def close(self) -> None:
        for lane in (self.readers, self.large, self.compiler):
            lane.close()


async def _stop_on_hang_up(request: Request, ticket: Ticket) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    ticket.stop(400, "the client hung up")
