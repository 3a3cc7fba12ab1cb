"""The association potential: an SVM's decision value (eq. 4) through a logistic (eq. 2)."""

from dataclasses import dataclass

import numpy as np

# Under the lower bound, the logistic is so steep that context can overrule nothing.
TAU_RANGE = (0.5, 3.0)
RECENTRING_ROUNDS = 8


@dataclass(frozen=True)
class Svm:
    """d(x) = x'Qx + w'x + b: the kernel (1 + x.z / n)^2, expanded so no support vector is kept."""

    quadratic: np.ndarray
    linear: np.ndarray
    bias: float

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, *, cost: float) -> Svm:
        """`features` is (samples, n), `labels` is -1 or +1, and both classes weigh the same."""
        from sklearn.svm import SVC  # Importing it takes a second.

        gamma = 1 / features.shape[1]
        machine = SVC(
            C=cost, kernel="poly", degree=2, gamma=gamma, coef0=1, class_weight="balanced"
        )
        machine.fit(features, labels)
        vectors, weights = machine.support_vectors_, machine.dual_coef_[0]
        return cls(
            quadratic=gamma**2 * (vectors.T * weights) @ vectors,
            linear=2 * gamma * weights @ vectors,
            bias=float(weights.sum() + machine.intercept_[0]),
        )

    def decide(self, features: np.ndarray) -> np.ndarray:
        projected = features @ self.quadratic.astype(features.dtype) + self.linear.astype(
            features.dtype
        )
        return np.asarray(np.einsum("ij,ij->i", projected, features) + self.bias, np.float64)


def recentred(decisions: np.ndarray, limit: float, sizes: np.ndarray | None = None) -> np.ndarray:
    """Move zero, by at most `limit`, to halfway between this scan's two classes.

    A new scan's structure scores lower than the few that the SVM knows, and would shrink. `sizes`
    weigh the decisions.
    """
    values = decisions.ravel()
    weights = np.ones_like(values) if sizes is None else sizes
    weighted = values * weights
    threshold = 0.0
    for _ in range(RECENTRING_ROUNDS):
        above = values > threshold
        if above.any() and not above.all():
            means = (float(weighted @ side / (weights @ side)) for side in (above, ~above))
            threshold = min(max(sum(means) / 2, -limit), limit)
    return decisions - threshold


def fit_tau(decisions: np.ndarray, labels: np.ndarray) -> float:
    """The tau of eq. 2 that makes the labels most likely, with both classes weighing the same."""
    from scipy.optimize import minimize_scalar

    def cost(log_tau: float) -> float:
        losses = np.logaddexp(0, -labels * decisions / np.exp(log_tau))
        return sum(float(losses[labels == side].mean()) for side in (-1, 1) if side in labels)

    return float(np.exp(minimize_scalar(cost, bounds=np.log(TAU_RANGE), method="bounded").x))
