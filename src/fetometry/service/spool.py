"""One object on its way from the network to the disk."""

import io
import os
import secrets
import shutil
import time
from collections.abc import Buffer, Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fetometry.files import sync_folder
from fetometry.service.settings import MIN_FREE_BYTES

_CHECK_SPACE_EVERY_BYTES = 16 << 20


class Spool(io.BytesIO):
    """It stands in for the buffer in which pynetdicom gathers a data set, and holds none of it.

    pynetdicom's own chunked receiving uses the system's temporary folder, which may be memory, has
    no limit, and drops the association on a full disk. Here the rest of a refused object is read and
    discarded, so that the sender gets a status. `refusal` says why.
    """

    def __init__(self, folder: Path, max_bytes: int, file_start: Callable[[], bytes]) -> None:
        """`file_start` is called at the first write, for the preamble and meta information."""
        super().__init__()
        self.refusal: str | None = None
        self.size = 0
        self._path = folder / f".{secrets.token_hex(8)}.part"
        self._max_bytes = max_bytes
        self._file_start = file_start
        self._file: BinaryIO | None = None
        self._next_space_check = 0

    def write(self, fragment: Buffer, /) -> int:
        length = len(memoryview(fragment))
        self.size += length
        if self.size > self._max_bytes:
            self._refuse(f"Over the limit of {self._max_bytes / 1e6:g} MB")
        if self.refusal is None:
            try:
                self._append(fragment)
            except OSError as error:
                self._refuse(error.strerror or "The disk cannot be written")
        return length

    def _append(self, fragment: Buffer) -> None:
        if self.size >= self._next_space_check:
            self._next_space_check = self.size + _CHECK_SPACE_EVERY_BYTES
            if shutil.disk_usage(self._path.parent).free < MIN_FREE_BYTES:
                self._refuse("The disk is full")
                return
        if self._file is None:
            self._file = self._path.open("xb")
            self._file.write(self._file_start())
        self._file.write(fragment)

    def keep(self) -> bool:
        """Give the file its name, and return whether it and that name are safely on the disk."""
        if self._file is None:
            self._refuse("The object is empty")
            return False
        try:
            self._file.flush()
            os.fsync(self._file.fileno())
            self._file.close()
            # Names sort in the order of arrival.
            self._path.replace(self._path.with_name(f"{time.time_ns()}{self._path.stem}.dcm"))
            sync_folder(self._path.parent)
        except OSError as error:
            self._refuse(error.strerror or "The disk cannot be written")
            return False
        self._file = None
        return True

    def discard(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError):  # Closing writes what is buffered, to the same full disk.
                file.close()
            self._path.unlink(missing_ok=True)

    def _refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason
        self.discard()
