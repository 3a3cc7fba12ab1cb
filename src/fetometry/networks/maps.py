"""Maps of log-odds: their main patch, and the ellipse on its border."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.anatomy.calipers import Ellipse


@dataclass(frozen=True)
class OutlineFit:
    """`softness` is the border's blur and `misfit` its RMS distance from the ellipse, in radii.

    `rival` is the area of the next largest patch, as a share of this one's.
    """

    ellipse: Ellipse
    softness: float
    misfit: float
    rival: float


def probability(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def largest_piece(log_odds: np.ndarray) -> tuple[np.ndarray, float]:
    """The largest positive patch with its holes filled, and the next one's area as a share of it."""
    positive = (log_odds > 0).view(np.uint8)
    contours = cv2.findContours(positive, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ranked = sorted(contours, key=cv2.contourArea, reverse=True)
    piece = np.zeros(log_odds.shape, np.uint8)
    cv2.drawContours(piece, ranked[:1], -1, 1, cv2.FILLED)
    areas = [cv2.contourArea(contour) for contour in ranked[:2]]
    rival = areas[1] / max(areas[0], 1) if len(areas) > 1 else 0.0
    return piece.view(bool), rival


def fit_outline(log_odds: np.ndarray, visible: tuple[float, ...]) -> OutlineFit | None:
    """Only border points within `visible` (left, top, right, bottom) count, never the picture's edge."""
    inside, rival = largest_piece(log_odds)
    points, steps = _crossings(log_odds, inside)
    seen = ((points > visible[:2]) & (points < visible[2:])).all(1)
    points = points[seen]
    ellipse = Ellipse.fit(points)
    if ellipse is None:
        return None
    strays = ellipse.relative_radius(points) - 1
    misfit = math.sqrt(strays @ strays / len(strays))
    blur_cells = float((1 / (steps[seen] + 0.5)).sum()) / len(strays)
    radius_cells = ellipse.length / (2 * np.pi)
    return OutlineFit(ellipse, blur_cells / radius_cells, misfit, rival)


def _crossings(log_odds: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the log-odds pass zero between two cells, and by how much they change there."""
    columns = inside.shape[1]
    # Flat indices halve the number of array operations, which is what these small maps cost.
    flat = inside.ravel()
    sideways = np.flatnonzero(flat[1:] != flat[:-1])
    sideways = sideways[sideways % columns != columns - 1]
    downward = np.flatnonzero(flat[columns:] != flat[:-columns])
    first = np.concatenate([sideways, downward])
    second = np.concatenate([sideways + 1, downward + columns])
    here = np.abs(log_odds.take(first))
    steps = here + np.abs(log_odds.take(second)) + 1e-6
    shares = here / steps
    points = np.array(np.divmod(first, columns)[::-1], float).T
    points[: len(sideways), 0] += shares[: len(sideways)]
    points[len(sideways) :, 1] += shares[len(sideways) :]
    return np.ascontiguousarray(points), steps
