"""A scan with its outline or calipers, blank outside the ultrasound field."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

import cv2
import numpy as np
from PIL import Image

from fetometry.anatomy.calipers import calipers_through
from fetometry.biometry.record import Record
from fetometry.labels.values import UNLABELLED
from fetometry.raster import draw_line
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.ruler import Ruler
from fetometry.scans.scaling import PICTURE_RULER, rulers_of
from fetometry.scans.scan import Scan

# One byte a pixel makes the PNG four times as quick to write: greys, then a ramp of the ink.
GREYS = 240
INK = 255, 214, 10
CLASS_INKS = (
    INK,
    (60, 190, 255),
    (255, 110, 200),
    (90, 230, 120),
    (255, 150, 60),
    (175, 140, 255),
    (0, 225, 205),
    (200, 240, 110),
    (255, 185, 175),
    (110, 140, 255),
    (200, 160, 110),
    (255, 255, 255),
)
BACKGROUND_INK = 255, 60, 60
_PALETTE = np.vstack(
    [np.outer(np.linspace(0, 1, GREYS), (255,) * 3), np.outer(np.linspace(0, 1, 256 - GREYS), INK)]
)
_GREY_INDEX = np.linspace(0, GREYS - 1, 256).round().astype(np.uint8)
_INK_INDEX = (GREYS + np.arange(256) // 16).astype(np.uint8)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def overlay(scan: Scan, records: Sequence[Record], field: np.ndarray | None = None) -> Image.Image:
    """At the scan's own size. Each record's panel carries its values, or why it has none.

    `field` is from `blank_outside_field`, where the caller has that already. It is drawn on.
    """
    shown = blank_outside_field(scan) if field is None else field
    ink = np.zeros_like(shown)
    weight = _line_weight(shown)
    for panel, of_panel in groupby(records, lambda record: record.panel):
        left, top, right, bottom = scan.panels[panel].box
        caption = []
        for record in of_panel:
            if not record.shows_ultrasound:
                shown[top:bottom, left:right] = 0
            _draw_calipers(ink, record, weight)
            caption += _caption(record)
        caption_top = top + _write(
            shown[top:bottom, left:right], ink[top:bottom, left:right], caption
        )
        if record.scale.source == PICTURE_RULER and record.scale.mm_per_px:
            for ruler in rulers_of(scan, panel):
                _draw_ticks(ink[:caption_top], ruler, record.scale.mm_per_px[1], weight)
    indices = cv2.LUT(shown, _GREY_INDEX)
    cv2.copyTo(cv2.LUT(ink, _INK_INDEX), (ink > 63).view(np.uint8), indices)
    return _in_palette(indices, _PALETTE)


def outlined(scan: Scan, labels: np.ndarray) -> Image.Image:
    """At the scan's own size, with each class's border in its colour."""
    indices = cv2.LUT(blank_outside_field(scan), _GREY_INDEX)
    for number in range(1, int(labels.max()) + 1):
        mask = (labels == number).view(np.uint8)
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(indices, contours, -1, GREYS + number - 1, _line_weight(indices))
    return _in_palette(indices, np.vstack([_PALETTE[:GREYS], CLASS_INKS]))


def tinted(scan: Scan, labels: np.ndarray) -> np.ndarray:
    """The same as RGB pixels, with each class filled in too. Background strokes are red."""
    pixels = np.array(outlined(scan, labels).convert("RGB"))
    inks = np.array([BACKGROUND_INK, *CLASS_INKS])
    is_tinted = labels > (UNLABELLED if labels.min() == UNLABELLED else 0)
    pixels[is_tinted] = 0.7 * pixels[is_tinted] + 0.3 * inks[labels[is_tinted]]
    return pixels


def _line_weight(picture: np.ndarray) -> int:
    return max(round(max(picture.shape) / 500), 1)


def _in_palette(indices: np.ndarray, palette: np.ndarray) -> Image.Image:
    picture = Image.fromarray(indices)
    picture.putpalette(palette.round().astype(np.uint8).tobytes())
    return picture


def _caption(record: Record) -> list[str]:
    if not record.measurements:
        return textwrap.wrap(f"Declined: {record.reason}", 70)
    lines = []
    for name, found in record.measurements.items():
        interval = "" if found.low is None else f" ({found.low:.1f} to {found.high:.1f})"
        lines.append(f"{name} {found.value:.1f} {found.unit}{interval}")
    if record.review:
        lines.append(f"Reviewed: {record.review}")
    return lines


def _draw_calipers(ink: np.ndarray, record: Record, weight: int) -> None:
    for name, measurement in record.measurements.items():
        calipers = calipers_through(measurement.points)
        line = calipers.outline(90)
        is_closed = calipers.IS_CLOSED
        draw_line(ink, line, 255, weight, is_closed=is_closed)
        for x, y in measurement.points:
            cv2.drawMarker(ink, (round(x), round(y)), 255, cv2.MARKER_CROSS, 8 * weight, weight)
        x, y = line[len(line) // (8 if is_closed else 3)].astype(int).tolist()
        _put_text(ink, name, (x + 8, y - 8), 0.35 * weight, (weight + 1) // 2)


def _draw_ticks(ink: np.ndarray, ruler: Ruler, mm_per_px: float, weight: int) -> None:
    """The ruler itself is blanked. Its ticks say how far each lies from the first long one."""
    inward = 1 if ruler.column < ink.shape[1] / 2 else -1
    zero = next(iter(ruler.long_rows), ruler.rows[0])
    rows = [row for row in ruler.rows if row < len(ink)]
    for row in rows:
        reach = (7 if row in ruler.long_rows else 3) * weight
        ends = np.array([(ruler.column, row), (ruler.column + inward * reach, row)])
        draw_line(ink, ends, 255, weight, is_closed=False)
        if row in (*ruler.long_rows, rows[0], rows[-1]):
            left = ruler.column + (9 if inward > 0 else -36) * weight
            baseline = max(round(row), 4 * weight) + 2 * weight
            text = f"{abs(row - zero) * mm_per_px:.0f} mm"
            _put_text(ink, text, (left, baseline), 0.22 * weight, (weight + 1) // 2)


def _write(shown: np.ndarray, ink: np.ndarray, lines: list[str]) -> int:
    """Write at the bottom left, on a darkened strip, and return the row where that starts."""
    size = max(ink.shape[1] / 1250, 0.3)
    pitch = round(36 * size)
    weight = max(round(size), 1)
    for row, line in enumerate(reversed(lines)):
        baseline = len(ink) - pitch * row - pitch // 2
        (width, _), _ = cv2.getTextSize(line, _FONT, size, weight)
        bottom = baseline + pitch // 4
        shown[max(bottom - pitch, 0) : max(bottom, 0), : width + pitch] //= 4
        _put_text(ink, line, (pitch // 2, baseline), size, weight)
    return max(len(ink) - pitch * len(lines) - pitch // 2, 1)


def _put_text(
    ink: np.ndarray, text: str, corner: tuple[int, int], size: float, weight: int
) -> None:
    cv2.putText(ink, text, corner, _FONT, size, 255, weight, cv2.LINE_AA)
