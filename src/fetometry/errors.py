"""Errors that users can mend. Each message is one sentence with the cause and the remedy."""

from pathlib import Path

from fetometry.reasons import Reason


class FetometryError(Exception):
    """Bad input. The command line prints the message alone and exits with status 1."""


class UsageError(FetometryError):
    """A wrong call. The command line exits with status 2."""


class NoSuchFrameError(FetometryError, IndexError):
    """A frame beyond the last was asked for."""


class UnreadableError(FetometryError):
    """A source that cannot be read. `problem` leaves out the path, which may hold a name."""

    def __init__(self, reason: Reason, **details: object) -> None:
        super().__init__(reason)
        self.reason = reason
        self.problem = reason.sentence(**details)
        self.path: Path | None = None

    def __str__(self) -> str:
        return self.problem if self.path is None else f"{self.path}: {self.problem}"

    def __reduce__(self) -> tuple[object, ...]:
        return Exception.__new__, (type(self),), vars(self)


class Declined(Exception):
    """The picture was read, but cannot be measured with confidence."""

    def __init__(self, reason: Reason, **details: object) -> None:
        super().__init__(reason.sentence(**details))
        self.reason = reason
        self.details = details
