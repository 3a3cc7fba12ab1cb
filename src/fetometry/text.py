"""Users' text, made safe to show."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
