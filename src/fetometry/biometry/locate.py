"""Placing the calipers from the network's looks, with a closer look wherever there is doubt."""

from dataclasses import dataclass, replace

import numpy as np

from fetometry.biometry.bone import NO_BONE, BoneFit, fit_bone
from fetometry.biometry.outline import OutlineFit, fit_outline
from fetometry.biometry.record import Declined
from fetometry.geometry import Ellipse, resizing, transform
from fetometry.segmentation.canvas import HEIGHT, WIDTH, Box
from fetometry.segmentation.network import STRIDE, Look, Reading

CLOSE_UP_PX = 165
MAX_ENLARGEMENT = 2.2
CLEAR_HEAD_DOUBT, CLEAR_HEAD_RADIUS_PX = 0.02, 42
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
    fits = [_outline(reading.first, view)]
    on_canvas = fits[0].ellipse.moved(reading.canvas.placement)
    if (
        always_closer
        or _doubt(fits) > CLEAR_HEAD_DOUBT
        or on_canvas.radii[1] < CLEAR_HEAD_RADIUS_PX
    ):
        window = _close_up(reading, fits[0].ellipse.centre, 2 * on_canvas.radii[0])
        fits += [_outline(look, view) for look in (reading.mirrored, *reading.closer(window))]
    ellipse = Ellipse.mean([fit.ellipse for fit in fits]) if len(fits) > 1 else fits[0].ellipse
    return Placement(
        ellipse.axis_ends(), _doubt(fits), float(np.mean([fit.misfit for fit in fits]))
    )


def _outline(look: Look, view: str) -> OutlineFit:
    corners = transform(
        np.reshape(look.canvas.filled, (2, 2)) + [[1], [-2]], resizing(1 / STRIDE, 1 / STRIDE)
    )
    fit = fit_outline(look.maps[view], tuple(corners.ravel()))
    return replace(fit, ellipse=fit.ellipse.moved(look.canvas.to_picture(STRIDE)))


def _doubt(fits: list[OutlineFit]) -> float:
    disagreement = np.log([fit.ellipse.perimeter for fit in fits]).std()
    return float(
        np.hypot(np.mean([np.hypot(fit.softness, fit.misfit) for fit in fits]), disagreement)
    )


def _locate_bone(reading: Reading) -> Placement:
    fits = _bones([reading.first, reading.mirrored])
    if not fits:
        raise Declined(NO_BONE)
    lead = max(fits, key=lambda fit: fit.score)
    size = np.hypot(*np.diff(transform(lead.ends, reading.canvas.placement), axis=0)[0])
    fits += _bones(reading.closer(_close_up(reading, lead.ends.mean(0), size)))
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


def _close_up(reading: Reading, centre: np.ndarray, size_on_canvas: float) -> Box:
    """The window of the picture in which the structure has the size that the network knows best."""
    enlargement = np.clip(CLOSE_UP_PX / size_on_canvas, 0.8, MAX_ENLARGEMENT)
    half = np.array([WIDTH, HEIGHT]) / np.diag(reading.canvas.placement)[:2] / enlargement / 2
    return (*(centre - half), *(centre + half))
