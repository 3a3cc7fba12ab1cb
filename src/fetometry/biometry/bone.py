"""Finding the two ends of one bone."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from fetometry.biometry.record import Declined
from fetometry.geometry import resizing, transform
from fetometry.segmentation.crf import probability
from fetometry.segmentation.outline import largest_piece

ZOOM = 2
MAX_ENDS, MIN_END_CHANCE, MIN_LENGTH_CELLS = 6, 0.03, 4
RIVAL_SCORE, RIVAL_LENGTH = 0.5, 0.1
MIN_ELONGATION = 2.5
NO_BONE = "No bone with two clear ends was found; show the whole shaft, square to the beam."


@dataclass(frozen=True)
class BoneFit:
    """`score` nears 1 for clear ends joined by bone. `contested`: other ends would fit as well."""

    ends: np.ndarray
    score: float
    contested: bool = False

    @property
    def length(self) -> float:
        return float(np.hypot(*(self.ends[1] - self.ends[0])))


def fit_bone(shaft_log_odds: np.ndarray, end_log_odds: np.ndarray) -> BoneFit:
    """The pair of end points that an unbroken shaft joins, and that it does not run past."""
    shaft, ends = (
        probability(cv2.resize(map_, None, fx=ZOOM, fy=ZOOM))
        for map_ in (shaft_log_odds, end_log_odds)
    )
    shaft = cv2.dilate(shaft, np.ones((3, 3), np.uint8))
    to_cells = resizing(1 / ZOOM, 1 / ZOOM)
    fits = []
    for (first, first_chance), (second, second_chance) in combinations(_peaks(ends), 2):
        length = np.hypot(*(second - first))
        if length > MIN_LENGTH_CELLS * ZOOM:
            past = np.array([5, 6, 8]) / length
            along, beyond = (
                _sample(shaft, first + np.outer(places, second - first))
                for places in (np.linspace(0.08, 0.92, 20), np.concatenate([-past, 1 + past]))
            )
            score = (
                np.sqrt(first_chance * second_chance)
                * along.mean() ** 2
                * (1 - beyond.reshape(2, 3).mean(1).max())
            )
            fits.append(BoneFit(transform(np.array([first, second]), to_cells), float(score)))
    if not fits:
        raise Declined(NO_BONE)
    best = max(fits, key=lambda fit: fit.score)
    # A shorter bone elsewhere is no threat: the femur is the longest, and the other leg's may be cut short.
    contested = any(
        fit.score > RIVAL_SCORE * best.score
        and abs(fit.length / best.length - 1) > RIVAL_LENGTH
        and (fit.length > best.length or (fit.ends[:, None] == best.ends).all(2).any())
        for fit in fits
    )
    return BoneFit(best.ends, best.score, contested or _resumes(shaft, best))


def _resumes(shaft: np.ndarray, fit: BoneFit) -> bool:
    """Whether bone goes on in line past a gap, as it does where a shadow crosses the shaft."""
    first, second = transform(fit.ends, resizing(ZOOM, ZOOM))
    steps = np.outer(np.arange(8, 30, 2), (second - first) / (ZOOM * fit.length))
    return any((_sample(shaft, path) > 0.5).sum() > 3 for path in (first - steps, second + steps))


def fit_bone_to_mask(log_odds: np.ndarray) -> np.ndarray:
    """The ends of the largest patch along its long axis, for a model with no map of ends."""
    piece, rival = largest_piece(log_odds)
    points = np.argwhere(piece)[:, ::-1].astype(float)
    if len(points) < MIN_LENGTH_CELLS**2:
        raise Declined(NO_BONE)
    variances, axes = np.linalg.eigh(np.cov(points.T))
    if rival > RIVAL_SCORE or variances[1] < MIN_ELONGATION**2 * variances[0]:
        raise Declined("The mask is not one long bone; check the outline, or train on more images.")
    along = (points - points.mean(0)) @ axes[:, 1]
    return np.asarray(points.mean(0) + np.outer([along.min() - 0.5, along.max() + 0.5], axes[:, 1]))


def _peaks(chances: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The highest local maxima, each placed at the centre of mass around it."""
    tops = np.argwhere(
        (chances == cv2.dilate(chances, np.ones((7, 7), np.uint8))) & (chances > MIN_END_CHANCE)
    )
    peaks = []
    for y, x in sorted(tops.tolist(), key=lambda top: -chances[tuple(top)])[:MAX_ENDS]:
        y0, x0 = max(y - 4, 0), max(x - 4, 0)
        moments = cv2.moments(np.maximum(chances[y0 : y + 5, x0 : x + 5] - 0.25 * chances[y, x], 0))
        centre = np.array(
            [x0 + moments["m10"] / moments["m00"], y0 + moments["m01"] / moments["m00"]]
        )
        peaks.append((centre, float(chances[y, x])))
    return peaks


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.remap(image, points[None].astype(np.float32), None, cv2.INTER_LINEAR).ravel()
