"""Telling a damaged file from a bug."""

from collections.abc import Iterator
from contextlib import contextmanager

from fetometry.errors import UnreadableError
from fetometry.reasons import Reason


@contextmanager
def errors_as_damage() -> Iterator[None]:
    """Raise `Reason.DAMAGED` for whatever a decoding library raises.

    Decoders raise errors of any type, and their messages may quote the path or the header. Keep
    our own logic outside the block, or its bugs will be blamed on the file.
    """
    try:
        yield
    except UnreadableError:
        raise
    except Exception as error:
        raise UnreadableError(Reason.DAMAGED) from error
