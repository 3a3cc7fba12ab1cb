"""A stroke that spreads over what looks alike, but only near where it is drawn."""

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
# A stroke reaches this many of its own lengths, and at least this many of its widths.
ADDING_REACH = 0.5
REMOVING_REACH = 0.25
MIN_REACH_WIDTHS = 2
# A stroke is a ring if its ends lie within this share of its length of each other.
MAX_RING_GAP = 0.12
# A background ring with this much of a class inside it is round the structure, not round a stray.
RINGED_SHARE = 0.25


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
        stroke = stroke_mask(points, width, labels.shape)
        inside = _ringed(points, stroke)
        reach = _reach(points, width, label)
        if inside is None:
            changed = self._spread(labels, stroke, reach, label)
        elif label:
            changed = inside & (labels == 0)
        else:
            changed = _ruled_out(labels, inside) | self._spread(labels, stroke, reach, label)
        return np.where(changed | stroke, np.uint8(label), labels)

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


def _length(points: np.ndarray) -> float:
    return float(cv2.arcLength(points, closed=False))


def _reach(points: np.ndarray, width: int, label: int) -> float:
    share = ADDING_REACH if label else REMOVING_REACH
    extent = float(np.hypot(*np.ptp(points, 0)))
    return max(share * extent, MIN_REACH_WIDTHS * width)


def _ringed(points: np.ndarray, stroke: np.ndarray) -> np.ndarray | None:
    """What a closed stroke surrounds, or None for any other."""
    is_closed = np.hypot(*(points[0] - points[-1])) < MAX_RING_GAP * _length(points)
    inside = cv2.fillPoly(np.zeros(stroke.shape, np.uint8), [points], 1).view(bool)
    has_room = np.count_nonzero(inside & ~stroke) > np.count_nonzero(stroke) / 2
    return inside if is_closed and has_room else None


def _ruled_out(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Of a class that a background ring surrounds, all outside it; of any other, what is inside."""
    totals = np.bincount(labels.ravel())
    is_ringed = np.bincount(labels[inside], minlength=len(totals)) >= RINGED_SHARE * totals
    return is_ringed[labels] != inside
