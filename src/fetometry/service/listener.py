"""The port that senders connect to, with the limits that pynetdicom's own server lacks."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from typing import Any

from pynetdicom.transport import ThreadedAssociationServer

from fetometry.service.settings import MAX_ASSOCIATIONS

HANDSHAKE_S = 10
# Past `MAX_ASSOCIATIONS` a sender is told to try later, and past this it is not answered.
MAX_CONNECTIONS = 2 * MAX_ASSOCIATIONS

logger = logging.getLogger(__name__)


class Listener(ThreadedAssociationServer):
    """It drops connections from addresses that are not allowed before it reads a byte of them."""

    request_queue_size = MAX_CONNECTIONS
    daemon_threads = True

    def __init__(
        self,
        *arguments: Any,
        allows: Callable[[str], bool],
        tls: ssl.SSLContext | None,
        **options: Any,
    ) -> None:
        self._allows = allows
        self._tls = tls
        self._handshakes = threading.Semaphore(MAX_CONNECTIONS)
        super().__init__(*arguments, **options)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        address = client_address[0]
        if not self._allows(address):
            logger.warning("%s: Refused, as no --allow names that address.", address)
            return False
        is_full = len(self.active_associations) >= MAX_CONNECTIONS
        if is_full or not self._handshakes.acquire(blocking=False):
            logger.warning("%s: Refused, as %d connections are open.", address, MAX_CONNECTIONS)
            return False
        return True

    def finish_request(self, request: Any, client_address: Any) -> None:
        """On the connection's own thread. pynetdicom's handshake would hold up every other sender."""
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.settimeout(HANDSHAKE_S)
            if self._tls:
                request = self._tls.wrap_socket(request, server_side=True)
            # Without this, a sender that stops within a message holds its thread for ever.
            request.settimeout(self.ae.network_timeout)
            super().finish_request(request, client_address)
        except OSError as error:
            cause = getattr(error, "reason", None) or error
            logger.warning(
                "%s: Refused, as TLS or the connection failed (%s).", client_address[0], cause
            )
            request.close()
        finally:
            self._handshakes.release()

    def service_actions(self) -> None:
        """pynetdicom collects garbage here after every 60 connections, which stalls all of them."""
