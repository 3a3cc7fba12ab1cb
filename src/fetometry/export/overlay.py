"""A scan with its outline or calipers, blank outside the ultrasound field."""

import io
import textwrap
import zlib
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from fetometry.biometry.checks import NO_ULTRASOUND
from fetometry.biometry.record import Record
from fetometry.geometry import Ellipse
from fetometry.scans.field import blank_outside_field
from fetometry.scans.scan import Scan

# One byte a pixel makes the PNG four times as quick to write: greys, then a ramp of the ink.
GREYS, INK = 240, (255, 214, 10)
_PALETTE = np.vstack(
    [np.outer(np.linspace(0, 1, GREYS), (255,) * 3), np.outer(np.linspace(0, 1, 256 - GREYS), INK)]
)
_GREY_INDEX = np.linspace(0, GREYS - 1, 256).round().astype(np.uint8)
_INK_INDEX = (GREYS + np.arange(256) // 16).astype(np.uint8)
_SUBPIXEL_BITS = 4


def overlay(
    scan: Scan, *, mask: np.ndarray | None = None, records: Sequence[Record] = ()
) -> Image.Image:
    """At the scan's own size. Each record's panel carries its values, or why it has none."""
    shown = blank_outside_field(scan, [record.calipers for record in records])
    ink = np.zeros_like(shown)
    weight = max(round(max(shown.shape) / 500), 1)
    if mask is not None:
        contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(ink, contours, -1, 255, weight, cv2.LINE_AA)
    for record in records:
        left, top, right, bottom = scan.panels[record.panel].box
        if record.reason == NO_ULTRASOUND:
            shown[top:bottom, left:right] = 0
        _draw_calipers(ink, record, weight)
        _write(shown[top:bottom, left:right], ink[top:bottom, left:right], _caption(record))
    indices = cv2.LUT(shown, _GREY_INDEX)
    cv2.copyTo(cv2.LUT(ink, _INK_INDEX), (ink > 63).view(np.uint8), indices)
    picture = Image.fromarray(indices)
    picture.putpalette(_PALETTE.round().astype(np.uint8).tobytes())
    return picture


def as_png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def _caption(record: Record) -> list[str]:
    lines = [
        f"{name} {m.value:.1f} {m.unit}"
        + (f" ({m.low:.1f} to {m.high:.1f})" if m.low is not None else "")
        for name, m in record.measurements.items()
    ]
    if not lines:
        return textwrap.wrap(f"Declined: {record.reason}", 70)
    return [*lines, f"Reviewed: {record.review}"] if record.review else lines


def _draw_calipers(ink: np.ndarray, record: Record, weight: int) -> None:
    for name, measurement in record.measurements.items():
        points = np.array(measurement.points)
        line = Ellipse.from_axis_ends(points).outline(90) if len(points) == 4 else points
        fixed = np.round(line * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(ink, [fixed], len(points) == 4, 255, weight, cv2.LINE_AA, _SUBPIXEL_BITS)
        for x, y in points.round().astype(int).tolist():
            cv2.drawMarker(ink, (x, y), 255, cv2.MARKER_CROSS, 8 * weight, weight)
        x, y = (
            (line[len(line) // 8] if len(points) == 4 else 0.7 * points[0] + 0.3 * points[1])
            .astype(int)
            .tolist()
        )
        cv2.putText(
            ink,
            name,
            (x + 8, y - 8),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.35 * weight,
            255,
            (weight + 1) // 2,
            cv2.LINE_AA,
        )


def _write(shown: np.ndarray, ink: np.ndarray, lines: list[str]) -> None:
    size = max(ink.shape[1] / 1250, 0.3)
    pitch, weight = round(36 * size), max(round(size), 1)
    for row, line in enumerate(reversed(lines)):
        baseline = len(ink) - pitch * row - pitch // 2
        (width, _), _ = cv2.getTextSize(line, cv2.FONT_HERSHEY_SIMPLEX, size, weight)
        shown[
            max(baseline - pitch + pitch // 4, 0) : max(baseline + pitch // 4, 0), : width + pitch
        ] //= 4
        cv2.putText(
            ink,
            line,
            (pitch // 2, baseline),
            cv2.FONT_HERSHEY_SIMPLEX,
            size,
            255,
            weight,
            cv2.LINE_AA,
        )
