"""One bounded queue for all clients, and the threads that it feeds.

Large images and new constraints each have one thread of their own. So they can't take every reader from
other clients, and memory never holds two large images.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from starlette.requests import Request

from wildread.server.batching import Job, failing, run_jobs
from wildread.server.limits import Limits, Quota
from wildread.server.ticket import Ticket

_LARGEST_BATCH = 16


class Lane:
    """Threads that take jobs in turn. A job waits on the event loop, so a stopped one leaves the line at once."""

    def __init__(self, threads: int, name: str) -> None:
        self._pool, self._free = ThreadPoolExecutor(threads, name), asyncio.Semaphore(threads)
        self._threads, self._small = threads, list[Job]()

    async def run(self, ticket: Ticket, work: Callable[[], Any], small: bool = False) -> Any:
        """A `small` job takes the other small ones that are waiting along with it."""
        job = Job(ticket, work)
        try:
            await self._finish(job, small)
            return job.result.result()
        finally:
            job.result = Future()  # an error's traceback leads back here, and the cycle would keep the image in memory

    async def _finish(self, job: Job, small: bool) -> None:
        self._small += [job] * small
        try:
            async with job.ticket.waiting():
                await self._free.acquire()
            try:
                if batch := self._batch_of(job) if small else [job]:
                    with failing(*batch):
                        await asyncio.shield(asyncio.wrap_future(self._pool.submit(run_jobs, batch)))
            finally:
                self._free.release()
        finally:
            if job in self._small:
                self._small.remove(job)
            elif small and not job.result.done():  # another thread has it, and still needs its upload
                with suppress(Exception):
                    await asyncio.shield(asyncio.wrap_future(job.result))

    def _batch_of(self, job: Job) -> list[Job]:
        """Empty if it went along with an earlier one. Some are left for the other threads."""
        if job not in self._small:
            return []
        self._small.remove(job)
        count = min(len(self._small) // self._threads, _LARGEST_BATCH - 1)
        others, self._small = self._small[:count], self._small[count:]
        return [job, *others]

    def close(self) -> None:
        self._pool.shutdown(wait=False)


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

    async def run_slowly(self, lane: Lane, ticket: Ticket, job: Callable[[], Any]) -> Any:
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
