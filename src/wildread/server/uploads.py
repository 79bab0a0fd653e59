"""Receive a form: in memory only, and within limits."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from wildread.server.limits import MEGABYTE, Limits, Quota, Refusal

_BESIDE_THE_FILE = 64 * 1024
"""Bytes for the form's own framing and its small fields."""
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


class Uploads:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._largest = limits, limits.upload_megabytes * MEGABYTE
        self.memory = Quota(limits.held_megabytes * MEGABYTE, "the server holds too many large uploads")

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Upload]:
        """Bytes count as they arrive, so a client that stalls holds no more than it has sent."""
        self._check(int(request.headers.get("content-length", 0)) - _BESIDE_THE_FILE)
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise Refusal(415, _HINT)
        held = 0

        async def chunks() -> AsyncGenerator[bytes, None]:
            nonlocal held
            async for chunk in request.stream():
                self._check(held + len(chunk) - _BESIDE_THE_FILE)
                self.memory.take(len(chunk))
                held += len(chunk)
                yield chunk

        try:
            upload = await _unpack(request, await self._parse(request, chunks()))
            self._check(len(upload.image))
            yield upload
        finally:
            self.memory.give_back(held)

    def _check(self, size: int) -> None:
        if size > self._largest:
            raise Refusal(413, f"the upload is over the limit of {self._limits.upload_megabytes} MB")

    async def _parse(self, request: Request, chunks: AsyncGenerator[bytes, None]) -> FormData:
        try:
            async with asyncio.timeout(self._limits.upload_seconds), aclosing(chunks):
                return await _InMemory(request.headers, chunks, max_part_size=self._largest).parse()
        except TimeoutError:
            raise Refusal(408, f"the upload took over {self._limits.upload_seconds:g} seconds") from None
        except (MultiPartException, ValueError) as error:
            raise Refusal(400, f"the form is malformed: {error.args[0] if error.args else 'no cause given'}") from None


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
