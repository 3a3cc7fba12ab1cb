from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from fetometry.networks.maps import probability
from fetometry.segmentation.crf import Field
from fetometry.segmentation.likelihood import learn_h, log_likelihood
from fetometry.segmentation.partition import grid_of

seeds = st.integers(0, 10_000)


def random_field(rng, shape=(3, 4)):
    edges = grid_of(shape, 1).edges
    return Field(rng.normal(0, 1.5, np.prod(shape)), edges, rng.uniform(0, 2, len(edges)))


def enumerated(field, h):
    """Every labelling, and its log-probability by eq. 1."""
    labels = np.array(list(product((-1, 1), repeat=len(field.association))))
    association = -np.logaddexp(0, -labels * field.association).sum(1)
    energy = association + (labels[:, field.edges[:, 0]] * labels[:, field.edges[:, 1]]) @ (
        h[0] + h[1] * field.distances
    )
    return labels, energy - logsumexp(energy)


def exact_marginals(field, h):
    labels, log_chances = enumerated(field, h)
    return np.exp(log_chances) @ (labels > 0)


@given(seeds, st.floats(-1, 3), st.floats(-1, 1))
def test_marginals_on_a_tree_are_exact(seed, h0, h1):
    tree, h = random_field(np.random.default_rng(seed)).spanning_tree(), np.array([h0, h1])
    assert len(tree.edges) == 11
    assert probability(tree.log_odds(h)) == pytest.approx(exact_marginals(tree, h), abs=1e-9)


@given(seeds)
def test_marginals_on_a_loopy_graph_come_close(seed):
    field, h = random_field(np.random.default_rng(seed)), np.array([0.4, -0.1])
    assert probability(field.log_odds(h)) == pytest.approx(exact_marginals(field, h), abs=0.03)


def test_the_tree_drops_the_edge_between_the_least_alike():
    square = Field(np.zeros(4), grid_of((2, 2), 1).edges, np.array([0.0, 5.0, 0.0, 1.0]))
    assert sorted(square.spanning_tree().distances) == [0, 0, 1]


@given(seeds)
def test_likelihood_on_a_tree_is_exact_with_unlabelled_nodes_too(seed):
    rng = np.random.default_rng(seed)
    tree, h, known = (
        random_field(rng).spanning_tree(),
        np.array([0.8, -0.3]),
        rng.integers(-1, 2, 12),
    )
    labels, log_chances = enumerated(tree, h)
    expected = logsumexp(log_chances[((labels == known) | (known == 0)).all(1)])
    assert log_likelihood(tree, known, h)[0] == pytest.approx(expected, abs=1e-8)


@given(seeds, st.booleans())
def test_the_gradient_matches_finite_differences(seed, on_tree):
    rng = np.random.default_rng(seed)
    field, h, labels = random_field(rng), np.array([0.4, -0.1]), rng.choice([-1, 1], 12)
    field, step, tolerance = (field.spanning_tree(), 1e-5, 1e-6) if on_tree else (field, 1e-2, 2e-2)
    slopes = [
        (log_likelihood(field, labels, h + shift)[0] - log_likelihood(field, labels, h - shift)[0])
        / (2 * step)
        for shift in step * np.eye(2)
    ]
    assert log_likelihood(field, labels, h)[1] == pytest.approx(slopes, abs=tolerance)


@pytest.mark.parametrize("on_tree", [True, False])
def test_learning_recovers_h_from_sampled_fields(on_tree):
    rng, h = np.random.default_rng(0), np.array([0.5, -0.2])
    fields = [random_field(rng) for _ in range(600)]
    fields = [field.spanning_tree() for field in fields] if on_tree else fields
    sampled = [
        rng.choice(labels, p=np.exp(log_chances))
        for labels, log_chances in (enumerated(field, h) for field in fields)
    ]
    together = Field(
        np.concatenate([field.association for field in fields]),
        np.vstack([field.edges + 12 * index for index, field in enumerate(fields)]),
        np.concatenate([field.distances for field in fields]),
        on_tree,
    )
    assert learn_h([(together, np.concatenate(sampled))]) == pytest.approx(h, abs=0.06)
