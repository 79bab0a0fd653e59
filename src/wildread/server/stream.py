"""The reply for a document of several pages, sent a page at a time."""

import asyncio
from collections.abc import AsyncIterator

from starlette.responses import JSONResponse
from starlette.types import Send

from wildread.server.pages import Json

JSON_LINES = "application/x-ndjson"


async def send_rows(send: Send, rows: AsyncIterator[Json], count: int, as_lines: bool, patience: float) -> None:
    """As JSON lines, or as one `DocumentRows`. A client that takes nothing for `patience` seconds is cut off."""
    kind = JSON_LINES if as_lines else "application/json"
    headers = [(b"content-type", kind.encode()), (b"x-page-count", b"%d" % count), (b"x-accel-buffering", b"no")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    async for chunk in _lines(rows) if as_lines else _one_object(rows):
        try:
            async with asyncio.timeout(patience):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except TimeoutError:
            return
    await send({"type": "http.response.body"})


async def _lines(rows: AsyncIterator[Json]) -> AsyncIterator[bytes]:
    async for row in rows:
        yield _encoded(row) + b"\n"


async def _one_object(rows: AsyncIterator[Json]) -> AsyncIterator[bytes]:
    before, texts, confidences, failure = b'{"pages":[', [], [], dict[str, str]()
    async for row in rows:
        yield before + _encoded(row)
        before, path = b",", row["path"]
        if "error" in row:
            failure = failure or {"error": row["error"]}
        elif row["text"]:
            texts.append(row["text"])
            confidences.append(row["confidence"])
    summary = {"path": path, "text": "\n\n".join(texts), "confidence": min(confidences, default=0.0)} | failure
    yield b"]," + _encoded(summary)[1:]


def _encoded(value: Json) -> bytes:
    return bytes(JSONResponse(value).body)
