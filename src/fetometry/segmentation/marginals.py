"""Each pixel's marginal probabilities, and its label by the maximum posterior marginal (eq. 5).

Both take (structures, height, width) log-odds of the marginals against the background.
"""

import numpy as np


def marginal_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Each structure's probability, in the shape of `log_odds`."""
    odds = np.exp(log_odds)
    return odds / (1 + odds.sum(0))


def most_probable_labels(log_odds: np.ndarray) -> np.ndarray:
    """(height, width) uint8 classes, with 0 for the background."""
    best = log_odds[0]
    labels = (best > 0).view(np.uint8)
    for number, of_class in enumerate(log_odds[1:], 2):
        labels[(of_class > best) & (of_class > 0)] = number
        best = np.maximum(best, of_class)
    return labels
