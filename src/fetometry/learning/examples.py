"""Labelled scans, and the samples that the SVMs learn from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fetometry.labels.values import UNLABELLED, require_same_size
from fetometry.scans.scan import Scan


@dataclass(frozen=True)
class Example:
    """`labels` is the scan's size: 0 on background, 1 and up on the structures, or UNLABELLED."""

    name: str
    scan: Scan
    labels: np.ndarray

    @property
    def is_dense(self) -> bool:
        """A mask, rather than strokes."""
        return bool((self.labels != UNLABELLED).mean() > 0.5)

    def panels(self) -> Iterator[Example]:
        """Each labelled panel, as a scan of its own."""
        require_same_size(self.name, self.labels, "its scan", self.scan.pixels)
        for panel in self.scan.panels:
            labels = panel.cut(self.labels)
            # On a split screen, a panel with nothing marked is unlabelled rather than empty.
            if len(self.scan.panels) == 1 or (labels > 0).any():
                scan = Scan.from_array(panel.cut(self.scan.pixels), aspect=panel.aspect)
                yield Example(self.name, scan, labels)


@dataclass(frozen=True)
class Sample:
    """(regions, n) features, and each region's side: 1 on the structure and -1 off it."""

    features: np.ndarray
    sides: np.ndarray

    @classmethod
    def joined(cls, samples: list[Sample]) -> Sample:
        features = np.concatenate([sample.features for sample in samples])
        return cls(features, np.concatenate([sample.sides for sample in samples]))
