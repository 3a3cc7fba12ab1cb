"""Learning the CRF's weights h by conditional maximum likelihood."""

from dataclasses import replace

import numpy as np

from fetometry.segmentation.crf import MAX_COUPLING, Field

CLAMP = 200.0
# A weak Gaussian prior keeps h finite where two images can be separated perfectly.
PRIOR_WEIGHT = 1.0


def clamped(field: Field, labels: np.ndarray) -> Field:
    """Hold each node whose label is -1 or +1, and leave those with 0 free."""
    return replace(field, association=np.where(labels == 0, field.association, CLAMP * labels))


def log_likelihood(field: Field, labels: np.ndarray, h: np.ndarray) -> tuple[float, np.ndarray]:
    """log P(labels | X; h) and its gradient in h. Nodes labelled 0 are summed out.

    Exact on a tree; on a loopy graph, Z is Bethe's approximation.
    """
    held = clamped(field, labels)
    log_z_held, slope_held = _log_partition(held, h)
    log_z, slope = _log_partition(field, h)
    restored = float(labels @ (field.association - held.association)) / 2
    return log_z_held + restored - log_z, slope_held - slope


def _log_partition(field: Field, h: np.ndarray) -> tuple[float, np.ndarray]:
    belief, (first, second) = field.propagate(h)
    coupling = field.couplings(h)
    same, different = coupling + _log_2cosh(first + second), -coupling + _log_2cosh(first - second)
    degrees = np.bincount(field.edges.ravel(), minlength=len(belief))
    log_z = np.logaddexp(same, different).sum() - (degrees - 1) @ _log_2cosh(belief)
    agreement = np.tanh((same - different) / 2) * (np.abs(coupling) < MAX_COUPLING)
    return float(log_z), np.array([agreement.sum(), agreement @ field.distances])


def _log_2cosh(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(values) + np.log1p(np.exp(-2 * np.abs(values))))


def learn_h(examples: list[tuple[Field, np.ndarray]]) -> np.ndarray:
    """The h of greatest likelihood, among those that never reward unlike neighbours for agreeing."""
    from scipy.optimize import minimize

    distances = np.concatenate([field.distances for field, _ in examples])
    if not len(distances):
        return np.zeros(2)
    unit = np.array([1, 1 / max(float(distances.mean()), 1e-6)])

    def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values, slopes = zip(
            *(log_likelihood(*example, scaled * unit) for example in examples), strict=True
        )
        value = PRIOR_WEIGHT * scaled @ scaled / 2 - sum(values)
        return value / len(distances), (PRIOR_WEIGHT * scaled - sum(slopes) * unit) / len(distances)

    options = {"maxfun": 30, "maxls": 8, "ftol": 1e-6}
    best = minimize(
        cost, [0.3, 0.0], jac=True, method="L-BFGS-B", bounds=[(0, 4), (-2, 0)], options=options
    )
    return np.asarray(best.x * unit)
