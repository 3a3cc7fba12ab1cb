"""Fitting an ellipse to the border in a map of log-odds."""

from dataclasses import dataclass

import numpy as np

from fetometry.biometry.record import Declined
from fetometry.geometry import Ellipse
from fetometry.segmentation.network import largest_piece

MAX_RIVAL_AREA = 0.3
_NO_OUTLINE = "No closed outline was found; freeze a frame that shows the whole section."


@dataclass(frozen=True)
class OutlineFit:
    """`softness` is the border's blur and `misfit` its RMS distance from the ellipse, in radii."""

    ellipse: Ellipse
    softness: float
    misfit: float


def fit_outline(log_odds: np.ndarray, visible: tuple[float, float, float, float]) -> OutlineFit:
    """Only border points within `visible` (left, top, right, bottom) count, never the picture's edge."""
    inside, rival = largest_piece(log_odds)
    if rival > MAX_RIVAL_AREA:
        raise Declined(
            "There are two structures in the picture; crop it, or export each on its own."
        )
    points, steps = _crossings(log_odds, inside)
    seen = ((points > visible[:2]) & (points < visible[2:])).all(1)
    ellipse = Ellipse.fit(points[seen])
    if ellipse is None:
        raise Declined(_NO_OUTLINE)
    misfit = float(np.sqrt(np.mean((ellipse.relative_radius(points[seen]) - 1) ** 2)))
    radius = ellipse.perimeter / (2 * np.pi)
    return OutlineFit(ellipse, float(np.mean(1 / (steps[seen] + 0.5))) / radius, misfit)


def _crossings(log_odds: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the log-odds pass zero between two cells, and by how much they change there."""
    points, steps = [], []
    for dx, dy in ((1, 0), (0, 1)):
        y, x = np.nonzero(
            inside[dy:, dx:] != inside[: inside.shape[0] - dy, : inside.shape[1] - dx]
        )
        here = np.abs(log_odds[y, x])
        step = here + np.abs(log_odds[y + dy, x + dx]) + 1e-6
        points.append(np.column_stack([x + dx * here / step, y + dy * here / step]))
        steps.append(step)
    return np.concatenate(points), np.concatenate(steps)
