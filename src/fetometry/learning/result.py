"""A segmentation, which keeps its regions and features so that strokes can correct it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from fetometry.errors import FetometryError
from fetometry.geometry import resizing
from fetometry.labels.legend import read_labels
from fetometry.labels.sources import LabelSource
from fetometry.labels.values import DEFAULT_NAME, UNLABELLED, from_signed, sides_of
from fetometry.learning.region_properties import RegionProperties, region_properties
from fetometry.learning.strokes import CORRECTING, Reach, region_labels, spread
from fetometry.scans.scan import Panel
from fetometry.segmentation.crf import Field, against_background
from fetometry.segmentation.features import RegionFeatures
from fetometry.segmentation.likelihood import clamped
from fetometry.segmentation.marginals import marginal_probabilities, most_probable_labels

CERTAIN = 16.0
# Strokes are sampled this many times more finely than the lattice.
_STROKE_SAMPLING = 4


@dataclass(frozen=True)
class PanelSegmentation:
    """`to_panel` maps the regions' lattice to the panel's pixels; `blur` is in lattice cells.

    `detail` is the association before each region's mean was taken, where it is finer than they
    are. `svm_alone` is the same without any context.
    """

    panel: Panel
    described: RegionFeatures
    field: Field
    h: np.ndarray
    use_crf: bool
    to_panel: np.ndarray
    blur: float = 0.0
    reach: Reach = CORRECTING
    detail: np.ndarray | None = None
    svm_alone: np.ndarray | None = None

    @cached_property
    def lattice(self) -> np.ndarray:
        """(structures, rows, columns): the marginals' log-odds against the background."""
        if self.svm_alone is not None and not self.use_crf:
            return self.svm_alone
        regions = self.described.regions
        log_odds = self.field.log_odds(self.h) if self.use_crf else self.field.own_log_odds
        # The likeliest class stays ahead of the others, however sure they all are.
        log_odds = log_odds - np.maximum(log_odds.max(0) - CERTAIN, 0)
        by_region = log_odds.clip(-CERTAIN).astype(np.float32)
        if self.detail is None:
            return np.array([self._rounded(each[regions.labels]) for each in by_region])
        changes = by_region - [regions.mean(each) for each in self.detail]
        # Eq. 3 rewards very unlike neighbours for differing, which must not make a structure of nothing.
        is_absent = (self.detail.max((1, 2)) <= 0) & (self.field.own_log_odds.max(1) <= 0)
        changes[is_absent] = changes[is_absent].clip(max=0)
        blurred = [
            cv2.GaussianBlur(each.astype(np.float32)[regions.labels], (0, 0), self.blur)
            for each in changes
        ]
        return self.detail + blurred

    def _rounded(self, log_odds: np.ndarray) -> np.ndarray:
        if not self.blur:
            return log_odds
        # Blurring probabilities rounds off the regions' corners; blurring log-odds would erode.
        centred = cv2.GaussianBlur(np.tanh(log_odds / 2), (0, 0), self.blur)
        return 2 * np.arctanh(centred.clip(-0.9999, 0.9999))

    def log_odds(self, structure: int) -> np.ndarray:
        """One of those maps, at the panel's own size."""
        left, top, right, bottom = self.panel.box
        # A rim of one cell lets the outermost cells reach the picture's edge.
        rimmed = cv2.copyMakeBorder(self.lattice[structure], 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        matrix = (self.to_panel @ resizing(1, 1, -1, -1))[:2]
        return cv2.warpAffine(rimmed, matrix, (right - left, bottom - top), borderValue=-CERTAIN)

    def region_labels(self, labels: np.ndarray) -> np.ndarray:
        """Each region's class, from the panel's (height, width) `labels`."""
        regions = self.described.regions
        size = [_STROKE_SAMPLING * side for side in regions.labels.shape[::-1]]
        to_fine = resizing(_STROKE_SAMPLING, _STROKE_SAMPLING) @ np.linalg.inv(self.to_panel)
        # Thickening first keeps a one-pixel stroke from slipping between the samples.
        thick = (
            cv2.blur((labels == number).astype(np.float32), (3, 3))
            for number in range(self.field.class_count)
        )
        return region_labels(regions, [cv2.warpAffine(each, to_fine[:2], size) for each in thick])

    def with_strokes(self, strokes: np.ndarray) -> PanelSegmentation:
        labels = self.region_labels(self.panel.cut(strokes))
        if (labels == UNLABELLED).all():
            return self
        shifted = []
        for number, log_odds in enumerate(self.field.own_log_odds, 1):
            sides = sides_of(labels, number)
            shifted.append(spread(log_odds, sides, self.described, self.reach))
        field = replace(self.field, association=against_background(np.array(shifted)))
        return replace(self, field=clamped(field, labels), use_crf=True)


@dataclass(frozen=True)
class Segmentation:
    """One frame's result. `names` are those of the classes from 1 on.

    `view` is the bundled network's, and None for a model from `train`.
    """

    shape: tuple[int, ...]
    parts: tuple[PanelSegmentation, ...]
    names: tuple[str, ...] = (DEFAULT_NAME,)
    view: str | None = None
    strokes: np.ndarray | None = None

    @cached_property
    def _log_odds(self) -> np.ndarray:
        log_odds = np.full((len(self.names), *self.shape), -CERTAIN, np.float32)
        for part in self.parts:
            left, top, right, bottom = part.panel.box
            corrected = part if self.strokes is None else part.with_strokes(self.strokes)
            for structure, region in enumerate(log_odds[:, top:bottom, left:right]):
                np.maximum(region, corrected.log_odds(structure), out=region)
        if self.strokes is not None:
            log_odds[:, self.strokes != UNLABELLED] = -CERTAIN
            for number, of_class in enumerate(log_odds, 1):
                of_class[self.strokes == number] = CERTAIN
        return log_odds

    @cached_property
    def labels(self) -> np.ndarray:
        """(height, width) uint8: each pixel's class by eq. 5, with 0 for the background."""
        return most_probable_labels(self._log_odds)

    @property
    def mask(self) -> np.ndarray:
        """(height, width) bool: where any structure is."""
        return self.labels > 0

    @property
    def class_marginals(self) -> np.ndarray:
        """(structures, height, width) float32: each pixel's probability of each class from 1 on."""
        return marginal_probabilities(self._log_odds)

    @property
    def marginals(self) -> np.ndarray:
        """(height, width) float32: each pixel's probability of being in any structure."""
        return self.class_marginals.sum(0)

    @property
    def sizes(self) -> list[RegionProperties]:
        """Of each class in each panel, in millimetres where the panel has a scale."""
        return region_properties(self.labels, self.names, [part.panel for part in self.parts])

    def with_crf(self, on: bool) -> Segmentation:
        """The same SVM's result, with or without context."""
        return replace(self, parts=tuple(replace(part, use_crf=on) for part in self.parts))

    def with_strokes(self, strokes: LabelSource) -> Segmentation:
        """Add corrections. The regions under them are clamped, and the CRF spreads the change.

        Parameters
        ----------
        strokes : A strokes file, or a (height, width) array with -1 on background, a class's
            number on that class, and 0 elsewhere.
        """
        if isinstance(strokes, np.ndarray) and strokes.ndim == 2:
            signed = strokes.astype(np.float32)
            labels = from_signed(np.sign(signed) if len(self.names) == 1 else signed)
        else:
            labels = read_labels(strokes)
        if labels.shape != self.shape:
            raise FetometryError(
                f"The strokes have shape {labels.shape}; draw them at the scan's {self.shape}."
            )
        if labels.max() > len(self.names):
            raise FetometryError(f"The strokes mark a class {labels.max()}, which the model lacks.")
        if self.strokes is not None:
            labels = np.where(labels == UNLABELLED, self.strokes, labels)
        return replace(self, strokes=labels)
