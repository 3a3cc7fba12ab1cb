"""Placing the calipers from the network's looks, at the whole picture and from close by."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from fetometry.anatomy.calipers import Calipers, Ellipse, Line
from fetometry.anatomy.catalogue import ABDOMEN, FEMUR, HEAD, Structure
from fetometry.biometry.bone import BoneFit, fit_bone
from fetometry.errors import Declined
from fetometry.networks.looks import Looks
from fetometry.networks.maps import OutlineFit
from fetometry.networks.network import Look
from fetometry.reasons import Reason

MAX_RIVAL_AREA = 0.3
MIN_BONE_SCORE = 0.2
MAX_BONE_DISAGREEMENT = 0.12
BONE_LOOKS = 4
MIN_AGREEING_LOOKS = 3


@dataclass(frozen=True)
class Placement:
    """Calipers in the picture's pixels. `doubt` grows with the likely relative error."""

    calipers: Calipers
    doubt: float
    misfit: float = 0.0


def locate_head(looks: Looks) -> Placement:
    """The close-up's ellipse, which is the more exact. The whole picture's only adds to the doubt."""
    whole = usable(looks.whole.plain.outline(HEAD.name))
    close = usable(looks.close_up(HEAD.name).mirrored.outline(HEAD.name))
    return Placement(close.ellipse, _doubt([whole, close]), close.misfit)


def locate_section(looks: Looks, name: str) -> Placement:
    """The mean ellipse of four looks: the whole and a close-up, each plain and mirrored."""
    four = looks.whole.both() + looks.close_up(name).both()
    fits = [usable(look.outline(name)) for look in four]
    ellipse = Ellipse.mean([fit.ellipse for fit in fits])
    return Placement(ellipse, _doubt(fits), float(np.mean([fit.misfit for fit in fits])))


def usable(fit: OutlineFit | None) -> OutlineFit:
    if fit is None:
        raise Declined(Reason.NO_OUTLINE)
    if fit.rival > MAX_RIVAL_AREA:
        raise Declined(Reason.TWO_STRUCTURES)
    return fit


def _doubt(fits: list[OutlineFit]) -> float:
    own = np.mean([hypot(fit.softness, fit.misfit) for fit in fits])
    return hypot(own, _disagreement([fit.ellipse for fit in fits]))


def _disagreement(calipers: list[Ellipse] | list[Line]) -> float:
    return float(np.log([each.length for each in calipers]).std()) if len(calipers) > 1 else 0.0


def locate_femur(looks: Looks) -> Placement:
    """The ends that most of four looks agree on."""
    fits = _bones(looks.whole.both())
    if not fits:
        raise Declined(Reason.NO_BONE)
    first_guess = _clearest(fits).line
    size_on_canvas = first_guess.moved(looks.whole.canvas.placement).length
    fits += _bones(looks.around(first_guess.centre, size_on_canvas).both())
    lead = _clearest(fits).line
    aligned = [replace(fit, line=_turned_like(fit.line, lead)) for fit in fits]
    agreeing = [fit for fit in aligned if _gap(fit.line, lead) < MAX_BONE_DISAGREEMENT]
    if len(agreeing) < MIN_AGREEING_LOOKS or sum(fit.contested for fit in fits) > 1:
        raise Declined(Reason.TWO_BONES)
    scores = [fit.score for fit in agreeing]
    score = sum(scores) / BONE_LOOKS
    if score < MIN_BONE_SCORE:
        raise Declined(Reason.NO_BONE)
    ends = np.average([fit.line.points for fit in agreeing], 0, scores)
    doubt = hypot(_disagreement([fit.line for fit in agreeing]), 0.01 / score)
    return Placement(Line(ends), doubt)


def _bones(looks: list[Look]) -> list[BoneFit]:
    fits = []
    for look in looks:
        try:
            fit = fit_bone(look.maps["femur"], look.maps["femur_ends"])
        except Declined:
            continue
        fits.append(replace(fit, line=fit.line.moved(look.to_picture)))
    return fits


def _clearest(fits: list[BoneFit]) -> BoneFit:
    return max(fits, key=lambda fit: fit.score)


def _turned_like(line: Line, lead: Line) -> Line:
    either_way = line, Line(line.points[::-1])
    return min(either_way, key=lambda each: float(np.abs(each.points - lead.points).sum()))


def _gap(line: Line, lead: Line) -> float:
    """How far apart the worse pair of ends lie, in lengths of `lead`."""
    return float(np.hypot(*(line.points - lead.points).T).max()) / lead.length


# The structures that are found without help. A view has at most one.
LOCATORS: dict[Structure, Callable[[Looks], Placement]] = {
    HEAD: locate_head,
    ABDOMEN: lambda looks: locate_section(looks, ABDOMEN.name),
    FEMUR: locate_femur,
}
LOCATED_IN = {structure.view: structure for structure in LOCATORS}
