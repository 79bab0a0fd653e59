"""An upload's pages. Each is a job of its own, so a long document takes turns with other clients."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from wildread.imaging.load import Picture
from wildread.server.batching import Deferred
from wildread.server.limits import Limits, Refusal
from wildread.server.ticket import Ticket
from wildread.server.uploads import Upload
from wildread.server.work import Work
from wildread.sources.document import Document, open_document

Json = dict[str, Any]
PageJob = Callable[[Picture, int | None], Json | Deferred]
"""From a picture to its reply. The number is that of a document's page."""

_SMALL_BYTES = 100_000


class _Large(Exception):
    pass


class Pages:
    def __init__(self, upload: Upload, ticket: Ticket, work: Work, limits: Limits) -> None:
        self._upload, self._ticket, self._work, self._limits = upload, ticket, work, limits
        self._document: Document | None = None
        self._small = False

    def expect_crops(self) -> None:
        """A short file of a crop may then be read along with other clients'."""
        self._small = len(self._upload.image) <= _SMALL_BYTES

    @property
    def count(self) -> int:
        """Known once a page has been tried: the file is opened by the first job, which saves a turn in the queue."""
        return self._document.count if self._document else 1

    async def run(self, job: PageJob, page: int, admitted: bool = False) -> Json:
        """A request that is `admitted` has begun its reply, and so waits however many large images there are."""
        work, ticket = self._work, self._ticket

        def decode_and_run() -> Json | Deferred:
            assert self._document
            return job(self._document.load(page), page if self._document.paged else None)

        def unless_large() -> Json | Deferred:
            if self._megapixels(page) > self._limits.large_megapixels:
                raise _Large
            return decode_and_run()

        try:
            reply: Json = await work.readers.run(ticket, unless_large, self._small)
        except _Large:
            run = work.large.run if admitted else partial(work.run_slowly, work.large)
            reply = await run(ticket, decode_and_run)
        return reply

    def _megapixels(self, page: int) -> float:
        document = self._document = self._document or open_document(self._upload.image, self._upload.name)
        if page > document.count:
            raise Refusal(422, f"{document.name}: there is no page {page}; the last is {document.count}")
        width, height = document.size(page)
        if width * height > self._limits.megapixels * 1e6:
            message = f"{width}×{height} is over the limit of {self._limits.megapixels:g} megapixels"
            raise Refusal(413, f"{document.name_of(page)}: {message}")
        return width * height / 1e6

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._document and self._document.paged:
            await asyncio.to_thread(self._document.close)  # it waits for any other PDF's rendering
