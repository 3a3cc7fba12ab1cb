"""Errors that users can mend. Each message is one sentence with the cause and the remedy."""

from pathlib import Path


class FetometryError(Exception):
    """Bad input. The command line prints the message alone and exits with status 1."""


class UsageError(FetometryError):
    """A wrong call. The command line exits with status 2."""


class UnreadableError(FetometryError):
    """A file that cannot be read. `problem` leaves out the path, which may hold a name."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}"


class NoImageError(UnreadableError):
    """Valid DICOM that holds no image, such as a report."""
