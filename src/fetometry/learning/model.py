"""A model from `train`: partition, features, an SVM for each structure, and the CRF."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fetometry.geometry import resizing
from fetometry.labels.values import LabelClass
from fetometry.learning import version_1
from fetometry.learning.context import Context, Evidence, decide
from fetometry.learning.encoding import EncodedImage
from fetometry.learning.expected_dice import describe_expected_dice
from fetometry.learning.result import CERTAIN, PanelSegmentation, Segmentation
from fetometry.learning.settings import Settings
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.crf import Field, against_background
from fetometry.segmentation.features import Features, Partition, RegionFeatures, describe
from fetometry.segmentation.svm import Svm

type Graph = Literal["loopy", "tree"]


@dataclass(frozen=True)
class DecisionValues:
    """All that a model makes of a panel before it uses tau and h, of which training tries several.

    Each structure's `decisions` are by region or, where there is `evidence`, on the lattice.
    `to_panel` and `blur` are those of `PanelSegmentation`.
    """

    panel: Panel
    described: RegionFeatures
    decisions: np.ndarray
    to_panel: np.ndarray
    blur: float
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Model:
    """`classes` and `svms` are those of the structures, each against all else.

    `tau` is that of eq. 2, and `h` that of eq. 3, with a row for each pair of classes. Learned
    features have a `context` or, in a model of version 1, `offsets`. `left_out_scores` has each
    structure's Dice on some training images, each by a model that never saw it. Of the
    `unlabelled_count` scans that training read, it learnt from its own masks of `pseudo_labelled_count`.
    """

    features: Features
    partition: Partition
    graph: Graph
    settings: Settings
    classes: tuple[LabelClass, ...]
    svms: tuple[Svm, ...]
    tau: float
    h: np.ndarray
    context: Context | None = None
    offsets: version_1.Offsets | None = None
    image_count: int = 0
    left_out_scores: tuple[tuple[float, ...], ...] = ()
    from_strokes: bool = False
    unlabelled_count: int = 0
    pseudo_labelled_count: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.classes)

    @property
    def outlook(self) -> str:
        """How good the model is likely to be, in words."""
        scores = dict(zip(self.names, self.left_out_scores, strict=False))
        expected = describe_expected_dice(self.image_count, scores, from_strokes=self.from_strokes)
        return f"{self._training_in_words()} {expected}"

    def _training_in_words(self) -> str:
        trained = f"Trained on {self.image_count} image{'' if self.image_count == 1 else 's'}"
        if not self.unlabelled_count:
            return f"{trained}."
        used = f"{self.pseudo_labelled_count or 'none'} of {self.unlabelled_count} unlabelled"
        return f"{trained}, and on its own masks of {used}."

    def segment(self, scan: Scan, *, crf: bool = True, insist: bool = False) -> Segmentation:
        """Outline each panel of a frame.

        Parameters
        ----------
        scan : The frame.
        crf : Whether to add context. Without it, the SVM decides alone.
        insist : Whether to give the likeliest outline even of a structure that seems absent.
        """
        parts = (self.segment_panel(scan, panel, crf=crf, insist=insist) for panel in scan.panels)
        return Segmentation(scan.pixels.shape, tuple(parts), self.names)

    def segment_panel(
        self, scan: Scan, panel: Panel, *, crf: bool = True, insist: bool = False
    ) -> PanelSegmentation:
        return replace(self.infer(self.decision_values(scan, panel), insist=insist), use_crf=crf)

    def decision_values(self, scan: Scan, panel: Panel) -> DecisionValues:
        grey = panel.cut(scan.pixels)
        if self.context:
            return self._in_context(self.context, grey, panel)
        return self._by_region(grey, panel)

    def infer(self, values: DecisionValues, *, insist: bool = False) -> PanelSegmentation:
        """Eq. 2, and the CRF's field."""
        described = values.described
        evidence = values.evidence
        log_odds = values.decisions / self.tau
        detail = None
        svm_alone = None
        if evidence:
            svm_alone = log_odds.clip(-CERTAIN, CERTAIN)
            maps = evidence.maps if insist else evidence.without_the_absent(self.settings)
            detail = np.array([self._log_odds(each) for each in maps])
            log_odds = np.array([described.regions.mean(each) for each in detail])
        return PanelSegmentation(
            panel=values.panel,
            described=described,
            field=self._field(described, log_odds),
            h=self.h,
            use_crf=True,
            to_panel=values.to_panel,
            blur=values.blur,
            detail=detail,
            svm_alone=svm_alone,
        )

    def _by_region(self, grey: np.ndarray, panel: Panel) -> DecisionValues:
        """The paper's way."""
        if self.offsets:
            described, found = version_1.decide(
                self.svms[0],
                self.offsets,
                grey,
                self.settings,
                aspect=panel.aspect,
                partition=self.partition,
            )
            decisions = found[None]
        else:
            described = describe(grey, self.settings, aspect=panel.aspect, partition=self.partition)
            decisions = np.array([svm.decide(described.features) for svm in self.svms])
        rows, columns = described.regions.labels.shape
        return DecisionValues(
            panel=panel,
            described=described,
            decisions=decisions,
            to_panel=resizing(grey.shape[1] / columns, grey.shape[0] / rows),
            blur=version_1.BLUR if self.offsets else 0.0,
        )

    def _in_context(self, context: Context, grey: np.ndarray, panel: Panel) -> DecisionValues:
        image = EncodedImage(grey, panel.aspect, self.settings)
        decisions = [decide(svm, image, image.features) for svm in self.svms]
        return DecisionValues(
            panel=panel,
            described=image.region_features(self.partition),
            decisions=np.array(decisions),
            to_panel=image.to_picture,
            blur=self.settings.cell / 2,
            evidence=context.evidence(image, decisions),
        )

    def _log_odds(self, evidence: np.ndarray) -> np.ndarray:
        """Eq. 2, made steeper for a faint structure, which the CRF would otherwise wear away."""
        inside = evidence[evidence > 0]
        needed = self.settings.min_inside_log_odds / float(inside.mean()) if inside.size else 0
        return (evidence * max(1 / self.tau, needed)).clip(-CERTAIN, CERTAIN)

    def _field(self, described: RegionFeatures, log_odds: np.ndarray) -> Field:
        association = against_background(log_odds)
        field = Field.between(described.features, described.regions.edges, association)
        return field.spanning_tree() if self.graph == "tree" else field
