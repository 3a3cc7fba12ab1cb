"""The loopback socket and its secret link, ready before the server has loaded."""

import secrets
import socket
from dataclasses import dataclass

from fetometry.errors import UsageError


@dataclass(frozen=True)
class Link:
    listener: socket.socket
    token: str

    @property
    def port(self) -> int:
        return int(self.listener.getsockname()[1])

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/?token={self.token}"


def open_link(port: int) -> Link:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"Port {port} is not free; choose another, or leave --port out."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Link(listener, secrets.token_urlsafe(24))
