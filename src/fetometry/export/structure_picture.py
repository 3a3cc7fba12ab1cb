"""A measured structure with its calipers, as a report shows it."""

import base64

import cv2
import numpy as np

from fetometry.anatomy.calipers import Calipers, calipers_through
from fetometry.biometry.record import Record
from fetometry.export.overlay import INK
from fetometry.geometry import resizing
from fetometry.raster import draw_line
from fetometry.scans.crops import HEIGHT, WIDTH, Crop, extent_of

LABEL_SIZE = 0.8
JPEG_QUALITY = 85
RIVAL_INK = 90, 220, 255
RIVAL_BAR = -33, -22, -11, 11, 22, 33
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def structure_picture(crop: Crop, record: Record, rival: Calipers | None = None) -> np.ndarray:
    """Return the crop with the record's calipers: RGB, with square pixels, in a standard frame.

    `rival` is someone else's size, in the frame's pixels, and is drawn dotted.
    """
    shown = crop.pixels()
    # Calipers may reach past the edge of their frame.
    drawn = [*record.calipers.values(), *([rival] if rival else [])]
    corners = np.vstack([np.reshape(crop.box, (2, 2)), *extent_of(drawn)])
    across, down = np.ptp(corners, axis=0) * (1, record.aspect)
    factors = min(WIDTH / across, HEIGHT / down) * np.array([1, record.aspect])
    middle = (corners.min(0) + corners.max(0)) / 2
    placement = resizing(*factors, *(np.array([WIDTH, HEIGHT]) / 2 - factors * middle))
    grey = cv2.warpAffine(shown, (placement @ crop.to_frame(shown))[:2], (WIDTH, HEIGHT))
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    placed = {
        name: calipers_through(found.points).moved(placement)
        for name, found in record.measurements.items()
    }
    for each in placed.values():
        _draw(picture, each)
    if rival:
        _draw_rival(picture, rival.moved(placement))
    for name, each in placed.items():
        _label(picture, name, each)
    return picture


def _draw(picture: np.ndarray, calipers: Calipers) -> None:
    """A dark edge keeps the ink apart from bone when the page is printed in grey."""
    line = calipers.outline(90)
    for colour, weight in (((0, 0, 0), 3), (INK, 1)):
        closed = calipers.IS_CLOSED
        draw_line(picture, line, colour, weight, is_closed=closed)
        for x, y in calipers.points.round().astype(int).tolist():
            cv2.drawMarker(picture, (x, y), colour, cv2.MARKER_CROSS, 16, weight + 1)


def _draw_rival(picture: np.ndarray, calipers: Calipers) -> None:
    """A line would lie on ours, so it is a dotted bar across each end."""
    if calipers.IS_CLOSED:
        dots = calipers.outline(64)
    else:
        along_x, along_y = calipers.points[1] - calipers.points[0]
        aside = np.array([along_y, -along_x]) / max(calipers.length, 1)
        dots = np.concatenate([end + np.outer(RIVAL_BAR, aside) for end in calipers.points])
    for colour, radius in (((0, 0, 0), 4), (RIVAL_INK, 3)):
        for x, y in dots.round().astype(int).tolist():
            cv2.circle(picture, (x, y), radius, colour, cv2.FILLED, cv2.LINE_AA)


def _label(picture: np.ndarray, name: str, calipers: Calipers) -> None:
    """On a black plate, just off the line that it names."""
    (width, height), _ = cv2.getTextSize(name, _FONT, LABEL_SIZE, 2)
    outline = calipers.outline(80)
    top_right = (outline @ (1, -1)).argmax()
    anchor = outline[top_right if calipers.IS_CLOSED else 20] + (8, -10)
    x, y = np.clip(anchor, (4, height + 4), (WIDTH - width - 4, HEIGHT - 6)).astype(int).tolist()
    cv2.rectangle(picture, (x - 4, y - height - 3), (x + width + 3, y + 5), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, name, (x, y), _FONT, LABEL_SIZE, INK, 2, cv2.LINE_AA)


def embedded(crop: Crop, record: Record, rival: Calipers | None = None) -> str:
    """Return the same picture as a data URL."""
    picture = structure_picture(crop, record, rival)
    # Full colour resolution keeps thin lines sharp.
    sampling = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    settings = cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, *sampling
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), settings)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
