"""A stroke that spreads over what looks alike, but only near where it is drawn. A ring fills."""

import cv2
import numpy as np

from fetometry.labels.values import UNLABELLED
from fetometry.learning.encoding import BRIGHTNESS_FEATURES, EncodedImage
from fetometry.learning.result import PanelSegmentation
from fetometry.learning.settings import learned_settings
from fetometry.learning.strokes import CORRECTING, DRAWING
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.crf import Field, against_background
from fetometry.segmentation.features import RegionFeatures
from fetometry.segmentation.partition import grid_of

COMPONENTS = 62
H = np.array([[0.5, 0.0]])
MASK_LOG_ODDS = 1.0
# A dab takes only what it covers. Past so many widths, a stroke reaches this share of its length.
DAB_WIDTHS = 2
ADDING_REACH = 0.5
REMOVING_REACH = 0.25
# A ring comes back to within this share of its length.
MAX_RING_GAP = 0.15
# Its area over its length squared is 0.08 for a circle, and less than this for a scribble.
MIN_RING_ROUNDNESS = 0.012
# A piece of another class with this much of it in a ring lies within the structure, and stays.
SURROUNDED_SHARE = 0.9


def stroke_mask(points: np.ndarray, width: int, shape: tuple[int, ...]) -> np.ndarray:
    """`points` is (n, 2) whole pixels, as (x, y)."""
    # A click has one point, and OpenCV draws nothing without a second.
    line = np.vstack([points, points[-1]])
    return cv2.polylines(np.zeros(shape, np.uint8), [line], False, 1, width).view(bool)


class Brush:
    """It keeps one frame's features, so that each stroke is quick."""

    def __init__(self, scan: Scan) -> None:
        settings = learned_settings()
        height, width = scan.pixels.shape
        self._panel = Panel((0, 0, width, height), aspect=scan.panels[0].aspect)
        self._image = EncodedImage(scan.pixels, self._panel.aspect, settings)
        columns, rows = self._image.lattice_size
        regions = grid_of((rows, columns), settings.cell)
        kept = self._image.features[..., np.r_[:COMPONENTS, -BRIGHTNESS_FEATURES:0]]
        on_regions = cv2.resize(kept, (columns // settings.cell, rows // settings.cell))
        self._description = RegionFeatures(regions, on_regions.reshape(len(regions), -1))

    def apply(self, labels: np.ndarray, points: np.ndarray, width: int, label: int) -> np.ndarray:
        """New (height, width) `labels`, after a stroke of class `label`, or 0 for background."""
        if _is_ring(points):
            changed = _enclosed(points, labels.shape)
            if label:
                changed &= ~_surrounded(labels, changed, label)
        else:
            stroke = stroke_mask(points, width, labels.shape)
            reach = _reach(points, width, label)
            changed = stroke | self._spread(labels, stroke, reach, label) if reach else stroke
        return np.where(changed, np.uint8(label), labels)

    def _spread(
        self, labels: np.ndarray, stroke: np.ndarray, reach: float, label: int
    ) -> np.ndarray:
        """The pixels that join the stroke. A class takes none from another."""
        mask = labels == label if label else labels > 0
        regions = self._description.regions
        shares = regions.mean(self._image.shares(mask))
        association = against_background(MASK_LOG_ODDS * (2 * shares[None] - 1))
        start = PanelSegmentation(
            panel=self._panel,
            described=self._description,
            field=Field(association, regions.edges, np.zeros(len(regions.edges))),
            h=H,
            use_crf=True,
            to_panel=self._image.to_picture,
            blur=1.5,
            reach=DRAWING if label and not mask.any() else CORRECTING,
        )
        strokes = np.where(stroke, np.int8(label > 0), np.int8(UNLABELLED))
        is_structure = start.with_strokes(strokes).log_odds(0) > 0
        wanted = is_structure & (labels == 0) if label else ~is_structure & mask
        is_near = cv2.distanceTransform((~stroke).view(np.uint8), cv2.DIST_L2, 3) < reach
        _, pieces = cv2.connectedComponents((wanted & is_near | stroke).view(np.uint8))
        return pieces == pieces[stroke].max(initial=-1)


def _reach(points: np.ndarray, width: int, label: int) -> float:
    """In pixels, beyond the stroke's edge."""
    share = ADDING_REACH if label else REMOVING_REACH
    extent = float(np.hypot(*np.ptp(points, 0)))
    return share * max(extent - DAB_WIDTHS * width, 0)


def _is_ring(points: np.ndarray) -> bool:
    """Its ends may fall short of each other, or pass each other."""
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    length = along[-1]
    if cv2.contourArea(points) <= MIN_RING_ROUNDNESS * length**2:
        return False
    to_start = points[along >= 2 / 3 * length] - points[0]
    to_end = points[along <= length / 3] - points[-1]
    return bool(np.hypot(*np.vstack([to_start, to_end]).T).min() < MAX_RING_GAP * length)


def _enclosed(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Up to the middle of the line, so the brush's width plays no part."""
    inside = cv2.fillPoly(np.zeros(shape, np.uint8), [points], 1)
    # Where the line goes round twice, OpenCV leaves a hole.
    borders, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(inside, borders, -1, 1, cv2.FILLED).view(bool)


def _surrounded(labels: np.ndarray, inside: np.ndarray, label: int) -> np.ndarray:
    """The pieces of other classes that lie within a ring, as a cyst does in its organ."""
    surrounded = np.zeros_like(inside)
    for other in set(np.unique(labels[inside]).tolist()) - {0, label}:
        count, pieces = cv2.connectedComponents((labels == other).view(np.uint8))
        within = np.bincount(pieces[inside], minlength=count)
        is_within = within >= SURROUNDED_SHARE * np.bincount(pieces.ravel())
        surrounded |= is_within[pieces] & (pieces > 0)
    return surrounded
