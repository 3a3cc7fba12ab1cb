"""The conditional random field (eq. 1, 3 and 5), over K classes of which 0 is the background.

    P(y | X) = exp(sum_i A_i(y_i) - sum_(ij) 2 J_ij(y_i, y_j)) / Z

Neighbours of classes a and b pay J = h_ab . [1, |x_i - x_j|_1], and those of one class nothing. With
two classes and A_i = (0, d_i / tau), that is the paper's y_i y_j J_ij less a constant. Each edge
counts once; the paper's double sum only halves h.
"""

from dataclasses import dataclass, replace

import numpy as np

MAX_COUPLING = 8.0
LOOPY_SWEEPS = 60
LOOPY_DAMPING = 0.25
# Odds beyond this are certain, and their exponential would overflow 32 bits.
MAX_LOG_ODDS = 50.0


def class_pairs(class_count: int) -> np.ndarray:
    """The two classes of each row of h.

    >>> class_pairs(3).tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    return np.column_stack(np.triu_indices(class_count, 1))


def against_background(log_odds: np.ndarray) -> np.ndarray:
    """A (nodes, K) association, from each structure's (K - 1, nodes) log-odds."""
    return np.column_stack([np.zeros(log_odds.shape[1]), *log_odds])


@dataclass(frozen=True)
class Field:
    """`association` is (nodes, K), `edges` is (m, 2), and `distances` is each edge's |x_i - x_j|_1."""

    association: np.ndarray
    edges: np.ndarray
    distances: np.ndarray
    is_tree: bool = False

    @classmethod
    def between(cls, features: np.ndarray, edges: np.ndarray, association: np.ndarray) -> Field:
        return cls(association, edges, np.abs(features[edges[:, 0]] - features[edges[:, 1]]).sum(1))

    @property
    def class_count(self) -> int:
        return int(self.association.shape[1])

    @property
    def own_log_odds(self) -> np.ndarray:
        """(K - 1, nodes): each structure against the background, by the association alone."""
        return self.association.T[1:] - self.association.T[0]

    def spanning_tree(self) -> Field:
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
        """(pairs, m): J on each edge, for each row of the (pairs, 2) weights `h`."""
        return np.clip(h[:, :1] + h[:, 1:] * self.distances, -MAX_COUPLING, MAX_COUPLING)

    def interaction(self, h: np.ndarray) -> np.ndarray:
        """(K, K, m): the log potential of each edge, for the classes at its two ends."""
        first, second = class_pairs(self.class_count).T
        potentials = np.zeros((self.class_count, self.class_count, len(self.edges)))
        potentials[first, second] = -2 * self.couplings(h)
        potentials[second, first] = potentials[first, second]
        return potentials

    def log_odds(self, h: np.ndarray) -> np.ndarray:
        """(K - 1, nodes): log P(y_i = k | X) - log P(y_i = 0 | X). Eq. 5 takes the likeliest."""
        return self.propagate(h)[0]

    def propagate(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sum-product belief propagation, in log-odds against the background.

        Returns each node's belief, and (K - 1, 2, m) beliefs of each edge's ends without that edge.
        """
        # A tree's messages are final once they have crossed it, which takes under n sweeps.
        nodes = len(self.association)
        sweeps = nodes if self.is_tree else LOOPY_SWEEPS
        damping = 0.0 if self.is_tree else LOOPY_DAMPING
        tolerance = 1e-12 if self.is_tree else 2e-4
        precision = np.float64 if self.is_tree else np.float32
        senders = np.ascontiguousarray(self.edges.T)
        receivers = senders[::-1].ravel()
        factors = np.exp(self.interaction(h)[:, :, None], dtype=precision)
        own = self.own_log_odds
        belief = own.astype(precision)
        messages: np.ndarray = np.zeros((len(own), *senders.shape), precision)
        for _ in range(sweeps):
            cavity = belief.take(senders, 1) - messages[:, ::-1]
            odds = np.exp(cavity.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS, out=cavity), out=cavity)
            totals = factors[0] + factors[1] * odds[0]
            for factor, class_odds in zip(factors[2:], odds[1:], strict=True):
                totals += factor * class_odds
            change = np.log(totals[1:] / totals[0]) - messages
            messages += (1 - damping) * change
            for number, incoming in enumerate(messages):
                belief[number] = own[number] + np.bincount(receivers, incoming.ravel(), nodes)
            if np.abs(change).max(initial=0) < tolerance:
                break
        return belief, belief.take(senders, 1) - messages[:, ::-1]
