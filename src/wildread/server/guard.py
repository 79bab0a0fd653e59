"""What holds for every request: other sites can't use the server through a browser, and refusals arrive."""

import asyncio
import ipaddress
import re
from collections.abc import Collection
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wildread.server.replies import problem

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOCAL_NAME = re.compile(r"[\w-]+|[\w.-]+\.(local|localhost|internal)")
_LINGER_SECONDS = 10


class SameSite:
    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, {_host_name(host) for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = self._objection(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (problem(403, objection) if objection else self._app)(scope, receive, send_with_headers)

    def _objection(self, method: str, headers: Headers) -> str | None:
        host = headers.get("host", "localhost")
        if not self._is_ours(name := _host_name(host)):
            return f"this server doesn't answer to the name {name!r}; start it with --allow-host to add a name"
        if "sec-fetch-site" in headers:
            foreign = headers["sec-fetch-site"] not in ("same-origin", "none")
        else:  # browsers send that only over HTTPS and to loopback
            foreign = "origin" in headers and headers["origin"].partition("://")[2].lower() != host.lower()
        return "pages of other sites may not post here" if foreign and method not in ("GET", "HEAD") else None

    def _is_ours(self, name: str) -> bool:
        """A site can point its own name at this server (DNS rebinding). It can't own an address or a local name."""
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return bool(_LOCAL_NAME.fullmatch(name) or self._hosts & {name, "*"})


def _host_name(host: str) -> str:
    return re.sub(r":\d*$", "", host.lower()).strip("[]").removesuffix(".")


class Linger:
    """After an early reply, discard the rest of the body for a while before ending.

    Many clients read nothing until they have sent all, and a closed socket would show them a reset, not the reply.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sending = scope.get("method") == "POST"

        async def watch() -> Message:
            nonlocal sending
            message = await receive()
            sending = message.get("more_body", False)
            return message

        async def send_and_linger(message: Message) -> None:
            if sending and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while sending:
                            await watch()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, watch, send_and_linger)
