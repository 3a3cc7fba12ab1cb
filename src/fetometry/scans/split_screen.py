"""Finding where the two pictures of a split screen meet, in a file that does not say."""

import cv2
import numpy as np

from fetometry.geometry import Box

# The limits were set on the training scans, where they split only one true split screen.
BLACK = 6
SAMPLED_ROWS = 96
MIN_WIDTH_PX = 200
# A seam lies within this share of the width from the middle.
SEAM_REACH = 0.08
# A gap has something on it, such as a line of text, in under this share of its rows.
MAX_GAP_SHARE = 0.04
MIN_ECHO_SHARE = 0.25
# Where two pictures touch, the change from one column to the next is this many times that nearby.
MIN_JUMP_RATIO = 2.5
MIN_JUMP_GREY = 2
NEARBY_PX = 10
MIN_STEP_RATIO = 1.6
# A thin line, such as a Doppler cursor, has the same picture on both sides at this distance.
LINE_PX = 3
MIN_SIDES_RATIO = 1.5


def find_seam(grey: np.ndarray, content: Box) -> int | None:
    """The first column of the right-hand picture, or None where there is only one picture.

    Parameters
    ----------
    grey : (height, width) uint8
    content : The box round what is not black.
    """
    left, top, right, bottom = content
    if right - left < MIN_WIDTH_PX:
        return None
    rows = grey[top : bottom : max((bottom - top) // SAMPLED_ROWS, 1)]
    reach = round(SEAM_REACH * (right - left))
    start = (left + right) // 2 - reach
    band = rows[:, start : start + 2 * reach]
    column = _jump(band) or _gap(band)
    if column is None:
        return None
    seam = start + column
    halves = rows[:, left:seam], rows[:, seam:right]
    return seam if min((half > BLACK).mean() for half in halves) > MIN_ECHO_SHARE else None


def _column_means(values: np.ndarray) -> np.ndarray:
    return cv2.reduce(values, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]


def _gap(band: np.ndarray) -> int | None:
    """The middle of the columns that are black from top to bottom."""
    empty = np.flatnonzero(_column_means((band > BLACK).view(np.uint8)) < MAX_GAP_SHARE)
    return int(empty[len(empty) // 2]) if len(empty) else None


def _jump(band: np.ndarray) -> int | None:
    """The column that is far less like the one before it than its neighbours are."""
    jumps = _column_means(cv2.absdiff(band[:, :-1], band[:, 1:]))
    peak = NEARBY_PX + int(jumps[NEARBY_PX:-NEARBY_PX].argmax())
    nearby = np.sort(jumps[peak - NEARBY_PX : peak + NEARBY_PX + 1])[NEARBY_PX]
    if jumps[peak] < max(MIN_JUMP_GREY, MIN_JUMP_RATIO * nearby):
        return None
    # The edge of a shadow is a ramp, where a seam is one step.
    if jumps[peak] < MIN_STEP_RATIO * max(jumps[peak - 2], jumps[peak + 2]):
        return None
    columns = band[:, peak + LINE_PX * np.array([-3, -1, 1, 3])]
    before, across, after = _column_means(cv2.absdiff(columns[:, :-1], columns[:, 1:]))
    return peak + 1 if across > MIN_SIDES_RATIO * (before + after) / 2 else None
