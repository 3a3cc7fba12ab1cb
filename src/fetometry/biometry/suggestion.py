"""Calipers for a reviewer to judge: the measured ones, or else the network's unchecked guess."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fetometry.anatomy.calipers import Calipers, Ellipse, Line, Points, as_points
from fetometry.anatomy.catalogue import Structure
from fetometry.anatomy.views import View
from fetometry.biometry.bone import fit_bone
from fetometry.biometry.locate import LOCATORS, located_in
from fetometry.biometry.measurer import Measurer
from fetometry.errors import Declined
from fetometry.geometry import resizing
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.maps import largest_piece
from fetometry.networks.recognition import Recognition, recognise
from fetometry.scans.scan import Panel, Scan

# Where a map is nowhere sure, what lies within this many log-odds of its peak is taken.
NEAR_THE_PEAK = 2.0
MIN_CELLS = 6


@dataclass(frozen=True)
class Suggestion:
    """`points` are caliper ends by structure, and `warning` says which check they failed, if any."""

    view: View
    points: dict[str, Points]
    warning: str | None = None


def suggest(scan: Scan, panel: Panel, view: View | None) -> Suggestion:
    """Calipers on one panel of a frame.

    Parameters
    ----------
    scan : The frame.
    panel : One of its panels.
    view : What the reviewer takes it for. With None, the likeliest view that has a locator, unless
        the picture is sagittal.
    """
    measurer = Measurer()
    predictions = AugmentedPredictions(measurer.network, panel.cut(scan.pixels), panel.aspect)
    if view is None:
        view = _likeliest(recognise(predictions))
    structures = located_in(view)
    if not structures:
        return Suggestion(view, {})
    alone = [replace(scan, panels=(panel,))]
    records = measurer.measure(alone)
    record = next((each for each in records if each.view == view), records[0])
    if record.view == view and record.measurements:
        return Suggestion(view, record.points)
    (forced,) = Measurer(view, is_judged_by_eye=True).measure(alone)
    points = forced.points
    if not points and structures[0].name in measurer.network.maps:
        left, top, _, _ = panel.box
        calipers = _guess(predictions, structures[0]).moved(resizing(1, 1, left, top))
        points = {structures[0].name: as_points(calipers.points.round(2).tolist())}
    warning = forced.reason or record.reason or f"This looks like a {record.view} view."
    return Suggestion(view, points, warning)


def _likeliest(recognition: Recognition) -> View:
    # A whole fetus has its own measure. Any other would be of the wrong plane.
    if recognition.view == View.SAGITTAL:
        return View.SAGITTAL
    views = (structure.view for structure in LOCATORS)
    return max(views, key=recognition.probabilities.__getitem__)


def _guess(predictions: AugmentedPredictions, structure: Structure) -> Calipers:
    """In the picture's pixels."""
    prediction = predictions.whole.plain
    log_odds = predictions.whole.mean_map(structure.name)
    if structure.shape is Line:
        with suppress(Declined):
            bone = fit_bone(log_odds, predictions.whole.mean_map("femur_ends"))
            return bone.line.moved(prediction.to_picture)
    piece, _ = largest_piece(log_odds - min(0, log_odds.max() - NEAR_THE_PEAK))
    cells = np.argwhere(piece)[:, ::-1].astype(float)
    variances, axes = np.linalg.eigh(np.cov(cells.T, ddof=0) + np.eye(2))
    # A filled ellipse reaches two standard deviations along each axis.
    minor, major = (axes * np.maximum(2 * np.sqrt(variances), MIN_CELLS / 2)).T
    ends = cells.mean(0) + np.array([-major, major, -minor, minor])
    calipers = Line(ends[:2]) if structure.shape is Line else Ellipse.from_points(ends)
    return calipers.moved(prediction.to_picture)
