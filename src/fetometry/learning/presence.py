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
LIKENESS_SLACK = 0.7
SUPPORT_SLACK = 0.9


@dataclass(frozen=True)
class PresenceCues:
    """What speaks for one structure, in its likeliest outline.

    `peak` is the SVMs' highest decision there, and `contrast` is their mean less that on its rim.
    `registration` tells how like the training images the anatomy is.
    """

    extent: Extent
    peak: float
    contrast: float
    registration: Registration

    @classmethod
    def of(
        cls, extent: Extent, decisions: np.ndarray, outline: np.ndarray, registration: Registration
    ) -> PresenceCues:
        if not outline.any():
            return cls(extent, -np.inf, 0.0, registration)
        reach = np.ones((2 * RIM_CELLS + 1,) * 2, np.uint8)
        rim = cv2.dilate(outline.view(np.uint8), reach).view(bool) & ~outline
        inside = decisions[outline]
        round_it = decisions[rim].mean() if rim.any() else 0.0
        return cls(extent, float(inside.max()), float(inside.mean() - round_it), registration)

    def is_small(self, settings: Settings) -> bool:
        return bool(np.median(self.extent.areas) < settings.small_area)

    def support(self, settings: Settings) -> float:
        return self.contrast + settings.familiarity_weight * self.registration.familiarity

    def suffice(self, settings: Settings) -> bool:
        """One that some training images lack gets no benefit of the doubt."""
        if self.peak < (0 if self.extent.absences else settings.min_peak):
            return False
        # Something in any picture resembles a small structure, so the anatomy round it must be right.
        if self.is_small(settings):
            return self.registration.likeness >= settings.min_likeness
        return self.support(settings) >= settings.min_support


def eased_for(settings: Settings, left_out: list[PresenceCues]) -> Settings:
    """Where the training images are unlike each other, a new scan need be no more like them.

    `left_out` are the cues of structures that are there, by models that never saw their pictures.
    """
    likenesses = [LIKENESS_SLACK * cues.registration.likeness for cues in left_out]
    supports = [
        SUPPORT_SLACK * cues.support(settings) for cues in left_out if not cues.is_small(settings)
    ]
    return replace(
        settings,
        min_likeness=round(min([settings.min_likeness, *likenesses]), 3),
        min_support=round(min([settings.min_support, *supports]), 3),
    )
