"""Take an upload through the queue to its reply."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Send

from wildread.errors import ConstraintError, ImageError, NotAnImageError
from wildread.explain.relabel import relabelled
from wildread.imaging.load import Picture
from wildread.imaging.region import TextRegion
from wildread.server import replies
from wildread.server.batching import Deferred
from wildread.server.constraints import Compiled
from wildread.server.limits import Limits, Refusal
from wildread.server.models import Models
from wildread.server.pages import Json, PageJob, Pages
from wildread.server.parameters import ExplainParameters, ReadParameters, parse
from wildread.server.replies import problem
from wildread.server.stream import JSON_LINES, send_rows
from wildread.server.ticket import Stopped, Ticket
from wildread.server.uploads import Upload, Uploads
from wildread.server.work import Work
from wildread.spotting.regions import MARGINS
from wildread.writers.row import Row

Plan = Callable[[Upload, Ticket], Awaitable[tuple[PageJob, int | None, bool]]]
"""Gives what to do with a page, which page (None stands for all), and whether it is to be read as a crop."""


class Service:
    def __init__(self, models: Models, limits: Limits) -> None:
        self._models, self._limits, self._uploads = models, limits, Uploads(limits)
        self.work = Work(limits, models.threads)
        self._compiled, self._tickets = Compiled(self.work), set[Ticket]()

    def shut_down(self) -> None:
        """Requests that don't finish in time get 503."""

        def stop_all() -> None:
            for ticket in self._tickets:
                ticket.stop(503, "the server is shutting down; try again shortly")

        asyncio.get_running_loop().call_later(self._limits.shutdown_seconds, stop_all)

    async def answer(self, request: Request, plan: Plan, send: Send) -> None:
        self._tickets.add(ticket := Ticket())
        path = None
        try:
            self.work.queue.check()  # before the upload, which would be wasted
            async with self._uploads.receive(request, ticket) as upload:
                path = upload.name
                async with self.work.place(request, ticket), Pages(upload, ticket, self.work, self._limits) as pages:
                    job, page, crop = await plan(upload, ticket)
                    if crop:
                        pages.expect_crops()
                    first = await pages.run(job, page) if page else await _row(pages, job, 1, path)
                    if not page and pages.count > 1:
                        as_lines, rows = JSON_LINES in request.headers.get("accept", ""), _rows(pages, job, first)
                        await send_rows(send, rows, pages.count, as_lines, self._limits.stall_seconds)
                        return
                    reply = JSONResponse(first)
        except Refusal as error:
            reply = problem(error.status, str(error), path)
        except (ImageError, ConstraintError) as error:
            reply = problem(415 if isinstance(error, NotAnImageError) else 422, str(error), path)
        except ClientDisconnect:
            reply = problem(400, "the client hung up", path)
        finally:
            self._tickets.remove(ticket)
        await reply(request.scope, request.receive, send)

    async def reading(self, upload: Upload, ticket: Ticket) -> tuple[PageJob, int | None, bool]:
        asked = parse(ReadParameters, upload.fields)
        read = await self._compiled.get(ticket, self._models.reader(self._models.choose(asked.model)), asked)

        def job(picture: Picture, page: int | None) -> Json | Deferred:
            row, then = read(picture.pixels, upload.name), partial(reply, picture, page)
            return row._replace(then=then) if isinstance(row, Deferred) else then(row)

        def reply(picture: Picture, page: int | None, row: Row) -> Json:
            if row.error:
                raise ImageError(row.error)
            fields = row._replace(note=picture.note, page=page).to_dict()
            return fields | ({"preview": replies.preview(picture.pixels)} if asked.preview else {})

        return job, asked.page, asked.crop

    async def explaining(self, upload: Upload, ticket: Ticket) -> tuple[PageJob, int | None, bool]:
        asked = parse(ExplainParameters, upload.fields)
        model = self._models.choose(asked.model)

        def job(picture: Picture, page: int | None) -> Json:
            crop = picture.pixels
            if asked.polygon:
                crop = TextRegion.of(asked.polygon).grown(*MARGINS).cut(crop)
            # A word's polygon starts at its text's top left, so its crop is upright already.
            explainer = self._models.explainer(model, upright=bool(asked.polygon and asked.text))
            explanation = explainer.explain(crop, upload.name)
            if asked.text:
                explanation = relabelled(explanation, asked.text)
            return replies.explained(upload.name, explanation).model_dump()

        return job, asked.page or 1, False


async def _row(pages: Pages, job: PageJob, page: int, path: str) -> Json:
    """In a document of several pages, a bad one gets a row with its error, and the rest are still read."""
    try:
        return await pages.run(job, page, admitted=page > 1)
    except (ImageError, Refusal) as error:
        if pages.count == 1 or isinstance(error, Stopped) or getattr(error, "status", None) == 503:
            raise
        return {"path": path, "page": page, "error": str(error)}


async def _rows(pages: Pages, job: PageJob, first: Json) -> AsyncIterator[Json]:
    yield first
    path = first["path"]
    for page in range(2, pages.count + 1):
        try:
            yield await _row(pages, job, page, path)
        except Stopped as error:
            yield {"path": path, "page": page, "error": f"{path}: not read from page {page} on, as {error}"}
            return
