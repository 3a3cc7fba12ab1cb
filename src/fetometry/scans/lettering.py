"""Telling burnt-in text from echoes, and from the scanner's own calipers."""

import cv2
import numpy as np

from fetometry.geometry import Box

# Larger pictures are thinned to about this, and the sizes below are in those pixels.
WORKING_SIDE = 1000
# A stroke is this much brighter than what lies beside it, within a width that no beam could draw.
SHARP_CONTRAST = 90
STROKE_WIDTH = 7
# The dots of a caliper's line are lower than any letter.
STROKE_HEIGHTS = range(6, 60)
# A caliper's cross with its number has three upright strokes at most.
MIN_WORD_STROKES = 4
MAX_STROKES = 2000
MIN_CROSS_SIDE = 4
CROSS_SHARE = 0.85


def words_in(grey: np.ndarray) -> list[Box]:
    """Boxes round bright text: rows of sharp upright strokes, close together."""
    step = max(round(max(grey.shape) / WORKING_SIDE), 1)
    strokes = _strokes(np.ascontiguousarray(grey[::step, ::step]))
    if len(strokes) > MAX_STROKES:
        return [(0, 0, grey.shape[1], grey.shape[0])]  # A page of text, or noise.
    boxes = []
    for word in _rows_of(strokes):
        if len(word) >= MIN_WORD_STROKES:
            corners = np.array(word)
            height = (corners[:, 3] - corners[:, 1]).max()
            margin = np.array([height, height // 3 + 1])
            left, top = np.maximum(corners[:, :2].min(0) - margin, 0) * step
            right, bottom = (corners[:, 2:].max(0) + margin) * step
            boxes.append((left, top, right, bottom))
    return boxes


def _strokes(grey: np.ndarray) -> list[Box]:
    raised = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((1, STROKE_WIDTH), np.uint8))
    sharp = (raised > SHARP_CONTRAST).view(np.uint8)
    contours = cv2.findContours(sharp, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = map(cv2.boundingRect, contours)
    return [(x, y, x + wide, y + tall) for x, y, wide, tall in boxes if tall in STROKE_HEIGHTS]


def _rows_of(strokes: list[Box]) -> list[list[Box]]:
    """From left to right, each stroke joins the latest row whose last stroke it follows."""
    rows: list[list[Box]] = []
    for stroke in sorted(strokes):
        _, top, _, bottom = stroke
        for row in reversed(rows):
            last = row[-1]
            # Most rows lie wholly above or below, which is quick to see.
            if last[1] < bottom and top < last[3] and _follows(stroke, last):
                row.append(stroke)
                break
        else:
            rows.append([stroke])
    return rows


def _follows(stroke: Box, last: Box) -> bool:
    heights = stroke[3] - stroke[1], last[3] - last[1]
    shared_height = min(stroke[3], last[3]) - max(stroke[1], last[1])
    return shared_height > min(heights) / 2 and stroke[0] - last[2] < 1.5 * max(heights)


def without_crosses(marks: np.ndarray) -> np.ndarray:
    """A mask of thin marks, less those that are a lone + or x."""
    others = marks.copy()
    joined = cv2.dilate(marks, np.ones((1, 3), np.uint8))
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, wide, tall = cv2.boundingRect(contour)
        mark = others[y : y + tall, x + 1 : x + wide - 1]
        if _is_cross(mark):
            mark[:] = 0
    return others


def _is_cross(mark: np.ndarray) -> bool:
    tall, wide = mark.shape
    if min(tall, wide) < max(MIN_CROSS_SIDE, 0.7 * max(tall, wide)) or not mark.any():
        return False
    y, x = np.nonzero(mark)
    down = np.abs(y - (tall - 1) / 2)
    across = np.abs(x - (wide - 1) / 2)
    on_upright = np.minimum(down, across) <= 1
    on_diagonal = np.abs(down - across) <= 1
    return bool(max(on_upright.mean(), on_diagonal.mean()) >= CROSS_SHARE)
