"""The tests that a view, and calipers on it, must pass before they give a number."""

import numpy as np

from fetometry.anatomy.calipers import Calipers, Ellipse, Line
from fetometry.anatomy.catalogue import Structure
from fetometry.anatomy.views import View
from fetometry.biometry.locate import Placement
from fetometry.errors import Declined
from fetometry.geometry import stretching
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.network import Limits
from fetometry.networks.recognition import Recognition
from fetometry.reasons import Reason
from fetometry.scans.colours import flow_mask

MAX_FLOW_SHARE = 0.01
MAX_OUTSIDE_SHARE = 0.3
# A bone's end this near the picture's edge, in its widths, may be where the picture cut it.
EDGE_MARGIN = 0.015
MIN_SIZE_PX = 30
FIELD_BLACK = 2
BIOMETRY_VIEWS = View.HEAD, View.ABDOMEN, View.FEMUR


def check_view(found: Recognition, limits: Limits) -> None:
    if found.probabilities[found.likeliest] < limits.min_view_probability:
        raise Declined(Reason.UNCERTAIN_VIEW, view=found.view)


def check_stated_view(found: Recognition, stated: View, limits: Limits) -> None:
    """A stated view overrides the network's doubt, but not its certainty of another plane."""
    is_sure = found.probabilities[found.likeliest] > limits.sure_probability
    if is_sure and found.view != stated and found.view in BIOMETRY_VIEWS:
        raise Declined(Reason.OTHER_PLANE, found=found.view, stated=stated)


def check_centred(
    calipers: Calipers, structure: Structure, predictions: AugmentedPredictions
) -> None:
    """A sonographer centres what she measures."""
    offset = predictions.whole.canvas.offset_from_middle(calipers.centre)
    if offset > predictions.network.limits.max_offset:
        raise Declined(Reason.OFF_CENTRE, structure=structure.name)


def check_head_plane(found: Recognition, limits: Limits) -> None:
    if found.off_plane_probability > limits.max_off_plane_probability:
        raise Declined(Reason.OFF_PLANE)


def check_placement(
    placement: Placement,
    structure: Structure,
    predictions: AugmentedPredictions,
    *,
    max_misfit: float,
) -> None:
    if _is_cut_off(placement.calipers, predictions):
        raise Declined(Reason.OUT_OF_PICTURE, structure=structure.name)
    on_square_pixels = placement.calipers.moved(stretching(1, predictions.aspect))
    if on_square_pixels.diameter < MIN_SIZE_PX:
        raise Declined(Reason.TOO_SMALL, structure=structure.name, pixels=MIN_SIZE_PX)
    if isinstance(on_square_pixels, Ellipse):
        major, minor = on_square_pixels.radii
        if placement.misfit > max_misfit or minor / major < structure.min_axis_ratio:
            raise Declined(Reason.BAD_FIT)
    limits = predictions.network.limits.max_uncertainty
    # A structure with no limit of its own is held to the strictest.
    if placement.uncertainty > limits.get(structure.name, min(limits.values())):
        raise Declined(Reason.UNCLEAR_BORDER, structure=structure.name)


def _is_cut_off(calipers: Calipers, predictions: AugmentedPredictions) -> bool:
    corners = np.reshape(predictions.content, (2, 2)).astype(float)
    if isinstance(calipers, Ellipse):
        outside = _outside(calipers.outline(60), corners)
        return bool(np.count_nonzero(outside) > MAX_OUTSIDE_SHARE * len(outside))
    margin = EDGE_MARGIN * (corners[1, 0] - corners[0, 0])
    is_at_edge = _outside(calipers.points, corners + [[margin], [-margin]]).any()
    return bool(is_at_edge) or _ends_at_field_edge(predictions.grey, calipers)


def _outside(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return ((points < corners[0]) | (points > corners[1])).any(1)


def _ends_at_field_edge(grey: np.ndarray, bone: Line) -> bool:
    """Past a true end there is cartilage, with some echo. Past the sector's edge there is none."""
    for end, other in (bone.points, bone.points[::-1]):
        beyond = Line(end + np.outer((0.05, 0.3), end - other))
        if grey[beyond.mask(grey.shape)].max(initial=0) <= FIELD_BLACK:
            return True
    return False


def check_flow(colour: np.ndarray | None, calipers: Calipers | None) -> None:
    """Look within the calipers or, where there are none, in the whole picture."""
    if colour is None:
        return
    flow = flow_mask(colour)
    covered = flow if calipers is None else flow[calipers.mask(flow.shape)]
    if covered.sum() > MAX_FLOW_SHARE * covered.size:
        raise Declined(Reason.COLOUR_FLOW)
