"""An exam's summary as one grey picture, light on black as a reading room wants it."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.export.summary import CAUTION, Line, Style

PANEL_WIDTH = 1024
MIN_HEIGHT = 768
MARGIN = 32
BOX_PADDING = 8
LINE_SPACING = 1.35


class _Type(NamedTuple):
    """`columns` are where its cells start, and `gap` is the space above it, in pixels."""

    size: int
    weight: int
    grey: int
    gap: int
    columns: tuple[int, ...] = (0,)


_TABLE_COLUMNS = 0, 70, 200, 380, 590, 690
_TYPES = {
    Style.TITLE: _Type(32, 600, 255, 10),
    Style.BOXED: _Type(22, 600, 255, 12),
    Style.FACT: _Type(21, 400, 255, 8, (0, 270)),
    Style.HEADINGS: _Type(18, 400, 190, 20, _TABLE_COLUMNS),
    Style.SIZE: _Type(21, 400, 255, 4, _TABLE_COLUMNS),
    Style.NOTE: _Type(18, 400, 205, 8),
}


def summary_picture(summary: list[list[Line]], revision: int) -> np.ndarray:
    """Return the fetuses side by side, so that a viewer that shows one image hides no twin.

    Parameters
    ----------
    summary : From `summary_of`.
    revision : 1 for an exam's first report.
    """
    replaces = f" Revision {revision}: it replaces the earlier ones." if revision > 1 else ""
    banner = 255 - _drawn(Line(Style.BOXED, (CAUTION + replaces,)), is_framed=False)
    panels = [np.vstack([banner, *map(_drawn, lines)]) for lines in summary]
    height = max(MIN_HEIGHT, MARGIN + max(map(len, panels)))
    return np.hstack([np.pad(panel, ((0, height - len(panel)), (0, 0))) for panel in panels])


def _drawn(line: Line, *, is_framed: bool = True) -> np.ndarray:
    """Return a strip as wide as a panel, and as high as its wrapped cells need."""
    kind = _TYPES[line.style]
    padding = BOX_PADDING if line.style == Style.BOXED else 0
    gap = kind.gap if is_framed else 0
    starts = [MARGIN + padding + column for column in kind.columns]
    ends = [*starts[1:], PANEL_WIDTH - MARGIN - padding]
    cells = [
        list(_wrapped(text, kind, end - start))
        for text, start, end in zip(line.cells, starts, ends, strict=True)
    ]
    step = round(LINE_SPACING * kind.size)
    strip = np.zeros((gap + 2 * padding + step * max(map(len, cells)), PANEL_WIDTH), np.uint8)
    for start, rows in zip(starts, cells, strict=True):
        for number, text in enumerate(rows):
            baseline = gap + padding + kind.size + number * step
            cv2.putText(
                strip, text, (start, baseline), (kind.grey,), _font(), kind.size, kind.weight
            )
    if padding and is_framed:
        cv2.rectangle(strip, (MARGIN, gap), (PANEL_WIDTH - MARGIN, len(strip) - 2), kind.grey, 2)
    return strip


def _wrapped(text: str, kind: _Type, width: int) -> Iterator[str]:
    row = ""
    for word in text.split():
        longer = f"{row} {word}".lstrip()
        _, _, needed, _ = cv2.getTextSize((0, 0), longer, (0, 0), _font(), kind.size, kind.weight)
        if row and needed > width:
            yield row
            longer = word
        row = longer
    yield row


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace("sans")
