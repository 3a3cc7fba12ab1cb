"""A model from `train`: partition, features, SVM and CRF."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fetometry.geometry import resizing
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.crf import Field
from fetometry.segmentation.encoder import CHANNELS
from fetometry.segmentation.features import Description, Features, Partition, describe
from fetometry.segmentation.result import PanelSegmentation, Segmentation
from fetometry.segmentation.strokes import DRAWING
from fetometry.segmentation.svm import Svm

Graph = Literal["loopy", "tree"]
LEARNED_BLUR = 2.5
RECENTRING_ROUNDS, MAX_RECENTRING = 8, 0.6


@dataclass(frozen=True)
class Model:
    """`offset` is taken from each decision value, to allow for a structure that is small.

    `left_out_dice` scores `left_out_count` training images, each by an SVM that never saw it.
    """

    features: Features
    partition: Partition
    graph: Graph
    svm: Svm
    tau: float
    h: np.ndarray
    offset: float = 0.0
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
            f"Trained on {self.image_count} images. Expect a Dice of about {self.left_out_dice:.2f}{where}, "
            f"from {self.left_out_count} of them left out in turn."
        )

    def segment(self, scan: Scan, *, crf: bool = True) -> Segmentation:
        parts = (self.segment_panel(scan, panel, crf=crf) for panel in scan.panels)
        return Segmentation(scan.pixels.shape, tuple(parts))

    def segment_panel(self, scan: Scan, panel: Panel, *, crf: bool = True) -> PanelSegmentation:
        grey = panel.cut(scan.pixels)
        description = describe(
            grey, aspect=panel.aspect, features=self.features, partition=self.partition
        )
        field = field_of(
            description,
            (decide(self.svm, description, self.features) - self.offset) / self.tau,
            self.graph,
        )
        rows, columns = description.regions.labels.shape
        to_panel = resizing(grey.shape[1] / columns, grey.shape[0] / rows)
        blur = LEARNED_BLUR if self.features == "learned" else 0.0
        return PanelSegmentation(panel, description, field, self.h, crf, to_panel, blur)


def decide(svm: Svm, description: Description, features: Features) -> np.ndarray:
    """The decision value d_i of eq. 4, for each region.

    On learned features, a new scan's structure scores lower than the few that the SVM knows, and
    would shrink. So zero moves to halfway between that scan's two classes.
    """
    decisions, threshold = svm.decide(description.features), 0.0
    for _ in range(RECENTRING_ROUNDS if features == "learned" else 0):
        above = decisions > threshold
        if above.any() and not above.all():
            means = [
                np.average(decisions[side], weights=description.regions.sizes[side])
                for side in (above, ~above)
            ]
            threshold = float(np.clip(sum(means) / 2, -MAX_RECENTRING, MAX_RECENTRING))
    return decisions - threshold


def field_of(description: Description, association: np.ndarray, graph: Graph) -> Field:
    field = Field.between(description.features, description.regions.edges, association)
    return field.spanning_tree() if graph == "tree" else field


def blank_segmentation(scan: Scan) -> Segmentation:
    """Learned features that lean to background everywhere, so strokes alone draw the mask."""
    neutral = Svm(np.zeros((CHANNELS, CHANNELS)), np.zeros(CHANNELS), bias=-1.0)
    result = Model("learned", "grid", "loopy", neutral, tau=1.0, h=np.array([0.5, 0.0])).segment(
        scan
    )
    return replace(result, parts=tuple(replace(part, reach=DRAWING) for part in result.parts))
