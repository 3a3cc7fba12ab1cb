"""Where the ultrasound picture lies in a frame, so that banners and side text can be blanked."""

from collections.abc import Iterable

import cv2
import numpy as np

from fetometry.anatomy.calipers import Calipers
from fetometry.scans.scan import Scan

WORKING_SIDE = 400
MIN_FIELD_SHARE = 0.03
SHARP_CONTRAST = 100


def blank_outside_field(scan: Scan, calipers: Iterable[Calipers] = ()) -> np.ndarray:
    """The grey frame, black outside the panels and outside the echoes within them.

    What `calipers` enclose is in the field, however dark it is.
    """
    shown = np.zeros_like(scan.pixels)
    for panel in scan.panels:
        left, top, right, bottom = panel.box
        grey = scan.pixels[top:bottom, left:right]
        shown[top:bottom, left:right] |= grey & find_field(grey)
    for each in calipers:
        inside = each.enlarged(1.1).mask(shown.shape)
        cv2.copyTo(scan.pixels, inside.view(np.uint8), shown)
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
    lit &= 1 - _side_panels(small, black)
    broad = _opened(lit, 6)
    # Dark scans break into patches, so every sizeable one counts.
    patches = cv2.findContours(_opened(lit, 11), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    patches = [patch for patch in patches if _is_echoes(patch, small.shape)]
    field = np.zeros_like(small)
    if sum(map(cv2.contourArea, patches)) > MIN_FIELD_SHARE * small.size:
        cv2.fillConvexPoly(field, cv2.convexHull(np.concatenate(patches)), 255)
        # The hull spans the notch under a curved probe and the sector's corners, where text goes.
        thin = ((small > black + 40) & (broad == 0)).view(np.uint8)
        lettering = cv2.dilate(thin, np.ones((5, 5), np.uint8)) & (1 - broad)
        rim = len(small) // 6
        for band in (np.s_[:rim], np.s_[len(small) - rim :]):
            field[band][lettering[band] > 0] = 0
        field[_sharp_marks(small) > 0] = 0
        field = cv2.erode(field, np.ones((3, 3), np.uint8))
    enlarged = cv2.resize(field, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return enlarged[:height, :width]


def _side_panels(grey: np.ndarray, black: int) -> np.ndarray:
    """Areas of one exact grey, which echoes never are, together with the text on them."""
    even = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) == 0
    backdrop = _opened((even & (grey > black + 12)).view(np.uint8), 3)
    is_panel = cv2.countNonZero(backdrop) > MIN_FIELD_SHARE * grey.size
    return cv2.dilate(backdrop, np.ones((25, 25), np.uint8)) if is_panel else 0 * backdrop


def _sharp_marks(grey: np.ndarray) -> np.ndarray:
    """Text on the echoes themselves: rows of upright strokes, narrower than the beam could draw."""
    strokes = (
        cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((1, 5), np.uint8)) > SHARP_CONTRAST
    ).view(np.uint8)
    crowded = cv2.boxFilter(strokes, -1, (17, 7), normalize=False) >= 10
    # A caliper's cross is as sharp, but has one upright stroke where a word has many.
    columns = cv2.dilate(strokes, np.ones((5, 1), np.uint8))
    crowded &= cv2.boxFilter(columns, -1, (25, 1), normalize=False) >= 6
    return cv2.dilate(crowded.view(np.uint8), np.ones((9, 21), np.uint8))


def _is_echoes(patch: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Not a speck, nor a low strip near the top or bottom, as a line of bold text is."""
    _, top, _, tall = cv2.boundingRect(patch)
    is_strip = tall < 0.12 * shape[0] and abs((top + tall / 2) / shape[0] - 0.5) > 0.33
    return cv2.contourArea(patch) > 0.003 * shape[0] * shape[1] and not is_strip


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
