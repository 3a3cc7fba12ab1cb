"""Learning from unlabelled scans, through the model's own surest masks of them (pseudo-labels).

Each round outlines some of the scans, keeps the masks that hold when the scan is mirrored, shrunk
and moved, and fits the model again. The rounds go outward from the scans most like the labelled
ones. The numbers here were chosen on training scans.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from fetometry.errors import UsageError
from fetometry.learning.atlas import quick_matches
from fetometry.learning.context import Context, Evidence, decide
from fetometry.learning.encoding import EncodedImage, coarse_cells, moved_back
from fetometry.learning.fitting import Map, fit_to_samples
from fetometry.learning.model import Model
from fetometry.learning.priors import REJECTED
from fetometry.learning.sampling import Plan, TrainingSamples, learned_samples
from fetometry.learning.training import Fitted
from fetometry.scans.scan import Scan
from fetometry.segmentation.marginals import most_probable_labels
from fetometry.segmentation.scores import dice

MIN_VIEW_PROBABILITY = 0.3
# Each round takes its candidates from this share of the scans, those that match the templates best.
REACHES = 0.4, 0.7, 1.0
CANDIDATES = 24
# Of the candidates, the surest are checked, and the surest of those are kept.
CHECKED_SHARE = 2 / 3
KEPT_SHARE = 1 / 3
# However few the scans are, the less sure half of them stays out.
MAX_KEPT_SHARE = 0.5
# A mask is checked on its scan mirrored, at this zoom, and this many lattice cells higher.
CHECK_ZOOM = 0.85
CHECK_LIFT = 5
MIN_AGREEMENT = 0.5
# Of a mask's agreement, contrast and peak, each standardised over the round's candidates.
CUE_WEIGHTS = 1.0, 0.5, 0.5
# A doubtful view counts against a mask by this many times its log probability.
VIEW_WEIGHT = 2.0
# A labelled image gives eight times as many samples.
PLAN = Plan(quota=100, whole_copies=2, close_up_copies=2)
# Among many templates, some lie as the scan does. So fewer need fitting, and they count for more.
MAX_POSES = 3
ATLAS_WEIGHT = 0.28
# Every picture matches better as the templates grow in number, those of other views too.
SUPPORT_PER_TEMPLATE = 0.033
MAX_STEPS = len(REACHES) * (round(CANDIDATES * (1 + CHECKED_SHARE + KEPT_SHARE)) + 1)


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """One panel, with its `coarse_cells`. `source` is the caller's number for where it came from."""

    image: EncodedImage
    cells: np.ndarray
    log_view_probability: float
    source: int


@dataclass(frozen=True)
class _PseudoLabel:
    """`labels` is on the lattice. `contrast` and `peak` are the means of its structures' `PresenceCues`.

    `agreements` has each structure's Dice with the check, once that is made.
    """

    panel: Unlabelled
    image: EncodedImage
    labels: np.ndarray
    contrast: float
    peak: float
    agreements: tuple[float, ...] = (1.0,)


class SelfTraining:
    """`screen` each scan, and `learn` from the panels that pass. `model` is always the best so far.

    `sources` are those of the panels whose masks it has learnt from.
    """

    def __init__(self, fitted: Fitted) -> None:
        if not can_self_train(fitted.model):
            raise UsageError(
                "Unlabelled scans need a filled mask of each class, not strokes alone."
            )
        self.model = fitted.model
        self.sources: list[int] = []
        self._pictures = list(fitted.pictures)
        self._labelled = {each.digest for each in fitted.pictures}

    def screen(self, scan: Scan, source: int = 0) -> list[Unlabelled]:
        """The scan's panels that may show the labelled images' view, and are none of those."""
        passed = []
        for panel in scan.panels:
            image = EncodedImage(panel.cut(scan.pixels), panel.aspect, self.model.settings)
            if image.digest in self._labelled:
                continue
            log_probability = _context(self.model).log_view_probability(image)
            if log_probability > np.log(MIN_VIEW_PROBABILITY):
                cells = coarse_cells(image.features)
                passed.append(Unlabelled(image.without_features(), cells, log_probability, source))
        return passed

    def learn(self, panels: Iterable[Unlabelled], map_each: Map = map) -> Iterator[None]:
        """Yield after each short step, up to MAX_STEPS times. `map_each` may share out the work."""
        by_digest = {each.image.digest: each for each in panels}
        remaining = [by_digest[digest] for digest in sorted(by_digest)]
        room = int(MAX_KEPT_SHARE * len(remaining))
        for reach in REACHES:
            if not room:
                return
            candidates = _candidates(self.model, remaining, reach)
            outlined = yield from _each(map_each(partial(_outlined, self.model), candidates))
            promising = _surest(outlined)[: ceil(CHECKED_SHARE * len(candidates))]
            checked = yield from _each(map_each(partial(_checked, self.model), promising))
            kept = _surest(checked)[: min(ceil(KEPT_SHARE * len(candidates)), room)]
            if not kept:
                continue
            seeds = range(len(self._pictures), len(self._pictures) + len(kept))
            self._pictures += yield from _each(map_each(partial(_samples, self.model), kept, seeds))
            self._fit(kept, map_each)
            room -= len(kept)
            used = {label.panel for label in kept}
            remaining = [each for each in remaining if each not in used]
            yield

    def _fit(self, new: list[_PseudoLabel], map_each: Map) -> None:
        model = fit_to_samples(self.model, self._pictures, map_each)
        assert model is not None
        self.sources += [label.panel.source for label in new]
        min_support = round(model.settings.min_support + SUPPORT_PER_TEMPLATE * len(new), 3)
        settings = replace(
            model.settings, max_poses=MAX_POSES, atlas_weight=ATLAS_WEIGHT, min_support=min_support
        )
        self.model = replace(model, settings=settings, pseudo_labelled_count=len(self.sources))


def can_self_train(model: Model) -> bool:
    return model.context is not None and None not in model.context.structures


def _each[Result](results: Iterable[Result | None]) -> Generator[None, None, list[Result]]:
    """Yield as each result comes, and return those that are not None."""
    gathered = []
    for result in results:
        if result is not None:
            gathered.append(result)
        yield
    return gathered


def _context(model: Model) -> Context:
    assert model.context is not None
    return model.context


def _candidates(model: Model, panels: list[Unlabelled], reach: float) -> list[Unlabelled]:
    """Evenly spread over the best `reach` of the panels, so that they are not all alike."""
    matches = np.array(
        [quick_matches(_context(model).templates, each.cells).max() for each in panels]
    )
    order = np.argsort(-matches, kind="stable")[: max(round(reach * len(panels)), CANDIDATES)]
    places = np.linspace(0, len(order) - 1, min(CANDIDATES, len(order))).round().astype(int)
    return [panels[index] for index in order[places]]


def _outlined(model: Model, panel: Unlabelled) -> _PseudoLabel | None:
    """None where a structure that every labelled image has seems absent."""
    image = panel.image.without_features()
    image.settings = model.settings
    evidence = _evidence(model, image)
    labels = most_probable_labels(evidence.without_the_absent(model.settings))
    labels *= image.in_picture()
    cues = dict(enumerate(filter(None, evidence.cues), 1))
    found = [number for number in cues if (labels == number).any()]
    if not found or any(
        number not in found and not cues[number].extent.absences for number in cues
    ):
        return None
    contrast, peak = np.mean([(cues[number].contrast, cues[number].peak) for number in found], 0)
    return _PseudoLabel(panel, image, labels, contrast, peak)


def _evidence(model: Model, image: EncodedImage) -> Evidence:
    decisions = [decide(svm, image, image.features) for svm in model.svms]
    return _context(model).evidence(image, decisions)


def _checked(model: Model, label: _PseudoLabel) -> _PseudoLabel | None:
    """With a second opinion, from which a mask that only copies a template's place and size differs."""
    image = label.image
    move = np.diag([-CHECK_ZOOM, CHECK_ZOOM, 1.0])
    move[:2, 2] = image.centre - move[:2, :2] @ image.centre - (0, CHECK_LIFT)
    maps = [moved_back(each, move, REJECTED) for each in _evidence(model, image.moved(move)).maps]
    check = most_probable_labels(np.array(maps)) * image.in_picture()
    found = np.unique(label.labels[label.labels > 0])
    agreements = tuple(dice(label.labels == number, check == number) for number in found)
    return replace(label, agreements=agreements) if min(agreements) >= MIN_AGREEMENT else None


def _surest(labels: list[_PseudoLabel]) -> list[_PseudoLabel]:
    """In order, the surest first."""
    if not labels:
        return []
    cues = np.array([(np.mean(each.agreements), each.contrast, each.peak) for each in labels])
    standardised = (cues - cues.mean(0)) / (cues.std(0) + 1e-6)
    views = np.array([each.panel.log_view_probability for each in labels])
    scores = standardised @ CUE_WEIGHTS + VIEW_WEIGHT * views
    return [labels[index] for index in np.argsort(-scores, kind="stable")]


def _samples(model: Model, label: _PseudoLabel, seed: int) -> TrainingSamples:
    """Only the labelled images say which view to expect and how many pieces, lest the rounds drift."""
    classes = range(len(model.classes) + 1)
    shares = [(label.labels == number).astype(np.float32) for number in classes]
    samples = learned_samples(label.image, shares, PLAN, seed)
    log_ratios = [
        np.log(extent.areas[0]) - np.log(structure.extent.areas).mean()
        for extent, structure in zip(samples.extents, _context(model).structures, strict=True)
        if structure and extent.areas
    ]
    assert samples.template is not None
    template = replace(samples.template, area_factor=float(np.exp(np.mean(log_ratios))))
    extents = [replace(each, pieces=()) for each in samples.extents]
    return replace(samples, extents=extents, template=template, view_probabilities=None)
