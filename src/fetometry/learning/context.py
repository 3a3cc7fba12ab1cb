"""The association for learned features: the SVM, and then what the training masks add to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.learning.atlas import Template, register
from fetometry.learning.border import traced
from fetometry.learning.encoding import EncodedImage
from fetometry.learning.presence import PresenceCues
from fetometry.learning.priors import (
    REJECTED,
    Extent,
    only_best_pieces,
    shape_prior,
    sized,
)
from fetometry.learning.settings import Settings
from fetometry.segmentation.svm import Svm, recentred

# The decision value of what a close-up does not show.
UNSEEN = -1.2


@dataclass(frozen=True)
class Prior:
    """One structure's SVMs for close-ups, of itself and of its border, and its extent."""

    close_up: Svm
    border: Svm
    extent: Extent


@dataclass(frozen=True)
class Evidence:
    """`maps` is (structures, rows, columns), and positive on each one's likeliest place.

    A structure that has no prior has no `cues`, and its map stands as it is.
    """

    maps: np.ndarray
    cues: tuple[PresenceCues | None, ...]

    def without_the_absent(self, settings: Settings) -> np.ndarray:
        maps = self.maps.copy()
        for structure, cues in enumerate(self.cues):
            if cues and not cues.suffice(settings):
                maps[structure] = np.minimum(maps[structure], REJECTED)
        return maps


@dataclass(frozen=True)
class Context:
    """Strokes do not show how far a structure reaches, so one that has only those has no prior."""

    templates: tuple[Template, ...]
    priors: tuple[Prior | None, ...]

    def evidence(self, image: EncodedImage, decisions: list[np.ndarray]) -> Evidence:
        """From each structure's SVM's `decisions` on the lattice."""
        settings = image.settings
        registration = register(self.templates, image, decisions) if self.templates else None
        maps = []
        cues: list[PresenceCues | None] = []
        for structure, (prior, whole) in enumerate(zip(self.priors, decisions, strict=True)):
            if prior is None or registration is None:
                maps.append(recentred(whole, settings.max_recentring))
                cues.append(None)
                continue
            place = settings.layout_weight * registration.log_odds[structure]
            guess = sized(whole + place, prior.extent, registration.area_factor, settings) > 0
            move = image.close_up(guess) if guess.any() else np.eye(3)
            near, border = _from_close_by(prior, image, move)
            seen = whole + settings.close_up_share * (near - whole)
            shaped = self._shaped(structure, seen + place, prior, registration.area_factor, image)
            moved = traced(shaped, border, image.cell / move[0, 0], settings)
            maps.append(only_best_pieces(moved, prior.extent.max_pieces))
            cues.append(PresenceCues.of(prior.extent, seen, shaped > 0, registration))
        return Evidence(np.array(maps), tuple(cues))

    def _shaped(
        self,
        structure: int,
        evidence: np.ndarray,
        prior: Prior,
        area_factor: float,
        image: EncodedImage,
    ) -> np.ndarray:
        settings = image.settings
        evidence = sized(evidence, prior.extent, area_factor, settings)
        if prior.extent.max_pieces > 1 or not (evidence > 0).any():
            return evidence
        depths = [each.full_depths[structure] for each in self.templates if each.has(structure)]
        evidence = evidence + settings.shape_weight * shape_prior(evidence > 0, depths, settings)
        return only_best_pieces(evidence, 1)


def decide(svm: Svm, image: EncodedImage, features: np.ndarray) -> np.ndarray:
    """Eq. 4 on each of the encoder's cells, enlarged to the lattice."""
    rows, columns, size = features.shape
    return image.on_lattice(svm.decide(features.reshape(-1, size)).reshape(rows, columns))


def _from_close_by(prior: Prior, image: EncodedImage, move: np.ndarray) -> list[np.ndarray]:
    """The decisions on the structure, and on its border.

    Two training images show two sizes at most, and close-ups give every structure the same.
    """
    features = image.encode(image.view(move))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [
        cv2.warpAffine(decisions, move[:2], image.lattice_size, flags=flags, borderValue=UNSEEN)
        for decisions in (decide(svm, image, features) for svm in (prior.close_up, prior.border))
    ]
