"""Which view a picture shows, from as few of the network's predictions as will settle it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.anatomy.views import View
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.network import Prediction

# The network's class for what is no ultrasound at all.
NO_ULTRASOUND = "none"
OUTLINED_VIEWS = View.HEAD, View.ABDOMEN, View.FEMUR, View.SAGITTAL
# One prediction that is sure of these is enough: on validation scans, no other overturned it.
NOTHING_TO_MEASURE = NO_ULTRASOUND, View.OTHER, View.SAGITTAL
# So is one that gives a head this probability of being off its plane.
SURELY_OFF_PLANE = 0.8
MIN_SIDE_PX = 48
MIN_GREY_SPREAD = 1.0
# A page of print is this bright on average, and no training scan comes near it.
PAPER_GREY = 200


@dataclass(frozen=True)
class Recognition:
    """The probability of each of the network's classes, and of a head being off the biometry planes."""

    probabilities: dict[str, float]
    off_plane_probability: float = 0.0

    @property
    def likeliest(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def view(self) -> View | None:
        """None for no ultrasound."""
        return None if self.likeliest == NO_ULTRASOUND else View(self.likeliest)

    @property
    def likeliest_outlined(self) -> View:
        return max(OUTLINED_VIEWS, key=self.probabilities.__getitem__)

    def is_settled(self, sure: float) -> bool:
        """Whether the view, and a head's plane either way, have a probability over `sure`."""
        is_plane_open = self.view == View.HEAD and 1 - sure < self.off_plane_probability < sure
        return self.probabilities[self.likeliest] > sure and not is_plane_open


def recognise(predictions: AugmentedPredictions) -> Recognition:
    classes = predictions.network.classes
    limits = predictions.network.limits
    if _is_blank_or_paper(predictions):
        return Recognition(dict.fromkeys(classes, 0.0) | {NO_ULTRASOUND: 1.0})
    sure = limits.sure_probability
    found = _averaged(classes, [predictions.whole.plain])
    if any(found.probabilities[name] > sure for name in NOTHING_TO_MEASURE):
        return found
    if found.probabilities[View.HEAD] > sure and found.off_plane_probability > SURELY_OFF_PLANE:
        return found
    if found.is_settled(sure):
        is_section = found.view in (View.HEAD, View.ABDOMEN)
        # Measuring needs these predictions anyway.
        more = predictions.telling(found.likeliest) if is_section else predictions.whole.both()
        found = _averaged(classes, more)
        if found.is_settled(sure):
            return found
    found = _averaged(classes, predictions.whole.both())
    closer = predictions.close_up(found.likeliest_outlined)
    return _averaged(classes, predictions.whole.both() + closer.both())


def _is_blank_or_paper(predictions: AugmentedPredictions) -> bool:
    left, top, right, bottom = predictions.content
    if min(right - left, bottom - top) < MIN_SIDE_PX:
        return True
    canvas = predictions.whole.canvas
    left, top, right, bottom = canvas.filled
    mean, spread = cv2.meanStdDev(canvas.pixels[top:bottom, left:right])
    return bool(spread.item() < MIN_GREY_SPREAD or mean.item() > PAPER_GREY)


def _averaged(classes: tuple[str, ...], predictions: list[Prediction]) -> Recognition:
    *logits, off_plane = (
        np.add.reduce([each.logits for each in predictions]) / len(predictions)
    ).tolist()
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    probabilities = {name: each / total for name, each in zip(classes, odds, strict=True)}
    return Recognition(probabilities, (1 + math.tanh(off_plane / 2)) / 2)
