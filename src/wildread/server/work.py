"""One bounded queue for all clients, and the threads that it feeds.

Large images and new constraints each have one thread of their own. So they can't take every reader from
other clients, and memory never holds two large images.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from wildread.imaging import load
from wildread.server.limits import Limits, Quota, Refusal
from wildread.server.uploads import Upload

Result = TypeVar("Result")
Gone = asyncio.Future[Any]
"""Done once the client has hung up."""


class _Large(Exception):
    pass


class Work:
    def __init__(self, limits: Limits, threads: int) -> None:
        self._limits = limits
        self.queue = Quota(limits.queue, "the queue is full")
        self._slow = Quota(-(-limits.queue // 2), "too many large images or new constraints are waiting")
        self._readers = ThreadPoolExecutor(threads, "reader")
        self._large, self._compiler = ThreadPoolExecutor(1, "large"), ThreadPoolExecutor(1, "compiler")

    @asynccontextmanager
    async def place(self, request: Request) -> AsyncIterator[Gone]:
        """A place in the queue, for a request whose body has arrived."""
        self.queue.take()
        gone = asyncio.ensure_future(_hung_up(request))
        try:
            yield gone
        finally:
            gone.cancel()
            self.queue.give_back()

    async def compile(self, gone: Gone, job: Callable[[], Result]) -> Result:
        return await self._run_slowly(self._compiler, gone, job)

    async def read(self, gone: Gone, upload: Upload, job: Callable[[load.Picture], Result]) -> Result:
        limits = self._limits

        def decode_and_run() -> Result:
            return job(load.load_picture(upload.image, upload.name))

        def unless_large() -> Result:
            width, height = load.declared_size(upload.image)
            if width * height > limits.megapixels * 1e6:
                message = f"{width}×{height} is over the limit of {limits.megapixels:g} megapixels"
                raise Refusal(413, f"{upload.name}: {message}")
            if width * height > limits.large_megapixels * 1e6:
                raise _Large
            return decode_and_run()

        try:
            return await _run(self._readers, gone, unless_large)
        except _Large:
            return await self._run_slowly(self._large, gone, decode_and_run)

    async def _run_slowly(self, pool: ThreadPoolExecutor, gone: Gone, job: Callable[[], Result]) -> Result:
        self._slow.take()
        try:
            return await _run(pool, gone, job)
        finally:
            self._slow.give_back()

    def close(self) -> None:
        for pool in (self._readers, self._large, self._compiler):
            pool.shutdown(wait=False, cancel_futures=True)


async def _hung_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _run(pool: ThreadPoolExecutor, gone: Gone, job: Callable[[], Result]) -> Result:
    def if_still_wanted() -> Result:
        if gone.done():
            raise ClientDisconnect
        return job()

    return await asyncio.wrap_future(pool.submit(if_still_wanted))
