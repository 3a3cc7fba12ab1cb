"""Hiding what is not the ultrasound picture, since banners and side text hold names."""

import cv2
import numpy as np

from fetometry.anatomy.calipers import Calipers, Line
from fetometry.scans.lettering import words_in
from fetometry.scans.scan import Scan
from fetometry.scans.sector import find_sector

# Round a structure, in its diameters: enough to judge its border, and under a line of text.
MARGIN = 0.035
# A line does not outline its structure, so more shows beside it.
BESIDE_A_LINE = 0.09


def blank_outside_field(scan: Scan) -> np.ndarray:
    """The grey frame, black but for the echoes in its panels."""
    shown = np.zeros_like(scan.pixels)
    for panel in scan.panels:
        left, top, right, bottom = panel.box
        shown[top:bottom, left:right] |= _echoes(panel.cut(scan.pixels))
    return shown


def surroundings(calipers: Calipers, shape: tuple[int, ...]) -> np.ndarray:
    """The mask of the calipers with their margin, in a picture of (height, width)."""
    grown = calipers.enlarged(1 + 2 * MARGIN)
    return grown.mask(shape, BESIDE_A_LINE) if isinstance(grown, Line) else grown.mask(shape)


def _echoes(grey: np.ndarray) -> np.ndarray:
    shown = cv2.bitwise_and(grey, find_sector(grey))
    for left, top, right, bottom in words_in(grey):
        shown[top:bottom, left:right] = 0
    return shown
