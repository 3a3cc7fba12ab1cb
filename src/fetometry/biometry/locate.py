"""Placing the calipers from the network's looks, with a closer look wherever there is doubt."""

from dataclasses import dataclass, replace
from math import hypot
from statistics import fmean

import numpy as np

from fetometry.biometry.bone import NO_BONE, BoneFit, fit_bone
from fetometry.biometry.record import Declined
from fetometry.geometry import Ellipse, transform
from fetometry.segmentation.outline import OutlineFit
from fetometry.segmentation.reading import STRIDE, Look, Reading

CLEAR_HEAD_DOUBT, UNCLEAR_HEAD_DOUBT = 0.027, 0.04
MAX_RIVAL_AREA = 0.3
MIN_BONE_SCORE, MAX_BONE_DISAGREEMENT = 0.2, 0.12


@dataclass(frozen=True)
class Placement:
    """Calipers in the picture's pixels. `doubt` grows with the likely relative error."""

    points: np.ndarray
    doubt: float
    misfit: float = 0.0


def locate(reading: Reading, view: str, *, always_closer: bool = False) -> Placement:
    if view == "femur":
        return _locate_bone(reading)
    return _locate_ellipse(reading, view, always_closer or view != "head")


def _locate_ellipse(reading: Reading, view: str, always_closer: bool) -> Placement:
    fits = [usable(reading.whole.plain.outline(view))]
    doubt = _doubt(fits)
    if always_closer or doubt > UNCLEAR_HEAD_DOUBT:
        fits += [
            usable(look.outline(view))
            for look in (reading.whole.mirrored, *reading.close_up(view).both())
        ]
    elif doubt > CLEAR_HEAD_DOUBT:
        fits.append(usable(reading.close_up(view).mirrored.outline(view)))
    ellipse = Ellipse.mean([fit.ellipse for fit in fits]) if len(fits) > 1 else fits[0].ellipse
    return Placement(ellipse.axis_ends(), _doubt(fits), fmean(fit.misfit for fit in fits))


def usable(fit: OutlineFit | None) -> OutlineFit:
    if fit is None:
        raise Declined("No closed outline was found; freeze a frame that shows the whole section.")
    if fit.rival > MAX_RIVAL_AREA:
        raise Declined(
            "There are two structures in the picture; crop it, or export each on its own."
        )
    return fit


def _doubt(fits: list[OutlineFit]) -> float:
    disagreement = np.log([fit.ellipse.perimeter for fit in fits]).std() if len(fits) > 1 else 0.0
    return hypot(fmean(hypot(fit.softness, fit.misfit) for fit in fits), disagreement)


def _locate_bone(reading: Reading) -> Placement:
    fits = _bones(reading.whole.both())
    if not fits:
        raise Declined(NO_BONE)
    lead = max(fits, key=lambda fit: fit.score)
    size = np.hypot(*np.diff(transform(lead.ends, reading.whole.canvas.placement), axis=0)[0])
    fits += _bones(reading.around(lead.ends.mean(0), size).both())
    lead = max(fits, key=lambda fit: fit.score)
    pairs = [
        min(fit.ends, fit.ends[::-1], key=lambda ends: float(np.abs(ends - lead.ends).sum()))
        for fit in fits
    ]
    gaps = np.array([np.hypot(*(ends - lead.ends).T).max() for ends in pairs]) / lead.length
    scores = np.array([fit.score for fit in fits])
    same = gaps < MAX_BONE_DISAGREEMENT
    score = scores[same].sum() / 4
    if same.sum() < 3 or sum(fit.contested for fit in fits) > 1:
        raise Declined(
            "More than one bright line could be the femur; show one thigh, with both ends of the bone clear."
        )
    if score < MIN_BONE_SCORE:
        raise Declined(NO_BONE)
    disagreement = np.log(
        [fit.length for fit, agrees in zip(fits, same, strict=True) if agrees]
    ).std()
    ends = np.average(np.array(pairs)[same], 0, scores[same])
    return Placement(ends, float(np.hypot(disagreement, 0.01 / score)))


def _bones(looks: list[Look]) -> list[BoneFit]:
    fits = []
    for look in looks:
        try:
            fit = fit_bone(look.maps["femur"], look.maps["femur_ends"])
        except Declined:
            continue
        fits.append(replace(fit, ends=transform(fit.ends, look.canvas.to_picture(STRIDE))))
    return fits
