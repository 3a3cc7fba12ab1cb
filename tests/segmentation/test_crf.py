from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from fetometry.labels.values import UNLABELLED
from fetometry.segmentation.crf import Field, against_background, class_pairs
from fetometry.segmentation.likelihood import learn_h, log_likelihood
from fetometry.segmentation.partition import grid_of

seeds = st.integers(0, 10_000)
class_counts = st.integers(2, 4)
SHAPE = 2, 3
NODES = 6


def random_field(rng, classes):
    edges = grid_of(SHAPE, 1).edges
    return Field(rng.normal(0, 1, (NODES, classes)), edges, rng.uniform(0, 2, len(edges)))


def random_h(rng, classes, strength):
    return strength * rng.uniform((-0.5, -0.5), (1, 0.3), (len(class_pairs(classes)), 2))


def enumerated(field, h):
    """Every labelling, and its log-probability."""
    labels = np.array(list(product(range(field.class_count), repeat=NODES)))
    energy = field.association[np.arange(NODES), labels].sum(1)
    ends = np.sort(labels[:, field.edges], 2)
    for pair, (constant, slope) in zip(class_pairs(field.class_count), h, strict=True):
        energy -= 2 * (ends == pair).all(2) @ (constant + slope * field.distances)
    return labels, energy - logsumexp(energy)


def exact_marginals(field, h):
    labels, log_chances = enumerated(field, h)
    return np.array([np.exp(log_chances) @ (labels == k) for k in range(field.class_count)]).T


def marginals(field, h):
    return softmax(against_background(field.log_odds(h)), 1)


@given(seeds, class_counts)
def test_marginals_on_a_tree_are_exact(seed, classes):
    rng = np.random.default_rng(seed)
    tree, h = random_field(rng, classes).spanning_tree(), random_h(rng, classes, 2)
    assert len(tree.edges) == NODES - 1
    assert marginals(tree, h) == pytest.approx(exact_marginals(tree, h), abs=1e-9)


@given(seeds)
def test_two_classes_are_the_papers_equation(seed):
    rng = np.random.default_rng(seed)
    tree, h = random_field(rng, 2).spanning_tree(), random_h(rng, 2, 2)
    y = np.array(list(product((-1, 1), repeat=NODES)))
    association = -np.logaddexp(0, -y * tree.own_log_odds[0]).sum(1)
    interaction = y[:, tree.edges].prod(2) @ (h[0, 0] + h[0, 1] * tree.distances)
    expected = softmax(association + interaction) @ (y > 0)
    assert marginals(tree, h)[:, 1] == pytest.approx(expected, abs=1e-9)


@given(seeds, class_counts)
def test_marginals_on_a_loopy_graph_come_close(seed, classes):
    rng = np.random.default_rng(seed)
    field, h = random_field(rng, classes), random_h(rng, classes, 0.4)
    assert marginals(field, h) == pytest.approx(exact_marginals(field, h), abs=0.03)


def test_the_tree_drops_the_edge_between_the_least_alike():
    square = Field(np.zeros((4, 2)), grid_of((2, 2), 1).edges, np.array([0.0, 5.0, 0.0, 1.0]))
    assert sorted(square.spanning_tree().distances) == [0, 0, 1]


@given(seeds, class_counts)
def test_likelihood_on_a_tree_is_exact_with_unlabelled_nodes_too(seed, classes):
    rng = np.random.default_rng(seed)
    tree, h = random_field(rng, classes).spanning_tree(), random_h(rng, classes, 1)
    known = rng.integers(UNLABELLED, classes, NODES)
    labels, log_chances = enumerated(tree, h)
    expected = logsumexp(log_chances[((labels == known) | (known == UNLABELLED)).all(1)])
    assert log_likelihood(tree, known, h)[0] == pytest.approx(expected, abs=1e-8)


@given(seeds, class_counts, st.booleans())
def test_the_gradient_matches_finite_differences(seed, classes, on_tree):
    rng = np.random.default_rng(seed)
    field, h = random_field(rng, classes), random_h(rng, classes, 0.4)
    labels = rng.integers(0, classes, NODES)
    field, step, tolerance = (field.spanning_tree(), 1e-5, 1e-6) if on_tree else (field, 2e-2, 3e-2)
    slopes = [
        log_likelihood(field, labels, h + shift)[0] - log_likelihood(field, labels, h - shift)[0]
        for shift in step * np.eye(h.size).reshape(-1, *h.shape)
    ]
    found = log_likelihood(field, labels, h)[1].ravel()
    assert found == pytest.approx(np.divide(slopes, 2 * step), abs=tolerance)


@pytest.mark.parametrize("on_tree", [True, False])
@pytest.mark.parametrize("h", [[[0.5, -0.2]], [[0.5, -0.2], [0.1, 0.0], [0.9, -0.1]]])
def test_learning_recovers_the_compatibilities_of_sampled_fields(on_tree, h):
    rng, h = np.random.default_rng(0), np.array(h)
    fields = [random_field(rng, 2 + (len(h) > 1)) for _ in range(2500)]
    fields = [field.spanning_tree() for field in fields] if on_tree else fields
    sampled = [
        rng.choice(labels, p=np.exp(log_chances))
        for labels, log_chances in (enumerated(field, h) for field in fields)
    ]
    together = Field(
        np.concatenate([field.association for field in fields]),
        np.vstack([field.edges + NODES * index for index, field in enumerate(fields)]),
        np.concatenate([field.distances for field in fields]),
        on_tree,
    )
    assert learn_h([(together, np.concatenate(sampled))]) == pytest.approx(h, abs=0.1)
