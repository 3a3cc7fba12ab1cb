"""Whether a picture holds strokes or classes, and which of its marks is the background."""

from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from fetometry.errors import FetometryError
from fetometry.labels.drawing import NOTHING, Drawing, Form, Mark
from fetometry.labels.outlines import enclosed, half_width, rim_of
from fetometry.labels.painted import SAME_COLOUR, stroke_colours
from fetometry.labels.values import UNLABELLED

type Reading = Literal["classes", "strokes", "inverted"]

MID_GREY = 128
MID_GREY_TOLERANCE = 8
# White is the background if it holds this much of the picture's rim, and may be from the second on.
SURE_RIM_SHARE = 0.9
DOUBTFUL_RIM_SHARE = 0.7
# A stroke is this many times as long as it is wide, and no brush is wider than this share of a side.
MIN_STROKE_LENGTH = 3.5
MAX_BRUSH_SHARE = 0.08


def with_strokes_read(drawing: Drawing, reading: Reading | None) -> Drawing:
    """The drawing as labels if it holds strokes, and otherwise as it is."""
    if drawing.form in (Form.STROKES, Form.REGIONS) or reading in ("classes", "inverted"):
        return drawing
    for meanings, are_strokes in (
        (list(map(_as_coloured_stroke, drawing.marks)), _coloured_are_strokes),
        (list(map(_as_grey_stroke, drawing.marks)), _greys_are_strokes),
    ):
        if None in meanings:
            continue
        labels = np.array(meanings, np.int8)[drawing.indices]
        is_told = reading == "strokes" and UNLABELLED in meanings and len(set(meanings)) > 1
        if is_told or (set(meanings) == {UNLABELLED, 0, 1} and are_strokes(drawing, labels)):
            return replace(drawing, form=Form.STROKES, indices=labels, marks=())
    if reading == "strokes":
        raise FetometryError(
            f"{drawing.name} holds no strokes; draw them green and red, or white and black on mid-grey."
        )
    return drawing


def _as_coloured_stroke(mark: Mark) -> int | None:
    if not isinstance(mark.value, tuple):
        return UNLABELLED
    is_green, is_red = stroke_colours(np.array(mark.value))
    return 1 if is_green else 0 if is_red else None


def _as_grey_stroke(mark: Mark) -> int | None:
    if isinstance(mark.value, int) and abs(mark.value - MID_GREY) < MID_GREY_TOLERANCE:
        return UNLABELLED
    return 1 if _is_white(mark) else 0 if mark == NOTHING else None


def _is_white(mark: Mark) -> bool:
    return isinstance(mark.value, int) and mark.value > 255 - SAME_COLOUR


def _coloured_are_strokes(drawing: Drawing, labels: np.ndarray) -> bool:
    """Red and green are also the first two classes of most labelling tools."""
    masks = labels == 0, labels == 1
    widths = [2 * half_width(mask) for mask in masks]
    are_lines = [
        mask.sum() > MIN_STROKE_LENGTH * width**2 for mask, width in zip(masks, widths, strict=True)
    ]
    has_palette = drawing.form == Form.PALETTE
    if all(are_lines):
        are_outlines = all(enclosed(mask).sum() > 2 * mask.sum() for mask in masks)
        if not are_outlines and not has_palette:
            return True
    elif has_palette or (not any(are_lines) and max(widths) > MAX_BRUSH_SHARE * max(labels.shape)):
        return False
    raise _ambiguous(drawing, "two classes, or green and red strokes", "strokes")


def _greys_are_strokes(drawing: Drawing, labels: np.ndarray) -> bool:
    grey_share = (rim_of(labels) == UNLABELLED).mean()
    if grey_share > 0.5:
        return True
    is_white = labels == 1
    beside_white = labels[(cv2.dilate(is_white.view(np.uint8), np.ones((3, 3))) > 0) & ~is_white]
    band = labels == UNLABELLED
    is_thin = half_width(band) < half_width(is_white)
    if (beside_white == UNLABELLED).mean() > SURE_RIM_SHARE and is_thin:
        raise _ambiguous(
            drawing, "two classes, or one with an unlabelled grey band round it", "strokes"
        )
    return False


def background_of(drawing: Drawing, reading: Reading | None) -> Mark:
    """Black, unless the picture is drawn on another colour."""
    if drawing.form == Form.REGIONS:
        return NOTHING
    rim = rim_of(drawing.indices)
    shares = np.bincount(rim) / len(rim)
    commonest = drawing.marks[shares.argmax()]
    if reading == "inverted":
        return max(drawing.marks, key=lambda mark: (_is_white(mark), mark.rank))
    if NOTHING not in drawing.marks:
        return commonest if len(drawing.marks) > 1 else NOTHING
    if reading == "classes" or not _is_white(commonest) or shares.max() < DOUBTFUL_RIM_SHARE:
        return NOTHING
    if shares.max() < SURE_RIM_SHARE:
        raise _ambiguous(drawing, "white on black, or black on white", "inverted")
    return commonest


def _ambiguous(drawing: Drawing, ways: str, other: Reading) -> FetometryError:
    return FetometryError(
        f"{drawing.name} could be {ways}; say which with --labels classes or --labels {other}."
    )
