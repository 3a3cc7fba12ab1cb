import numpy as np
import pytest
from sklearn.svm import SVC

from fetometry.networks.maps import probability
from fetometry.segmentation.svm import Svm, fit_tau


@pytest.mark.parametrize("size", [3, 20])
def test_the_closed_form_matches_scikit_learn(size):
    features, unseen = np.random.default_rng(0).normal(size=(2, 300, size))
    labels = np.where((features[:, :2] ** 2).sum(1) + features[:, 2] < 1, 1, -1)
    reference = SVC(
        C=2, kernel="poly", degree=2, gamma="auto", coef0=1, class_weight="balanced"
    ).fit(features, labels)
    assert Svm.fit(features, labels, cost=2).decide(unseen) == pytest.approx(
        reference.decision_function(unseen), abs=1e-9
    )


def test_tau_is_recovered():
    rng = np.random.default_rng(0)
    decisions = rng.normal(0, 2, 20_000)
    labels = np.where(rng.random(20_000) < probability(decisions / 0.8), 1, -1)
    assert fit_tau(decisions, labels) == pytest.approx(0.8, rel=0.05)
