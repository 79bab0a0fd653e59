"""The routes."""

import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from wildread.server.guard import Linger, SameSite
from wildread.server.limits import Limits
from wildread.server.models import Models
from wildread.server.parameters import ExplainParameters, ReadParameters
from wildread.server.replies import CropRow, DocumentRows, Explained, Health, Offer, PhotoRow, problem
from wildread.server.schema import upload_route
from wildread.server.service import Service

_STATIC = Path(__file__).with_name("static")


class _Deferred(Response):
    """A reply that sends itself, so that it can hold its upload and its place in the queue while it streams."""

    def __init__(self, answer: Callable[[Send], Awaitable[None]]) -> None:
        super().__init__()
        self._answer = answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answer(send)


def create_app(models: Models, limits: Limits | None = None, hosts: Collection[str] = ()) -> FastAPI:
    """`hosts` are the public names that the server may be called by, or "*" for any."""
    service = Service(models, limits or Limits())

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
    app.state.shut_down = service.shut_down
    app.add_middleware(SameSite, hosts=hosts)
    app.add_middleware(Linger)

    @app.post("/v1/read", **upload_route(ReadParameters, PhotoRow | CropRow | DocumentRows))
    async def read(request: Request) -> Response:
        """Read a photo, a crop or a document. Each page gives a row of `wildread read --format jsonl`."""
        return _Deferred(partial(service.answer, request, service.reading))

    @app.post("/v1/explain", **upload_route(ExplainParameters, Explained))
    async def explain(request: Request) -> Response:
        """The pictures of `wildread explain`, for a crop or for one word of a photo."""
        return _Deferred(partial(service.answer, request, service.explaining))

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
