"""The association for learned features: the SVM, and then what the training masks add to it."""

from dataclasses import dataclass

import numpy as np

from fetometry.learning.atlas import Template, register
from fetometry.learning.border import traced
from fetometry.learning.encoding import EncodedImage, moved_back
from fetometry.learning.presence import PresenceCues
from fetometry.learning.priors import (
    REJECTED,
    Extent,
    only_best_pieces,
    shape_prior,
    sized,
)
from fetometry.learning.settings import Settings
from fetometry.learning.views import ExpectedView
from fetometry.segmentation.svm import Svm, recentred

# The decision value of what a close-up does not show.
UNSEEN = -1.2


@dataclass(frozen=True)
class StructureModel:
    """One structure's SVMs for close-ups, of itself and of its border, and its extent."""

    close_up: Svm
    border: Svm
    extent: Extent


@dataclass(frozen=True)
class Evidence:
    """`maps` is (structures, rows, columns), and positive on each one's likeliest place.

    A structure that was learnt from strokes has no `cues`, and its map stands as it is.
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
    """Strokes do not show how far a structure reaches, so one that has only those is None."""

    templates: tuple[Template, ...]
    structures: tuple[StructureModel | None, ...]
    view: ExpectedView | None = None

    def evidence(self, image: EncodedImage, decisions: list[np.ndarray]) -> Evidence:
        """From each structure's SVM's `decisions` on the lattice."""
        settings = image.settings
        registration = register(self.templates, image, decisions) if self.templates else None
        log_view_probability = self.log_view_probability(image)
        maps = []
        cues: list[PresenceCues | None] = []
        for number, (structure, whole) in enumerate(zip(self.structures, decisions, strict=True)):
            if structure is None or registration is None:
                maps.append(recentred(whole, settings.max_recentring))
                cues.append(None)
                continue
            extent = structure.extent
            area_factor = registration.area_factor
            place = settings.atlas_weight * registration.log_odds[number]
            guess = sized(whole + place, extent, area_factor, settings) > 0
            move = image.close_up(guess) if guess.any() else np.eye(3)
            near, border = _from_close_by(structure, image, move)
            seen = whole + settings.close_up_share * (near - whole)
            found = sized(seen + place, extent, area_factor, settings)
            if settings.shape_weight and extent.max_pieces == 1:
                found = _shaped(found, number, registration.templates, settings)
            moved = traced(found, border, image.cell / move[0, 0], settings)
            maps.append(only_best_pieces(moved, extent.max_pieces))
            cues.append(
                PresenceCues.of(extent, seen, found > 0, registration, log_view_probability)
            )
        return Evidence(np.array(maps), tuple(cues))

    def log_view_probability(self, image: EncodedImage) -> float:
        """That the picture shows the training images' view. Models of version 2 do not check."""
        return self.view.log_probability(image.features) if self.view else 0.0


def _shaped(
    evidence: np.ndarray, structure: int, templates: tuple[Template, ...], settings: Settings
) -> np.ndarray:
    if not (evidence > 0).any():
        return evidence
    depths = [each.full_depths[structure] for each in templates if each.has(structure)]
    evidence = evidence + settings.shape_weight * shape_prior(evidence > 0, depths, settings)
    return only_best_pieces(evidence, 1)


def decide(svm: Svm, image: EncodedImage, features: np.ndarray) -> np.ndarray:
    """Eq. 4 on each of the encoder's cells, enlarged to the lattice."""
    rows, columns, size = features.shape
    return image.on_lattice(svm.decide(features.reshape(-1, size)).reshape(rows, columns))


def _from_close_by(
    structure: StructureModel, image: EncodedImage, move: np.ndarray
) -> list[np.ndarray]:
    """The decisions on the structure, and on its border.

    Two training images show two sizes at most, and close-ups give every structure the same.
    """
    features = image.moved(move).features
    svms = structure.close_up, structure.border
    return [moved_back(decide(svm, image, features), move, UNSEEN) for svm in svms]
