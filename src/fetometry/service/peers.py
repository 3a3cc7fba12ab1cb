"""The scanners and the PACS, as an administrator names them."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from typing import Self

from fetometry.errors import UsageError

type Network = ipaddress.IPv4Network | ipaddress.IPv6Network

# PS3.5 6.2: up to 16 characters of ASCII, with no backslash or control character.
_AE_TITLE = re.compile(r"[ -\[\]-~]{1,16}")
_DESTINATION = re.compile(r"(.+)@(?:\[([^@\s]+)\]|([^@:\s]+)):([0-9]{1,5})")
MAX_PORT = 65535


def ae_title_in(given: str) -> str:
    title = str(given).strip()
    if not _AE_TITLE.fullmatch(title):
        raise UsageError(f"'{given}' is no AE title; give 1 to 16 ASCII characters, with no '\\'.")
    return title


@dataclass(frozen=True)
class Sender:
    """An AE title, and the addresses that it may call from."""

    ae_title: str
    networks: tuple[Network, ...]

    @classmethod
    def parse(cls, given: str) -> Self:
        """Return the sender in TITLE@HOST. HOST is an address, a network, or a name to look up now."""
        title, _, host = str(given).strip().rpartition("@")
        if not (title and host):
            raise UsageError(f"'{given}' names no sender; write TITLE@HOST, as in US1@10.0.0.5.")
        return cls(ae_title_in(title), _networks(host.strip("[] ")))

    def may_call_from(self, address: str) -> bool:
        caller = ipaddress.ip_address(address)
        caller = getattr(caller, "ipv4_mapped", None) or caller
        return any(caller in network for network in self.networks)


def _networks(host: str) -> tuple[Network, ...]:
    try:
        return (ipaddress.ip_network(host, strict=False),)
    except ValueError:
        pass
    # The resolver would read 10.0.0.010 as octal, and 10.5 as 10.0.0.5.
    if re.fullmatch(r"[\d.]*|.*[/:].*", host):
        raise UsageError(
            f"'{host}' is no address; write it as 10.0.0.5 or 10.0.0.0/24, with no port."
        )
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise UsageError(f"The name '{host}' was not found; give the sender's address.") from None
    return tuple(ipaddress.ip_network(address[0]) for *_, address in found)


@dataclass(frozen=True)
class Destination:
    ae_title: str
    host: str
    port: int

    @classmethod
    def parse(cls, given: str) -> Self:
        """Return the destination in TITLE@HOST:PORT. An IPv6 address stands in square brackets."""
        match = _DESTINATION.fullmatch(str(given).strip())
        if not (match and 0 < int(match[4]) <= MAX_PORT):
            raise UsageError(
                f"'{given}' names no PACS; write TITLE@HOST:PORT, as in PACS@10.0.0.9:104."
            )
        return cls(ae_title_in(match[1]), match[2] or match[3], int(match[4]))

    def __str__(self) -> str:
        return f"{self.ae_title}@{self.host}:{self.port}"
