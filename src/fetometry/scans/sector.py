"""Where the echoes lie in a picture. They are broad and speckled; text is thin, its backdrop flat."""

import cv2
import numpy as np

from fetometry.scans.lettering import without_crosses

# Sizes below are in the pixels of a copy whose longer side is about this.
WORKING_SIDE = 400
MIN_FIELD_SHARE = 0.03
# Where even the darkest part is brighter than this, the picture is taken for a photograph.
TRUE_BLACK = 9
BLACK_QUANTILE = 0.08
# Grey levels above black: of the faintest echo, of a banner's backdrop, and of text.
FAINT = 4
BACKDROP = 12
INK = 40


def find_sector(grey: np.ndarray) -> np.ndarray:
    """255 within the echoes' convex hull, and 0 outside. With no echoes, it is 0 throughout."""
    height, width = grey.shape
    step = max(round(max(height, width) / WORKING_SIDE), 1)
    # Skipping pixels keeps the gaps between letters, which averaging would close.
    small = np.ascontiguousarray(grey[::step, ::step])
    above_black = _above_black(small)
    lit = (above_black > FAINT).view(np.uint8)
    is_flat = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((1, 5), np.uint8)) <= 1
    top, bottom = _between_banners(is_flat & (small > TRUE_BLACK + BACKDROP))
    lit[:top] = 0
    lit[bottom:] = 0
    lit[_side_panels(small) > 0] = 0
    # Dark scans break into patches, so every sizeable one counts.
    patches = cv2.findContours(_opened(lit, 11), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    patches = [patch for patch in patches if _is_echoes(patch, small.shape)]
    sector = np.zeros_like(small)
    if sum(map(cv2.contourArea, patches)) > MIN_FIELD_SHARE * small.size:
        cv2.fillConvexPoly(sector, cv2.convexHull(np.concatenate(patches)), 255)
        sector[_marks_in_the_rim(above_black, lit) > 0] = 0
        sector = cv2.erode(sector, np.ones((3, 3), np.uint8))
    enlarged = cv2.resize(sector, None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return enlarged[:height, :width]


def _above_black(grey: np.ndarray) -> np.ndarray:
    black = _black_level(grey[::3, ::3])
    if black <= TRUE_BLACK:
        return cv2.subtract(grey, np.full_like(grey, black))
    # A photograph's black is noisy, and changes across the screen with the glare.
    smooth = cv2.blur(cv2.medianBlur(grey, 3), (3, 3))
    reach = max(grey.shape) // 5
    # Carrying the edges outward lets the glare be followed right up to them, where banners lie.
    padded = np.pad(cv2.blur(smooth, (5, 5)), reach, mode="edge")
    opened = cv2.morphologyEx(padded, cv2.MORPH_OPEN, np.ones((2 * reach + 1,) * 2, np.uint8))
    glare = opened[reach : reach + len(grey), reach : reach + grey.shape[1]]
    noise = round(float(np.median(cv2.absdiff(grey, smooth)[::3, ::3])))
    return cv2.subtract(smooth, cv2.add(glare, np.full_like(grey, noise)))


def _black_level(grey: np.ndarray) -> int:
    """The grey level at `BLACK_QUANTILE`. Counting levels is ten times as quick as sorting them."""
    at_or_below = cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum()
    return int(at_or_below.searchsorted(BLACK_QUANTILE * (grey.size - 1), side="right"))


def _marks_in_the_rim(above_black: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """The hull spans the notch under a curved probe and the sector's corners, where text goes."""
    dark = 1 - _opened(lit, 7)
    thin = (above_black > INK).view(np.uint8) & dark
    rim = len(lit) // 6
    thin[rim : len(lit) - rim] = 0
    if not cv2.countNonZero(thin):
        return thin
    return cv2.dilate(without_crosses(thin), np.ones((5, 5), np.uint8)) & dark


def _side_panels(grey: np.ndarray) -> np.ndarray:
    """Areas of one exact grey, which echoes never are, together with the text on them."""
    is_even = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) == 0
    backdrop = _opened((is_even & (grey > TRUE_BLACK + BACKDROP)).view(np.uint8), 3)
    if cv2.countNonZero(backdrop) <= MIN_FIELD_SHARE * grey.size:
        return np.zeros_like(backdrop)
    return cv2.dilate(backdrop, np.ones((25, 25), np.uint8))


def _is_echoes(patch: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Not a speck, nor a low strip near the top or bottom, as a line of bold text is."""
    height, width = shape
    _, top, _, tall = cv2.boundingRect(patch)
    is_low = tall < 0.12 * height
    is_in_the_rim = abs((top + tall / 2) / height - 0.5) > 0.33
    return cv2.contourArea(patch) > 0.003 * height * width and not (is_low and is_in_the_rim)


def _opened(mask: np.ndarray, size: int) -> np.ndarray:
    kernel = np.ones((size, size), np.uint8)
    return cv2.morphologyEx(
        mask, cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )


def _between_banners(backdrop: np.ndarray) -> tuple[int, int]:
    """The rows between solid bars at the top and bottom. A page that is all backdrop has none."""
    height = len(backdrop)
    counts = cv2.reduce(backdrop.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    bars = np.flatnonzero(counts > 0.55 * backdrop.shape[1])
    if len(bars) > height / 2:
        return 0, 0
    top = bars[bars < height / 4].max(initial=-1) + 1
    bottom = bars[bars > 3 * height / 4].min(initial=height)
    return int(top), int(bottom)
