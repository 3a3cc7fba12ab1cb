"""A segmentation, which keeps its regions and features so that strokes can correct it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from fetometry.errors import FetometryError
from fetometry.geometry import resizing
from fetometry.networks.maps import probability
from fetometry.scans.masks import LabelSource, read_labels
from fetometry.scans.scan import Panel
from fetometry.segmentation.crf import Field
from fetometry.segmentation.features import Description
from fetometry.segmentation.likelihood import clamped
from fetometry.segmentation.strokes import CORRECTING, Reach, region_labels, region_means, spread

CERTAIN = 16.0
FINISHED_MASK_LOG_ODDS = 5.0


@dataclass(frozen=True)
class PanelSegmentation:
    """`to_panel` maps the regions' lattice to the panel's pixels; `blur` is in lattice pixels."""

    panel: Panel
    description: Description
    field: Field
    h: np.ndarray
    use_crf: bool
    to_panel: np.ndarray
    blur: float = 0.0
    reach: Reach = CORRECTING

    @cached_property
    def lattice(self) -> np.ndarray:
        """The marginals' log-odds on the regions' lattice."""
        log_odds = self.field.log_odds(self.h) if self.use_crf else self.field.association
        by_region = log_odds.clip(-CERTAIN, CERTAIN).astype(np.float32)
        values = by_region[self.description.regions.labels]
        if not self.blur:
            return values
        # Blurring probabilities rounds off the regions' corners; blurring log-odds would erode.
        centred = cv2.GaussianBlur(np.tanh(values / 2), (0, 0), self.blur)
        return 2 * np.arctanh(centred.clip(-0.9999, 0.9999))

    def log_odds(self) -> np.ndarray:
        """The same at the panel's own size."""
        left, top, right, bottom = self.panel.box
        # A rim of one cell lets the outermost cells reach the picture's edge.
        rimmed = cv2.copyMakeBorder(self.lattice, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        matrix = (self.to_panel @ resizing(1, 1, -1, -1))[:2]
        return cv2.warpAffine(rimmed, matrix, (right - left, bottom - top), borderValue=-CERTAIN)

    def with_strokes(self, strokes: np.ndarray) -> "PanelSegmentation":
        regions = self.description.regions
        fine = np.array(regions.labels.shape[::-1]) * 4
        to_fine = resizing(4, 4) @ np.linalg.inv(self.to_panel)
        # Thickening first keeps a one-pixel stroke from slipping between the samples.
        thick = cv2.blur(self.panel.cut(strokes).astype(np.float32), (3, 3))
        labels = region_labels(regions, cv2.warpAffine(thick, to_fine[:2], fine.tolist()))
        if not labels.any():
            return self
        association = spread(
            self.field.association, labels, regions, self.description.features, self.reach
        )
        field = clamped(replace(self.field, association=association), labels)
        return replace(self, field=field, use_crf=True)


@dataclass(frozen=True)
class Segmentation:
    """One frame's result. `view` is the bundled network's, and None for a model from `train`."""

    shape: tuple[int, ...]
    parts: tuple[PanelSegmentation, ...]
    view: str | None = None
    strokes: np.ndarray | None = None

    @cached_property
    def _log_odds(self) -> np.ndarray:
        log_odds = np.full(self.shape, -CERTAIN, np.float32)
        for part in self.parts:
            left, top, right, bottom = part.panel.box
            region = log_odds[top:bottom, left:right]
            corrected = part if self.strokes is None else part.with_strokes(self.strokes)
            np.maximum(region, corrected.log_odds(), out=region)
        if self.strokes is None:
            return log_odds
        return np.where(self.strokes, np.float32(CERTAIN) * self.strokes, log_odds)

    @property
    def mask(self) -> np.ndarray:
        """(height, width) bool: the maximum posterior marginal of eq. 5."""
        return self._log_odds > 0

    @property
    def marginals(self) -> np.ndarray:
        """(height, width) float32: each pixel's probability of being foreground."""
        return probability(self._log_odds)

    def with_crf(self, on: bool) -> "Segmentation":
        """The same association, with or without context."""
        return replace(self, parts=tuple(replace(part, use_crf=on) for part in self.parts))

    def starting_from(self, mask: np.ndarray) -> "Segmentation":
        """The same regions and features, with a finished mask as the association."""

        def start(part: PanelSegmentation) -> PanelSegmentation:
            signs = 2.0 * part.panel.cut(mask) - 1
            association = FINISHED_MASK_LOG_ODDS * region_means(part.description.regions, signs)
            field = replace(part.field, association=association)
            return replace(part, field=field, use_crf=False, reach=CORRECTING)

        return replace(self, parts=tuple(map(start, self.parts)), strokes=None)

    def with_strokes(self, strokes: LabelSource) -> "Segmentation":
        """Add corrections: 1 on foreground, -1 on background and 0 elsewhere, or a strokes file.

        The regions under them are clamped, and the CRF spreads the change over the kept features.
        """
        if isinstance(strokes, np.ndarray) and strokes.ndim == 2:
            labels = np.sign(strokes.astype(np.float32)).astype(np.int8)
        else:
            labels = read_labels(strokes)
        if labels.shape != self.shape:
            raise FetometryError(
                f"The strokes have shape {labels.shape}; draw them at the scan's {self.shape}."
            )
        if self.strokes is not None:
            labels = np.where(labels, labels, self.strokes)
        return replace(self, strokes=labels)
