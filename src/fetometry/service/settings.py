"""What an administrator has chosen, and the limits that no option changes."""

import ssl
from dataclasses import dataclass

from fetometry.service.peers import Destination, Sender

MAX_ASSOCIATIONS = 32
# Objects are refused before the disk is quite full, so that the store can still be written.
MIN_FREE_BYTES = 100_000_000


@dataclass(frozen=True)
class Settings:
    """With no `senders`, anyone who can reach the port may send. `keep_days` is None for ever."""

    host: str
    port: int
    ae_title: str
    senders: tuple[Sender, ...]
    quiet_s: float
    destination: Destination | None
    segmentations: bool
    keep_days: float | None
    identify: bool
    max_object_bytes: int
    idle_s: float
    receiving_tls: ssl.SSLContext | None
    sending_tls: ssl.SSLContext | None
