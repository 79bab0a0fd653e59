"""The routes."""

import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from wildread.errors import ConstraintError, ImageError, NotAnImageError
from wildread.imaging.load import Picture
from wildread.imaging.region import TextRegion
from wildread.server import replies
from wildread.server.constraints import Compiled
from wildread.server.guard import Linger, SameSite
from wildread.server.limits import Limits, Refusal
from wildread.server.models import Models
from wildread.server.parameters import ExplainParameters, ReadParameters, parse
from wildread.server.replies import CropRow, Explained, Health, Offer, PhotoRow, problem
from wildread.server.schema import upload_route
from wildread.server.uploads import Upload, Uploads
from wildread.server.work import Gone, Work
from wildread.spotting.regions import MARGINS

_STATIC = Path(__file__).with_name("static")
_Job = Callable[[Picture], Response]


class _Service:
    """Takes an upload through the queue to its reply."""

    def __init__(self, models: Models, limits: Limits) -> None:
        self.models, self.uploads, self.work = models, Uploads(limits), Work(limits, models.threads)
        self._compiled = Compiled(self.work)

    async def answer(self, request: Request, plan: Callable[[Upload, Gone], Awaitable[_Job]]) -> Response:
        path = None
        try:
            self.work.queue.check()  # before the upload, which would be wasted
            async with self.uploads.receive(request) as upload:
                path = upload.name
                async with self.work.place(request) as gone:
                    return await self.work.read(gone, upload, await plan(upload, gone))
        except Refusal as error:
            return problem(error.status, str(error), path)
        except (ImageError, ConstraintError) as error:
            return problem(415 if isinstance(error, NotAnImageError) else 422, str(error), path)
        except ClientDisconnect:
            return problem(400, "the client hung up", path)

    async def reading(self, upload: Upload, gone: Gone) -> _Job:
        asked = parse(ReadParameters, upload.fields)
        read = await self._compiled.get(gone, self.models.reader(self.models.choose(asked.model)), asked)

        def job(picture: Picture) -> Response:
            outcome = read(picture.pixels, upload.name)
            if outcome.error:
                raise ImageError(outcome.error)
            row = outcome._replace(note=picture.note).to_dict()
            return JSONResponse(row | ({"preview": replies.preview(picture.pixels)} if asked.preview else {}))

        return job

    async def explaining(self, upload: Upload, gone: Gone) -> _Job:
        asked = parse(ExplainParameters, upload.fields)
        model = self.models.choose(asked.model)

        def job(picture: Picture) -> Response:
            crop = picture.pixels
            if asked.polygon:
                crop = TextRegion.of(asked.polygon).grown(*MARGINS).cut(crop)
            explanation = self.models.explainer(model).explain(crop, upload.name)
            return JSONResponse(replies.explained(upload.name, explanation).model_dump())

        return job


def create_app(models: Models, limits: Limits | None = None, hosts: Collection[str] = ()) -> FastAPI:
    """`hosts` are the public names that the server may be called by, or "*" for any."""
    service = _Service(models, limits or Limits())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.work.close()

    app = FastAPI(
        title="wildread",
        version=version("wildread"),
        description="Reads text in uploaded images, and keeps none. A parameter may also be a field of the form.",
        docs_url=None,  # both built-in pages load from a CDN
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(SameSite, hosts=hosts)
    app.add_middleware(Linger)

    @app.post("/v1/read", **upload_route(ReadParameters, PhotoRow | CropRow))
    async def read(request: Request) -> Response:
        """Read a photo or a crop. The reply is a row of `wildread read --format jsonl`."""
        return await service.answer(request, service.reading)

    @app.post("/v1/explain", **upload_route(ExplainParameters, Explained))
    async def explain(request: Request) -> Response:
        """The pictures of `wildread explain`, for a crop or for one word of a photo."""
        return await service.answer(request, service.explaining)

    @app.get("/v1/models")
    async def list_models() -> Offer:
        """The names that `model` may be."""
        return Offer(models=models.names)

    @app.get("/healthz")
    async def health() -> Health:
        """Answers once the models are loaded, however full the queue is."""
        return Health(status="ok", queued=service.work.queue.used)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "page.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(_STATIC / "docs.html")

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        reply = problem(error.status_code, f"{error.detail.lower()}; /docs lists the routes")
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(Exception)
    async def fault(request: Request, error: Exception) -> Response:
        return problem(500, "the server failed; its log has the cause")

    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which browsers won't run
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app
