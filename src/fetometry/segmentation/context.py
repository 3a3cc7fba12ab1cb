"""The association for learned features: the SVM, and then what the training masks add to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.segmentation.atlas import Template, lay_out
from fetometry.segmentation.priors import (
    REJECTED,
    Extent,
    only_best_pieces,
    shape_prior,
    sized,
)
from fetometry.segmentation.settings import Settings
from fetometry.segmentation.sight import Sight
from fetometry.segmentation.svm import Svm, recentred

# The decision value of what a close-up does not show.
UNSEEN = -1.2


@dataclass(frozen=True)
class Prior:
    """One structure's SVM for close-ups, and its extent."""

    close_up: Svm
    extent: Extent


@dataclass(frozen=True)
class Context:
    """Strokes do not show how far a structure reaches, so one that has only those has no prior."""

    templates: tuple[Template, ...]
    priors: tuple[Prior | None, ...]

    def evidence(self, sight: Sight, decisions: list[np.ndarray], *, insist: bool) -> np.ndarray:
        """(structures, rows, columns), positive on each, from the SVM's `decisions` on the lattice.

        Unless told to `insist`, a structure that nothing resembles is left out.
        """
        settings = sight.settings
        if not self.templates:
            return np.array([recentred(each, settings.max_recentring) for each in decisions])
        layout = lay_out(self.templates, sight, decisions)
        maps = []
        for structure, (prior, whole) in enumerate(zip(self.priors, decisions, strict=True)):
            if prior is None:
                maps.append(recentred(whole, settings.max_recentring))
                continue
            place = settings.layout_weight * layout.log_odds[structure]
            guess = sized(whole + place, prior.extent, layout.area_factor, settings) > 0
            near = _from_close_by(prior.close_up, sight, guess)
            seen = whole + settings.close_up_share * (near - whole)
            evidence = self._shaped(structure, seen + place, prior, layout.area_factor, sight)
            peak = float(seen[evidence > 0].max(initial=UNSEEN))
            if not (insist or _is_present(peak, layout.likeness, prior.extent, settings)):
                evidence = np.minimum(evidence, REJECTED)
            maps.append(evidence)
        return np.array(maps)

    def _shaped(
        self, structure: int, evidence: np.ndarray, prior: Prior, area_factor: float, sight: Sight
    ) -> np.ndarray:
        settings = sight.settings
        evidence = sized(evidence, prior.extent, area_factor, settings)
        if prior.extent.max_pieces > 1 or not (evidence > 0).any():
            return evidence
        depths = [each.full_depths[structure] for each in self.templates if each.has(structure)]
        evidence = evidence + settings.shape_weight * shape_prior(evidence > 0, depths, settings)
        return only_best_pieces(evidence, 1)


def _is_present(peak: float, likeness: float, extent: Extent, settings: Settings) -> bool:
    """One that some training images lack gets no benefit of the doubt."""
    if peak < (0 if extent.absences else settings.min_peak):
        return False
    # Something in any picture resembles a small structure, so the anatomy round it must be right.
    if np.median(extent.areas) < settings.small_area:
        return likeness >= settings.min_likeness
    return (
        peak + settings.likeness_weight * (likeness - settings.min_likeness) >= settings.min_support
    )


def decide(svm: Svm, sight: Sight, features: np.ndarray) -> np.ndarray:
    """Eq. 4 on each of the encoder's cells, enlarged to the lattice."""
    rows, columns, size = features.shape
    return sight.on_lattice(svm.decide(features.reshape(-1, size)).reshape(rows, columns))


def _from_close_by(svm: Svm, sight: Sight, guess: np.ndarray) -> np.ndarray:
    """Two training images show two sizes at most, and close-ups give every structure the same."""
    move = sight.close_up(guess) if guess.any() else np.eye(3)
    decisions = decide(svm, sight, sight.encode(sight.view(move)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(decisions, move[:2], sight.lattice_size, flags=flags, borderValue=UNSEEN)
