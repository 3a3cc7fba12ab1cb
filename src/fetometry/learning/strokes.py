"""How a user's strokes change the association, beyond the regions that they touch."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.labels.values import UNLABELLED
from fetometry.segmentation.features import RegionFeatures
from fetometry.segmentation.regions import Regions

RIDGE = 0.1
MAX_ANCHORS = 300
DISTANT_STEP = 13


@dataclass(frozen=True)
class Reach:
    """How far a stroke is felt.

    It lifts its regions to `log_odds`, for background and foreground. `features` and `space` are
    Gaussian widths, as shares of the features' spread and the picture's size.
    Regions that are alike but distant feel `far_share`. Beyond `horizon` from every foreground
    stroke, regions count as background, so that a first stroke does not flood the picture.
    """

    log_odds: tuple[float, float]
    features: float
    space: float
    far_share: float
    horizon: float | None = None


CORRECTING = Reach((1.5, 1.5), 0.4, 0.25, 0.1)
DRAWING = Reach((2.0, 4.0), 0.8, 0.35, 0.1, horizon=0.18)


def region_labels(regions: Regions, covers: list[np.ndarray]) -> np.ndarray:
    """Each region's commonest class, or UNLABELLED. `covers` has each class's mask, at any size."""
    size = regions.labels.shape[::-1]
    shrunk = (
        cv2.resize(each.astype(np.float32), size, interpolation=cv2.INTER_AREA) for each in covers
    )
    shares = np.array([regions.mean(each) for each in shrunk])
    return np.where(shares.any(0), shares.argmax(0), UNLABELLED)


def spread(
    association: np.ndarray,
    labels: np.ndarray,
    described: RegionFeatures,
    reach: Reach,
) -> np.ndarray:
    """Shift regions that resemble a corrected one, and near ones most, by kernel regression.

    `association` is one structure's log-odds. `labels` are 1 on it, -1 off it, and 0 where unknown;
    at least one must be set.
    """
    regions = described.regions
    features = described.features
    anchors = np.flatnonzero(labels)
    anchors = anchors[:: -(-len(anchors) // MAX_ANCHORS)]
    side = max(regions.labels.shape)
    if reach.horizon and (labels[anchors] > 0).any():
        nearness = _gaussian(
            regions.centres, anchors[labels[anchors] > 0], (reach.horizon * side) ** 2
        )
        distant = np.flatnonzero((nearness.max(1) < np.exp(-0.5)) & (labels == 0))[::DISTANT_STEP]
        anchors = np.concatenate([anchors, distant])
    spread_of_features = features.var(0).sum() + 1e-6
    alike = _gaussian(features, anchors, reach.features**2 * spread_of_features)
    near = _gaussian(regions.centres, anchors, (reach.space * side) ** 2)
    kernel = alike * (reach.far_share + (1 - reach.far_share) * near)
    sides = np.where(labels[anchors] > 0, 1, -1)
    wanted = np.where(sides < 0, *reach.log_odds)
    shortfall = sides * np.maximum(wanted - sides * association[anchors], 0)
    weights = np.linalg.solve(kernel[anchors] + RIDGE * np.eye(len(anchors)), shortfall)
    return np.asarray(association + kernel @ weights)


def _gaussian(points: np.ndarray, anchors: np.ndarray, variance: float) -> np.ndarray:
    norms = (points**2).sum(1)
    squared = norms[:, None] + norms[anchors] - 2 * points @ points[anchors].T
    return np.asarray(np.exp(-np.maximum(squared, 0) / (2 * variance)))
