"""Receive a form: in memory only, and within limits."""

import asyncio
import io
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from wildread.server.limits import MAX_LEXICON_ENTRIES, MEGABYTE, Limits, Quota, Refusal
from wildread.server.ticket import Ticket

_BESIDE_THE_FILE = 64 * 1024
"""Bytes for the form's own framing and its small fields."""
_BLOCK = 64 * 1024
_MAX_FIELDS = MAX_LEXICON_ENTRIES + 100
_HINT = "send the image as the part `file` of a multipart form, as in: curl -F file=@photo.jpg"


class Upload(NamedTuple):
    name: str
    image: bytes
    fields: list[tuple[str, str | bytes]]
    """Of the query and of the form. A file's content is bytes."""


class _InMemory(MultiPartParser):
    spool_max_size = 2**62  # by default, a file over a megabyte goes to disk

    def on_part_end(self) -> None:
        """Starlette takes a field that isn't UTF-8 for Latin-1. Its bytes are kept instead, as a file's are."""
        super().on_part_end()
        (name, value), sent = self.items[-1], bytes(self._current_part.data)
        if isinstance(value, str) and value.encode() != sent:
            self.items[-1] = name, UploadFile(io.BytesIO(sent))


@dataclass(eq=False)
class _Arrival:
    ticket: Ticket
    held: int = 0
    progressed: float = field(default_factory=time.monotonic)
    """When its last whole block came, so that a trickle counts as a stall."""


class Uploads:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._largest = limits, limits.upload_megabytes * MEGABYTE
        self.memory = Quota(limits.held_megabytes * MEGABYTE, "the server holds too many large uploads")
        self._arriving: set[_Arrival] = set()

    @asynccontextmanager
    async def receive(self, request: Request, ticket: Ticket) -> AsyncIterator[Upload]:
        """Bytes count as they arrive, so a client that stalls holds no more than it has sent."""
        self._check(int(request.headers.get("content-length", 0)) - _BESIDE_THE_FILE)
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise Refusal(415, _HINT)
        arrival = _Arrival(ticket)
        try:
            upload = await _unpack(request, await self._parse(request, arrival))
            self._check(len(upload.image))
            yield upload
        finally:
            self._release(arrival)

    def _check(self, size: int) -> None:
        if size > self._largest:
            raise Refusal(413, f"the upload is over the limit of {self._limits.upload_megabytes} MB")

    async def _parse(self, request: Request, arrival: _Arrival) -> FormData:
        self._arriving.add(arrival)
        chunks = self._chunks(request, arrival)
        try:
            async with arrival.ticket.waiting(), asyncio.timeout(self._limits.upload_seconds), aclosing(chunks):
                parser = _InMemory(request.headers, chunks, max_fields=_MAX_FIELDS, max_part_size=self._largest)
                form = await parser.parse()
            arrival.ticket.check()
            return form
        except TimeoutError:
            raise Refusal(408, f"the upload took over {self._limits.upload_seconds:g} seconds") from None
        except (MultiPartException, ValueError) as error:
            cause = str(error.args[0]) if error.args else "no cause given"
            if cause.startswith("Too many"):
                raise Refusal(413, f"the form is over a limit: {cause}") from None
            raise Refusal(400, f"the form is malformed: {cause}") from None
        finally:
            self._arriving.discard(arrival)

    async def _chunks(self, request: Request, arrival: _Arrival) -> AsyncGenerator[bytes]:
        stream, patience = request.stream(), self._limits.stall_seconds
        while True:
            try:
                async with asyncio.timeout(patience):
                    chunk = await anext(stream, None)
            except TimeoutError:
                raise Refusal(408, f"nothing of the upload came for {patience:g} seconds") from None
            if chunk is None:
                return
            arrival.ticket.check()
            self._check(arrival.held + len(chunk) - _BESIDE_THE_FILE)
            self._hold(arrival, len(chunk))
            yield chunk

    def _hold(self, arrival: _Arrival, size: int) -> None:
        """When memory is full, the uploads that have stood still for longest give up theirs."""
        while not self.memory.fits(size) and (others := [a for a in self._arriving if a.held and a is not arrival]):
            slowest = min(others, key=lambda other: other.progressed)
            slowest.ticket.stop(503, "the server holds too many large uploads, and this was the slowest; try again")
            self._release(slowest)
        self.memory.take(size)
        if (arrival.held + size) // _BLOCK > arrival.held // _BLOCK:
            arrival.progressed = time.monotonic()
        arrival.held += size

    def _release(self, arrival: _Arrival) -> None:
        self.memory.give_back(arrival.held)
        arrival.held = 0


async def _unpack(request: Request, form: FormData) -> Upload:
    files = form.getlist("file")
    if len(files) > 1:
        raise Refusal(422, f"a request takes one file, not {len(files)}")
    if not files or isinstance(files[0], str):
        raise Refusal(422, f"no file was uploaded, and paths and URLs are not read; {_HINT}")
    fields: list[tuple[str, str | bytes]] = list(request.query_params.multi_items())
    for name, value in form.multi_items():
        if name != "file":
            fields.append((name, value if isinstance(value, str) else await value.read()))
    upload = Upload(files[0].filename or "upload", await files[0].read(), fields)
    await form.close()
    return upload
