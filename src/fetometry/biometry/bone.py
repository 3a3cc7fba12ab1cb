"""Finding the two ends of one bone."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.anatomy.calipers import Line
from fetometry.errors import Declined
from fetometry.geometry import resizing
from fetometry.networks.maps import largest_piece, probability
from fetometry.reasons import Reason

# The maps are enlarged by this much, and the distances below are in their enlarged cells.
ZOOM = 2
MIN_LENGTH = 8
JUST_PAST_AN_END = np.array([5, 6, 8])
WELL_PAST_AN_END = np.arange(8, 30, 2)
MAX_ENDS = 6
MIN_END_PROBABILITY = 0.03
# Another pair of ends contests the best when it has this share of its score, and another length.
RIVAL_SCORE = 0.5
RIVAL_LENGTH = 0.1
MIN_MASK_CELLS = 16
MIN_ELONGATION = 2.5


@dataclass(frozen=True)
class BoneFit:
    """`score` nears 1 for clear ends joined by bone. `contested`: other ends would fit as well."""

    line: Line
    score: float
    contested: bool = False


class _End(NamedTuple):
    point: np.ndarray
    probability: float


def fit_bone(shaft_log_odds: np.ndarray, end_log_odds: np.ndarray) -> BoneFit:
    """The pair of end points that an unbroken shaft joins, and that it does not run past."""
    shaft = cv2.dilate(_enlarged(shaft_log_odds), np.ones((3, 3), np.uint8))
    fits = []
    for first, second in combinations(_peaks(_enlarged(end_log_odds)), 2):
        line = Line(np.array([first.point, second.point]))
        if line.length > MIN_LENGTH:
            clarity = np.sqrt(first.probability * second.probability)
            fits.append(BoneFit(line, float(clarity * _support(shaft, line))))
    if not fits:
        raise Declined(Reason.NO_BONE)
    best = max(fits, key=lambda fit: fit.score)
    contested = any(_contests(fit, best) for fit in fits) or _resumes(shaft, best.line)
    return BoneFit(best.line.moved(resizing(1 / ZOOM, 1 / ZOOM)), best.score, contested)


def _enlarged(log_odds: np.ndarray) -> np.ndarray:
    return probability(cv2.resize(log_odds, None, fx=ZOOM, fy=ZOOM))


def _support(shaft: np.ndarray, line: Line) -> float:
    """Near 1 where the shaft fills the line, and stops at both of its ends."""
    along = _sample(shaft, line.enlarged(0.84).outline(20)).mean()
    beyond = max(_sample(shaft, path).mean() for path in _past_the_ends(line, JUST_PAST_AN_END))
    return float(along**2 * (1 - beyond))


def _contests(rival: BoneFit, best: BoneFit) -> bool:
    if rival.score <= RIVAL_SCORE * best.score:
        return False
    length_ratio = rival.line.length / best.line.length
    shares_an_end = bool((rival.line.points[:, None] == best.line.points).all(2).any())
    # A shorter bone elsewhere is no threat: the femur is the longest, and the other leg's may be cut short.
    return abs(length_ratio - 1) > RIVAL_LENGTH and (length_ratio > 1 or shares_an_end)


def _resumes(shaft: np.ndarray, line: Line) -> bool:
    """Whether bone goes on in line past a gap, as it does where a shadow crosses the shaft."""
    paths = _past_the_ends(line, WELL_PAST_AN_END)
    return any((_sample(shaft, path) > 0.5).sum() > 3 for path in paths)


def _past_the_ends(line: Line, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = line.points
    steps = np.outer(distances, (second - first) / line.length)
    return first - steps, second + steps


def fit_bone_to_mask(log_odds: np.ndarray) -> Line:
    """The ends of the largest patch along its long axis, for a model with no map of ends."""
    piece, rival = largest_piece(log_odds)
    points = np.argwhere(piece)[:, ::-1].astype(float)
    if len(points) < MIN_MASK_CELLS:
        raise Declined(Reason.NO_BONE)
    variances, axes = np.linalg.eigh(np.cov(points.T))
    if rival > RIVAL_SCORE or variances[1] < MIN_ELONGATION**2 * variances[0]:
        raise Declined(Reason.MASK_NO_BONE)
    centre = points.mean(0)
    along = (points - centre) @ axes[:, 1]
    return Line(centre + np.outer([along.min() - 0.5, along.max() + 0.5], axes[:, 1]))


def _peaks(probabilities: np.ndarray) -> list[_End]:
    """The highest local maxima, each placed at the centre of mass around it."""
    is_highest = probabilities == cv2.dilate(probabilities, np.ones((7, 7), np.uint8))
    tops = np.argwhere(is_highest & (probabilities > MIN_END_PROBABILITY)).tolist()
    peaks = []
    for y, x in sorted(tops, key=lambda top: -probabilities[tuple(top)])[:MAX_ENDS]:
        top = max(y - 4, 0)
        left = max(x - 4, 0)
        summit = np.maximum(
            probabilities[top : y + 5, left : x + 5] - 0.25 * probabilities[y, x], 0
        )
        moments = cv2.moments(summit)
        offset = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        peaks.append(_End(offset + (left, top), float(probabilities[y, x])))
    return peaks


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.remap(image, points[None].astype(np.float32), None, cv2.INTER_LINEAR).ravel()
