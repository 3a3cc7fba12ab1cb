"""What the page asks for. Only reading a request may fail as the page's fault; all else is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fetometry.errors import FetometryError

type Json = dict[str, Any]


class BadRequestError(FetometryError):
    def __init__(self) -> None:
        super().__init__("There is no such scan, or the request is malformed.")


class StaleError(FetometryError):
    """A save names a version that something else has replaced."""

    def __init__(self) -> None:
        super().__init__("This was changed in another window, and is shown again as it now stands.")


@contextmanager
def parsing() -> Iterator[None]:
    """For a block that does nothing but take values out of a request."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise BadRequestError from error


def choice(request: Json, name: str, *choices: str) -> str:
    """Return the request's value of this name, which must be one of `choices`."""
    if request.get(name) not in choices:
        raise BadRequestError
    return str(request[name])
