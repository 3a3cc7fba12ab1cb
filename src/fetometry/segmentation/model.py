"""A model from `train`: partition, features, SVM and CRF."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fetometry.geometry import resizing
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.association import Offsets, decide
from fetometry.segmentation.crf import Field
from fetometry.segmentation.features import (
    Description,
    Features,
    Partition,
    describe,
    feature_count,
)
from fetometry.segmentation.marginals import PanelSegmentation, Segmentation
from fetometry.segmentation.settings import Settings
from fetometry.segmentation.strokes import DRAWING
from fetometry.segmentation.svm import Svm

Graph = Literal["loopy", "tree"]
DRAWING_H = np.array([0.5, 0.0])


@dataclass(frozen=True)
class Model:
    """`tau` is that of eq. 2, and `h` that of eq. 3. `offsets` are for learned features only.

    `left_out_dice` scores `left_out_count` training images, each by an SVM that never saw it.
    """

    features: Features
    partition: Partition
    graph: Graph
    settings: Settings
    svm: Svm
    tau: float
    h: np.ndarray
    offsets: Offsets | None = None
    image_count: int = 0
    left_out_dice: float | None = None
    left_out_count: int = 0
    from_strokes: bool = False

    @property
    def outlook(self) -> str:
        """How good the model is likely to be, in words."""
        if self.left_out_dice is None:
            return "It needs a second labelled image to say how good it is."
        where = " on the strokes alone, which flatters it" if self.from_strokes else ""
        return (
            f"Trained on {self.image_count} images. "
            f"Expect a Dice of about {self.left_out_dice:.2f}{where}, "
            f"from {self.left_out_count} of them left out in turn."
        )

    def segment(self, scan: Scan, *, crf: bool = True) -> Segmentation:
        """Outline each panel of a frame. Without `crf`, the SVM decides alone."""
        parts = (self.segment_panel(scan, panel, crf=crf) for panel in scan.panels)
        return Segmentation(scan.pixels.shape, tuple(parts))

    def segment_panel(self, scan: Scan, panel: Panel, *, crf: bool = True) -> PanelSegmentation:
        grey = panel.cut(scan.pixels)
        settings = self.settings
        description = describe(
            grey, settings, aspect=panel.aspect, features=self.features, partition=self.partition
        )
        decisions = decide(
            self.svm, self.offsets, description, grey=grey, aspect=panel.aspect, settings=settings
        )
        rows, columns = description.regions.labels.shape
        return PanelSegmentation(
            panel=panel,
            description=description,
            field=field_of(description, decisions / self.tau, self.graph),
            h=self.h,
            use_crf=crf,
            to_panel=resizing(grey.shape[1] / columns, grey.shape[0] / rows),
            blur=settings.learned_blur if self.features == "learned" else 0.0,
        )


def field_of(description: Description, association: np.ndarray, graph: Graph) -> Field:
    field = Field.between(description.features, description.regions.edges, association)
    return field.spanning_tree() if graph == "tree" else field


def blank_segmentation(scan: Scan) -> Segmentation:
    """Learned features that lean to background everywhere, so strokes alone draw the mask."""
    settings = Settings()
    size = feature_count("learned", settings)
    neutral = Svm(np.zeros((size, size)), np.zeros(size), bias=-1.0)
    result = Model("learned", "grid", "loopy", settings, neutral, 1.0, DRAWING_H).segment(scan)
    return replace(result, parts=tuple(replace(part, reach=DRAWING) for part in result.parts))
