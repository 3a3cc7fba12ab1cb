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
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def structure_picture(crop: Crop, record: Record) -> np.ndarray:
    """Return the crop with the record's calipers: RGB, with square pixels, in a standard frame."""
    shown = crop.pixels()
    # Calipers may reach past the edge of their frame.
    corners = np.vstack([np.reshape(crop.box, (2, 2)), *extent_of(list(record.calipers.values()))])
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


def _label(picture: np.ndarray, name: str, calipers: Calipers) -> None:
    """On a black plate, just off the line that it names."""
    (width, height), _ = cv2.getTextSize(name, _FONT, LABEL_SIZE, 2)
    outline = calipers.outline(80)
    top_right = (outline @ (1, -1)).argmax()
    anchor = outline[top_right if calipers.IS_CLOSED else 20] + (8, -10)
    x, y = np.clip(anchor, (4, height + 4), (WIDTH - width - 4, HEIGHT - 6)).astype(int).tolist()
    cv2.rectangle(picture, (x - 4, y - height - 3), (x + width + 3, y + 5), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, name, (x, y), _FONT, LABEL_SIZE, INK, 2, cv2.LINE_AA)


def embedded(crop: Crop, record: Record) -> str:
    """Return the same picture as a data URL."""
    picture = structure_picture(crop, record)
    # Full colour resolution keeps thin lines sharp.
    sampling = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    settings = cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, *sampling
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), settings)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
