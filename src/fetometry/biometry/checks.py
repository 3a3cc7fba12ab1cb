"""Reasons to decline, each in words that a sonographer can act on."""

import numpy as np

from fetometry.biometry.locate import Placement
from fetometry.biometry.record import Declined
from fetometry.geometry import Ellipse, fill_calipers
from fetometry.scans.flow import flow_mask
from fetometry.segmentation.network import MAX_MISFIT
from fetometry.segmentation.reading import Reading

MIN_VIEW_CHANCE = 0.75
MAX_OFF_PLANE_CHANCE = 0.25
MAX_FLOW_SHARE = 0.01
MAX_OUTSIDE_SHARE = 0.3
MIN_AXIS_RATIO = {"head": 0.55, "abdomen": 0.6}
MIN_SIZE_PX = 30
FIELD_BLACK = 2
MAX_DOUBT = {"head": 0.055, "abdomen": 0.04, "femur": 0.05}
MAX_TRAINED_MISFIT = 0.1

NO_ULTRASOUND = "This is no ultrasound picture; it looks blank, or like noise, text or a drawing."
BAD_FIT = "The outline fits an ellipse badly; freeze a true cross-section with a clear border."


def check_view(reading: Reading) -> None:
    view = reading.view
    if view == "other":
        raise Declined("This is another view; only a head, abdomen or femur plane can be measured.")
    if view != "sagittal" and reading.chances[view] < MIN_VIEW_CHANCE:
        raise Declined(
            f"The view is uncertain; if it is a standard {view} plane, say so with --view or in review."
        )


def check_head_plane(reading: Reading) -> None:
    if reading.chances["off_plane"] > MAX_OFF_PLANE_CHANCE:
        raise Declined(
            "This looks like a trans-cerebellar or other non-biometry head plane; use the trans-thalamic one."
        )


def check_placement(
    placement: Placement, view: str, reading: Reading, *, max_misfit: float = MAX_MISFIT
) -> None:
    points = placement.points
    left, top, right, bottom = reading.content
    rim = Ellipse.from_axis_ends(points).outline(60) if len(points) == 4 else points
    # A bone's end at the picture's edge may be where the picture cut it.
    margin = 0 if len(points) == 4 else 0.015 * (right - left)
    outside = (
        ((rim < (left + margin, top + margin)) | (rim > (right - margin, bottom - margin)))
        .any(1)
        .mean()
    )
    if outside > MAX_OUTSIDE_SHARE or (
        len(points) == 2 and _ends_at_field_edge(reading.grey, points)
    ):
        raise Declined(f"Too much of the {view} is out of the picture; zoom out or centre it.")
    square = points * (1, reading.aspect)
    if np.hypot(*(square[0] - square[1])) < MIN_SIZE_PX:
        raise Declined(
            f"The {view} is under {MIN_SIZE_PX} pixels across; zoom in, or export at full size."
        )
    if len(points) == 4:
        major, minor = Ellipse.from_axis_ends(square).radii
        if placement.misfit > max_misfit or minor / major < MIN_AXIS_RATIO[view]:
            raise Declined(BAD_FIT)
    if placement.doubt > MAX_DOUBT[view]:
        raise Declined(
            f"The border of the {view} is too unclear; try another angle, or more gain and zoom."
        )


def _ends_at_field_edge(grey: np.ndarray, ends: np.ndarray) -> bool:
    """Past a true end there is cartilage, with some echo. Past the sector's edge there is none."""
    for end, other in (ends, ends[::-1]):
        beyond = end + np.outer((0.05, 0.3), end - other)
        if grey[fill_calipers(beyond, grey.shape)].max(initial=0) <= FIELD_BLACK:
            return True
    return False


def check_flow(colour: np.ndarray | None, points: np.ndarray | None) -> None:
    """Look within the calipers or, where there are none, in the whole picture."""
    if colour is None:
        return
    flow = flow_mask(colour)
    covered = flow if points is None else flow[fill_calipers(points, flow.shape)]
    if covered.sum() > MAX_FLOW_SHARE * covered.size:
        raise Declined(
            "Colour flow covers the structure; switch colour Doppler off and freeze again."
        )
