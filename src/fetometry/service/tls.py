"""TLS for either direction, from PEM files. Python's defaults allow version 1.2 and later."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import UsageError


@dataclass(frozen=True)
class Certificates:
    """Our `certificate` and its `key`, and the `authority` that signs the peers'."""

    certificate: Path | None
    key: Path | None
    authority: Path | None

    def for_receiving(self) -> ssl.SSLContext:
        """With an `authority`, each sender must show a certificate that it signed."""
        if self.certificate is None:
            raise UsageError("Receiving over TLS needs --tls-cert; give it, or --tls-for sending.")
        context = self._loaded(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        if self.authority:
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def for_sending(self) -> ssl.SSLContext:
        """The PACS's certificate must name its host. With no `authority`, the system's are trusted."""
        context = self._loaded(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        if self.authority is None:
            context.load_default_certs()
        return context

    def _loaded(self, context: ssl.SSLContext) -> ssl.SSLContext:
        if self.key and not self.certificate:
            raise UsageError("--tls-key needs its certificate; give --tls-cert too.")
        try:
            if self.certificate:
                # With no password given, OpenSSL would wait at the terminal for one.
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise UsageError(
                f"{self.certificate} and its key cannot be used ({error.strerror}); "
                "give a matching pair of PEM files, with no password."
            ) from error
        try:
            if self.authority:
                context.load_verify_locations(self.authority)
        except OSError as error:
            raise UsageError(
                f"{self.authority} cannot be used ({error.strerror}); give a PEM file."
            ) from error
        return context
