"""Learning the CRF's weights h by conditional maximum likelihood."""

from dataclasses import replace

import numpy as np

from fetometry.labels.values import UNLABELLED
from fetometry.segmentation.crf import MAX_COUPLING, Field, class_pairs

CLAMP = 200.0
# A weak Gaussian prior keeps h finite where two images can be separated perfectly.
PRIOR_WEIGHT = 1.0


def clamped(field: Field, labels: np.ndarray) -> Field:
    """Hold each node at its class, and leave the unlabelled ones free."""
    is_ruled_out = labels[:, None] != np.arange(field.class_count)
    is_ruled_out[labels == UNLABELLED] = False
    return replace(field, association=field.association - CLAMP * is_ruled_out)


def log_likelihood(field: Field, labels: np.ndarray, h: np.ndarray) -> tuple[float, np.ndarray]:
    """log P(labels | X; h) and its gradient in h. Unlabelled nodes are summed out.

    Exact on a tree; on a loopy graph, Z is Bethe's approximation.
    """
    log_z_held, slope_held = _log_partition(clamped(field, labels), h)
    log_z, slope = _log_partition(field, h)
    return log_z_held - log_z, slope_held - slope


def _log_partition(field: Field, h: np.ndarray) -> tuple[float, np.ndarray]:
    belief, cavities = map(_with_background, field.propagate(h))
    joint = field.interaction(h) + cavities[:, None, 0] + cavities[None, :, 1]
    edge_totals = _log_sum(joint.reshape(field.class_count**2, -1))
    degrees = np.bincount(field.edges.ravel(), minlength=belief.shape[1])
    log_z = edge_totals.sum() - (degrees - 1) @ _log_sum(belief) + field.association[:, 0].sum()
    probabilities = np.exp(joint - edge_totals)
    first, second = class_pairs(field.class_count).T
    is_free = np.abs(field.couplings(h)) < MAX_COUPLING
    slopes = -2 * (probabilities[first, second] + probabilities[second, first]) * is_free
    return float(log_z), np.column_stack([slopes.sum(1), slopes @ field.distances])


def _with_background(log_odds: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros((1, *log_odds.shape[1:])), log_odds])


def _log_sum(values: np.ndarray) -> np.ndarray:
    largest = values.max(0)
    return largest + np.log(np.exp(values - largest).sum(0))


def learn_h(examples: list[tuple[Field, np.ndarray]]) -> np.ndarray:
    """The h of greatest likelihood, among those that never reward unlike neighbours for agreeing."""
    from scipy.optimize import minimize

    pair_count = len(class_pairs(examples[0][0].class_count))
    distances = np.concatenate([field.distances for field, _ in examples])
    if not len(distances):
        return np.zeros((pair_count, 2))
    unit = np.array([1, 1 / max(float(distances.mean()), 1e-6)])

    def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        h = scaled.reshape(-1, 2) * unit
        values, slopes = zip(*(log_likelihood(*example, h) for example in examples), strict=True)
        value = PRIOR_WEIGHT * scaled @ scaled / 2 - sum(values)
        slope = PRIOR_WEIGHT * scaled - (sum(slopes) * unit).ravel()
        return value / len(distances), slope / len(distances)

    best = minimize(
        cost,
        [0.3, 0.0] * pair_count,
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, 4), (-2, 0)] * pair_count,
        options={"maxfun": 30, "maxls": 8, "ftol": 1e-6},
    )
    return best.x.reshape(-1, 2) * unit
