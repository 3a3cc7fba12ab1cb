"""Whether a structure is in a picture at all. Its likeliest place is always found."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fetometry.learning.atlas import Registration
from fetometry.learning.priors import Extent
from fetometry.learning.settings import Settings

# An outline is compared with this many lattice cells round it.
RIM_CELLS = 6
# Of the least that a left-out training image showed, these shares are enough for a new scan.
SIMILARITY_SLACK = 0.7
SUPPORT_SLACK = 0.9


@dataclass(frozen=True)
class PresenceCues:
    """What speaks for one structure, in its likeliest outline.

    `peak` is the SVMs' highest decision there, and `contrast` is their mean less that on its rim.
    `registration` tells how like the training images the anatomy is, and `log_view_probability`
    whether the view is theirs.
    """

    extent: Extent
    peak: float
    contrast: float
    registration: Registration
    log_view_probability: float

    @classmethod
    def of(
        cls,
        extent: Extent,
        decisions: np.ndarray,
        outline: np.ndarray,
        registration: Registration,
        log_view_probability: float,
    ) -> PresenceCues:
        if not outline.any():
            return cls(extent, -np.inf, 0.0, registration, log_view_probability)
        reach = np.ones((2 * RIM_CELLS + 1,) * 2, np.uint8)
        rim = cv2.dilate(outline.view(np.uint8), reach).view(bool) & ~outline
        inside = decisions[outline]
        round_it = decisions[rim].mean() if rim.any() else 0.0
        contrast = float(inside.mean() - round_it)
        return cls(extent, float(inside.max()), contrast, registration, log_view_probability)

    def is_small(self, settings: Settings) -> bool:
        return bool(np.median(self.extent.areas) < settings.small_area)

    def support(self, settings: Settings) -> float:
        anatomy = settings.match_weight * self.registration.match_score
        return self.contrast + anatomy + settings.view_weight * self.log_view_probability

    def suffice(self, settings: Settings) -> bool:
        """One that some training images lack gets no benefit of the doubt."""
        if self.peak < (0 if self.extent.absences else settings.min_peak):
            return False
        # Something in any picture resembles a small structure, so the anatomy round it must be right.
        if self.is_small(settings):
            view = settings.small_view_weight * self.log_view_probability
            return self.registration.similarity + view >= settings.min_similarity
        return self.support(settings) >= settings.min_support


def eased_for(settings: Settings, left_out: list[PresenceCues]) -> Settings:
    """Where the training images are unlike each other, a new scan need be no more like them.

    `left_out` are the cues of structures that are there, by models that never saw their pictures.
    """
    similarities = [SIMILARITY_SLACK * cues.registration.similarity for cues in left_out]
    supports = [
        # Its view may be new to a model that left it out, but the whole model expects it.
        SUPPORT_SLACK * replace(cues, log_view_probability=0).support(settings)
        for cues in left_out
        if not cues.is_small(settings)
    ]
    return replace(
        settings,
        min_similarity=round(min([settings.min_similarity, *similarities]), 3),
        min_support=round(min([settings.min_support, *supports]), 3),
    )
