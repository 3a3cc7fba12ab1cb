"""The conditional random field (eq. 1, 3 and 5), with labels y of -1 and +1.

    P(y | X) = exp(sum_i y_i a_i / 2 + sum_(ij) y_i y_j J_ij) / Z

`a_i` is the association's log-odds, d_i / tau, and `J_ij = h . [1, |x_i - x_j|_1]`. Each edge
counts once; the paper's double sum only halves h.
"""

from dataclasses import dataclass, replace

import numpy as np

MAX_COUPLING = 8.0
LOOPY_SWEEPS = 60
LOOPY_DAMPING = 0.25


@dataclass(frozen=True)
class Field:
    """`association` is (nodes,), `edges` is (m, 2), and `distances` is each edge's |x_i - x_j|_1."""

    association: np.ndarray
    edges: np.ndarray
    distances: np.ndarray
    is_tree: bool = False

    @classmethod
    def between(cls, features: np.ndarray, edges: np.ndarray, association: np.ndarray) -> "Field":
        return cls(association, edges, np.abs(features[edges[:, 0]] - features[edges[:, 1]]).sum(1))

    def spanning_tree(self) -> "Field":
        """Keep the edges between the most similar neighbours. Marginals on a tree are exact."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import minimum_spanning_tree

        # Ranks give the same tree as distances, are never zero, and name the edge.
        order = np.argsort(self.distances, kind="stable")
        ranks = np.arange(1.0, len(order) + 1), self.edges[order].T.astype(np.int32)
        tree = minimum_spanning_tree(coo_array(ranks, shape=(len(self.association),) * 2))
        kept = order[tree.data.astype(int) - 1]
        return replace(self, edges=self.edges[kept], distances=self.distances[kept], is_tree=True)

    def couplings(self, h: np.ndarray) -> np.ndarray:
        return np.asarray(np.clip(h[0] + h[1] * self.distances, -MAX_COUPLING, MAX_COUPLING))

    def log_odds(self, h: np.ndarray) -> np.ndarray:
        """log P(y_i = +1 | X) - log P(y_i = -1 | X). Its sign is the decision of eq. 5."""
        return 2 * self.propagate(h)[0]

    def propagate(
        self, h: np.ndarray, *, sweeps: int = LOOPY_SWEEPS
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sum-product belief propagation, in half log-odds.

        Returns each node's belief, and (2, m) beliefs of each edge's ends without that edge.
        """
        # A tree's messages are final once they have crossed it, which takes under n sweeps.
        damping, tolerance, precision = (
            (0.0, 1e-13, np.float64) if self.is_tree else (LOOPY_DAMPING, 1e-4, np.float32)
        )
        nodes = len(self.association)
        senders = np.ascontiguousarray(self.edges.T)
        receivers = senders[::-1].ravel()
        strength = (
            np.tanh(self.couplings(h))
            .astype(precision)
            .clip(-1 + np.finfo(precision).eps, 1 - np.finfo(precision).eps)
        )
        own = self.association / 2
        belief, messages = own, np.zeros(senders.shape, precision)
        for _ in range(nodes if self.is_tree else sweeps):
            cavity = belief.astype(precision).take(senders) - messages[::-1]
            change = np.arctanh(strength * np.tanh(cavity)) - messages
            messages += (1 - damping) * change
            belief = own + np.bincount(receivers, messages.ravel(), nodes)
            if np.abs(change).max(initial=0) < tolerance:
                break
        return belief, belief.take(senders) - messages[::-1]
