"""Which kind of view a picture shows, by a linear classifier on the encoder's features.

Two outlines cannot show that an early head is more like them than an abdomen is. The classifier
errs on unfamiliar scanners, so it is one cue to a structure's presence, and never decides alone.
"""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from fetometry.learning.encoding import coarse_cells
from fetometry.networks.manifests import WEIGHTS

CLASSIFIER_FILE = "views.json"
# The widths of the Gaussian that weighs the picture's middle, as shares of its half height and width.
MIDDLE_SIGMAS = 0.45, 0.32
# The covariances of this many of the encoder's main components are features too.
PAIRED_CHANNELS = 28
# The classifier counts as wrong at least this often.
MIN_PROBABILITY = 0.01


@dataclass(frozen=True)
class ViewClassifier:
    """`weights` is (views, features), on the features of `pooled`."""

    weights: np.ndarray
    biases: np.ndarray

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Each view's, from a picture's (rows, columns, n) features."""
        logits = self.weights @ pooled(features) + self.biases
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()


@dataclass(frozen=True)
class ExpectedView:
    """A model's own copy of the classifier, and how far each view is `expected`, from 0 to 1.

    An organ that the classifier does not know, and takes for several views, is expected as each.
    """

    classifier: ViewClassifier
    expected: np.ndarray

    @classmethod
    def of(cls, classifier: ViewClassifier, probabilities: list[np.ndarray]) -> ExpectedView:
        """From each training image's. The likeliest view of each is wholly expected."""
        expected = np.max([each / each.max() for each in probabilities], 0)
        return cls(classifier, expected.round(4))

    def log_probability(self, features: np.ndarray) -> float:
        """That a picture with these features shows a view that the training images showed."""
        probability = self.expected @ self.classifier.probabilities(features)
        return float(np.log(max(probability, MIN_PROBABILITY)))


def pooled(features: np.ndarray) -> np.ndarray:
    """Statistics of the encoder's channels over the picture, and their mean in its middle."""
    cells = coarse_cells(features)
    down, across = (
        np.exp(-((np.linspace(-1, 1, side // 2) / sigma) ** 2) / 2)
        for side, sigma in zip(features.shape, MIDDLE_SIGMAS, strict=False)
    )
    weights = np.outer(down, across).ravel()
    middle = weights @ cells / weights.sum()
    covariances = np.cov(cells[:, :PAIRED_CHANNELS].T)[np.triu_indices(PAIRED_CHANNELS)]
    roots = np.sign(covariances) * np.sqrt(np.abs(covariances))
    return np.concatenate([cells.mean(0), cells.std(0), cells.min(0), cells.max(0), middle, roots])


def pooled_size(channels: int) -> int:
    return 5 * channels + PAIRED_CHANNELS * (PAIRED_CHANNELS + 1) // 2


@cache
def bundled_view_classifier(encoder_id: str) -> ViewClassifier:
    stored = json.loads((WEIGHTS / encoder_id / CLASSIFIER_FILE).read_bytes())
    return ViewClassifier(np.array(stored["weights"]), np.array(stored["biases"]))
