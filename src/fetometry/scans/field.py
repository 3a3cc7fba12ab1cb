"""Where the ultrasound picture lies in a frame, so that banners and side text can be blanked."""

import cv2
import numpy as np

from fetometry.scans.scan import Scan

WORKING_SIDE = 400
MIN_FIELD_SHARE = 0.03


def blank_outside_field(scan: Scan) -> np.ndarray:
    """The grey frame, black outside the panels and outside the echoes within them."""
    shown = np.zeros_like(scan.pixels)
    for panel in scan.panels:
        left, top, right, bottom = panel.box
        grey = scan.pixels[top:bottom, left:right]
        shown[top:bottom, left:right] |= grey & find_field(grey)
    return shown


def find_field(grey: np.ndarray) -> np.ndarray:
    """255 inside the field. Echoes are broad and speckled; text is thin, and its backdrop flat."""
    height, width = grey.shape
    step = max(round(max(height, width) / WORKING_SIDE), 1)
    # Skipping pixels keeps the gaps between letters, which averaging would close.
    small = np.ascontiguousarray(grey[::step, ::step])
    black = int(np.percentile(small[::3, ::3], 8).clip(0, 24))
    lit = (small > black + 4).view(np.uint8)
    flat = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((1, 5), np.uint8)) <= 1
    top, bottom = _between_banners(flat & (small > black + 12))
    lit[:top] = lit[bottom:] = 0
    broad = _opened(lit, 6)
    # Dark scans break into patches, so every sizeable one counts.
    _, patches, stats, _ = cv2.connectedComponentsWithStats(_opened(lit, 11))
    area, tall = stats[:, cv2.CC_STAT_AREA], stats[:, cv2.CC_STAT_HEIGHT]
    middle = (stats[:, cv2.CC_STAT_TOP] + tall / 2) / len(small)
    sizeable = (area > 0.004 * small.size) & (
        (tall > 0.12 * len(small)) | (abs(middle - 0.5) < 0.33)
    )
    sizeable[0] = False
    field = np.zeros_like(small)
    if area[sizeable].sum() > MIN_FIELD_SHARE * small.size:
        contours = cv2.findContours(
            sizeable.view(np.uint8).take(np.asarray(patches)),
            cv2.RETR_EXTERNAL,
            cv2.CHAIN_APPROX_SIMPLE,
        )[0]
        cv2.fillConvexPoly(field, cv2.convexHull(np.concatenate(contours)), 255)
        # The hull spans the notch under a curved probe and the sector's corners, where text goes.
        rim = len(small) // 6
        for band in (np.s_[:rim], np.s_[len(small) - rim :]):
            field[band] *= broad[band]
        field = cv2.erode(field, np.ones((3, 3), np.uint8))
    enlarged = cv2.resize(field, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return enlarged[:height, :width]


def _opened(mask: np.ndarray, size: int) -> np.ndarray:
    kernel = np.ones((size | 1, size | 1), np.uint8)
    return cv2.morphologyEx(
        mask, cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )


def _between_banners(backdrop: np.ndarray) -> tuple[int, int]:
    """The rows between solid bars at the top and bottom. A page that is all backdrop has none."""
    height = len(backdrop)
    rows = np.flatnonzero(backdrop.mean(1) > 0.55)
    if len(rows) > height / 2:
        return 0, 0
    return int(rows[rows < height / 4].max(initial=-1)) + 1, int(
        rows[rows > 3 * height / 4].min(initial=height)
    )
