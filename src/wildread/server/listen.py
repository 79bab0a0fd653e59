"""Run an app on uvicorn."""

import logging
import socket

import uvicorn
from starlette.applications import Starlette

from wildread.errors import WildreadError


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        raise WildreadError(f"can't listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.config.app.state.shut_down()  # type: ignore[union-attr]
        await super().shutdown(sockets)


def server_for(app: Starlette) -> uvicorn.Server:
    """It has no access log, as a query may hold a client's lexicon."""
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # a malformed form is the client's to hear of
    return _Server(uvicorn.Config(app, ws="none", access_log=False, log_level="warning", timeout_graceful_shutdown=30))
