"""Keeps out other sites and other users of the machine."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fetometry.review.link import Link

MAX_BODY_BYTES = 5_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is in the link's query, and leads every other path.

    A cookie would not do: browsers send it to every port of the host.
    """

    def __init__(self, app: ASGIApp, link: Link) -> None:
        self._app, self._token = app, link.token.encode()
        self._hosts = {f"{name}:{link.port}" for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        host = request.headers.get("host")
        if (
            host not in self._hosts
            or request.headers.get("origin", f"http://{host}") != f"http://{host}"
        ):
            return PlainTextResponse("This page answers only to its own address.", 403)
        token = request.scope["path"].lstrip("/").split("/")[0] or request.query_params.get(
            "token", ""
        )
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return PlainTextResponse("Open the link that 'fetometry review' printed.", 403)
        if (
            "transfer-encoding" in request.headers
            or int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES
        ):
            return PlainTextResponse("The request is too large.", 413)
        return None
