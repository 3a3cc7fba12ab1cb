"""Placing the calipers from the network's predictions on the whole picture and on close-ups."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import hypot
from statistics import fmean

import numpy as np

from fetometry.anatomy.calipers import Calipers, Ellipse, Line
from fetometry.anatomy.catalogue import ABDOMEN, FEMUR, HEAD, Structure
from fetometry.anatomy.views import View
from fetometry.biometry.bone import BoneFit, fit_bone
from fetometry.errors import Declined
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.border import refine_border
from fetometry.networks.maps import OutlineFit
from fetometry.networks.network import Prediction
from fetometry.reasons import Reason

MAX_RIVAL_AREA = 0.3
MIN_BONE_SCORE = 0.2
MAX_BONE_DISAGREEMENT = 0.12
BONE_PREDICTIONS = 4
MIN_AGREEING_PREDICTIONS = 3
# In canvas pixels. A close-up enlarges a shorter bone as far as it can.
SMALL_BONE_PX = 75


@dataclass(frozen=True)
class Placement:
    """Calipers in the picture's pixels. `uncertainty` grows with the likely relative error."""

    calipers: Calipers
    uncertainty: float
    misfit: float = 0.0


def locate_section(predictions: AugmentedPredictions, name: str) -> Placement:
    """The ellipse of a head or abdomen, moved onto its border at the picture's own resolution."""
    usable(predictions.whole.plain.outline(name))  # A close-up would miss a second structure.
    first = mean_outline(predictions.outlining(name), name)
    assert isinstance(first.calipers, Ellipse)
    border = refine_border(predictions.network.border_file, predictions.grey, first.calipers, name)
    return Placement(border.ellipse, hypot(first.uncertainty, border.shift), first.misfit)


def mean_outline(predictions: list[Prediction], name: str) -> Placement:
    """The mean of their ellipses on the map of this name."""
    fits = [usable(prediction.outline(name)) for prediction in predictions]
    ellipse = Ellipse.mean([fit.ellipse for fit in fits])
    return Placement(ellipse, _uncertainty(fits), fmean(fit.misfit for fit in fits))


def usable(fit: OutlineFit | None) -> OutlineFit:
    if fit is None:
        raise Declined(Reason.NO_OUTLINE)
    if fit.rival > MAX_RIVAL_AREA:
        raise Declined(Reason.TWO_STRUCTURES)
    return fit


def _uncertainty(fits: list[OutlineFit]) -> float:
    own = fmean(hypot(fit.softness, fit.misfit) for fit in fits)
    return hypot(own, _disagreement([fit.ellipse for fit in fits]))


def _disagreement(calipers: list[Ellipse] | list[Line]) -> float:
    return float(np.log([each.length for each in calipers]).std()) if len(calipers) > 1 else 0.0


def locate_femur(predictions: AugmentedPredictions) -> Placement:
    """The ends that most of four predictions agree on: the whole and a close-up, each both ways."""
    whole = _bones(predictions.whole.both())
    if not whole:
        raise Declined(Reason.NO_BONE)
    first_guess = _clearest(whole).line
    size_on_canvas = first_guess.moved(predictions.whole.canvas.placement).length
    close = _bones(predictions.around(first_guess.centre, size_on_canvas).both())
    fits = whole + close
    lead = _clearest(fits).line
    agreeing = _agreeing(fits, lead)
    if len(agreeing) < MIN_AGREEING_PREDICTIONS or sum(fit.contested for fit in fits) > 1:
        raise Declined(Reason.TWO_BONES)
    score = sum(fit.score for fit in agreeing) / BONE_PREDICTIONS
    if score < MIN_BONE_SCORE:
        raise Declined(Reason.NO_BONE)
    close = _agreeing(close, lead)
    if size_on_canvas < SMALL_BONE_PX and len(close) == BONE_PREDICTIONS // 2:
        # The whole picture is too coarse to place its ends, and has only confirmed the bone.
        agreeing = close
        score = fmean(fit.score for fit in close)
    ends = np.average([fit.line.points for fit in agreeing], 0, [fit.score for fit in agreeing])
    uncertainty = hypot(_disagreement([fit.line for fit in agreeing]), 0.01 / score)
    return Placement(Line(ends), uncertainty)


def _agreeing(fits: list[BoneFit], lead: Line) -> list[BoneFit]:
    """Those whose ends lie near `lead`'s, with their ends in its order."""
    aligned = [replace(fit, line=_turned_like(fit.line, lead)) for fit in fits]
    return [fit for fit in aligned if _gap(fit.line, lead) < MAX_BONE_DISAGREEMENT]


def _bones(predictions: list[Prediction]) -> list[BoneFit]:
    fits = []
    for prediction in predictions:
        try:
            fit = fit_bone(prediction.maps["femur"], prediction.maps["femur_ends"])
        except Declined:
            continue
        fits.append(replace(fit, line=fit.line.moved(prediction.to_picture)))
    return fits


def _clearest(fits: list[BoneFit]) -> BoneFit:
    return max(fits, key=lambda fit: fit.score)


def _turned_like(line: Line, lead: Line) -> Line:
    either_way = line, Line(line.points[::-1])
    return min(either_way, key=lambda each: float(np.abs(each.points - lead.points).sum()))


def _gap(line: Line, lead: Line) -> float:
    """How far apart the worse pair of ends lie, in lengths of `lead`."""
    return float(np.hypot(*(line.points - lead.points).T).max()) / lead.length


# The structures that are found without help. A view may have several.
LOCATORS: dict[Structure, Callable[[AugmentedPredictions], Placement]] = {
    HEAD: lambda predictions: locate_section(predictions, HEAD.name),
    ABDOMEN: lambda predictions: locate_section(predictions, ABDOMEN.name),
    FEMUR: locate_femur,
}


def located_in(view: View | None) -> list[Structure]:
    """The structures of a view that have a locator, in the order of `LOCATORS`."""
    return [structure for structure in LOCATORS if structure.view == view]
