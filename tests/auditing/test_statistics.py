import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fetometry.auditing.site_fit import fit_site
from fetometry.auditing.statistics import agreement, outlying, share

DIFFERENCES = np.random.default_rng(0).normal(1, 2, 200)
WOMEN = [f"p{number}" for number in range(200)]


def test_with_one_visit_each_it_is_the_textbooks_bland_altman():
    found = agreement(DIFFERENCES, WOMEN)
    mean, spread = DIFFERENCES.mean(), DIFFERENCES.std(ddof=1)
    assert found.bias == pytest.approx(
        (mean, *stats.ttest_1samp(DIFFERENCES, 0).confidence_interval())
    )
    assert found.lower_limit.value == pytest.approx(mean - 1.96 * spread)
    assert found.upper_limit.value == pytest.approx(mean + 1.96 * spread)
    # Bland and Altman's own approximation, for normal differences.
    reach = stats.t.ppf(0.975, 199) * np.sqrt(3 * spread**2 / 200)
    assert found.upper_limit.high - found.upper_limit.value == pytest.approx(reach, rel=0.15)


def test_with_equal_clusters_the_bias_is_a_t_test_on_their_means():
    visits = DIFFERENCES.reshape(50, 4)
    found = agreement(DIFFERENCES, np.repeat(WOMEN[:50], 4))
    assert found.bias[1:] == pytest.approx(
        stats.ttest_1samp(visits.mean(1), 0).confidence_interval()
    )


@given(st.integers(2, 6))
def test_repeating_a_pregnancys_value_adds_no_confidence(repeats):
    repeated = agreement(np.repeat(DIFFERENCES, repeats), np.repeat(WOMEN, repeats))
    assert repeated.bias == pytest.approx(agreement(DIFFERENCES, WOMEN).bias)


def test_a_share_has_wilsons_interval():
    low, high = stats.binomtest(37, 40).proportion_ci(method="wilson")
    assert share([True] * 37 + [False] * 3, 40) == pytest.approx(
        (92.5, 100 * low, 100 * high), 1e-4
    )


def flags_in_a_department(rng, planted):
    """8 operators with 40 pregnancies each, of one to three visits, and our own bias of 2%."""
    by_measure = {}
    for measure, spread in {"HC": 1.6, "BPD": 1.9, "AC": 3.0, "FL": 2.5}.items():
        by_measure[measure] = {}
        for operator in range(8):
            women = np.repeat(np.arange(40), rng.integers(1, 4, 40))
            noise = (rng.normal(size=40)[women] + rng.normal(size=len(women))) * spread / np.sqrt(2)
            bias = 2 + 3 * ((operator, measure) == planted)
            by_measure[measure][operator] = agreement(bias + noise, women)
    return set(outlying(by_measure))


def test_a_planted_bias_is_flagged_and_a_sound_department_seldom_is():
    rng = np.random.default_rng(0)
    caught = [(3, "AC") in flags_in_a_department(rng, (3, "AC")) for _ in range(200)]
    false = [bool(flags_in_a_department(rng, None)) for _ in range(200)]
    assert np.mean(caught) >= 0.9
    assert np.mean(false) <= 0.05


def test_a_group_that_is_too_small_is_not_compared():
    usual = agreement(DIFFERENCES, WOMEN)
    few = agreement(DIFFERENCES[:9] + 20, WOMEN[:9])
    assert not outlying({"AC": {"a": usual, "b": usual, "c": few}})


def test_a_site_fit_finds_the_offset_and_covers_new_pregnancies():
    ratios = np.random.default_rng(0).normal(0.975, 0.02, 200)
    fit = fit_site(ratios, [0.02] * 200, WOMEN)
    assert fit.adjustment.offset_percent == pytest.approx(-2.5, abs=0.3)
    assert fit.adjustment.width_factor == pytest.approx(2, abs=0.3)
    assert (fit.bias, fit.coverage) == (pytest.approx(0, abs=0.2), pytest.approx(95, abs=2))
    assert fit_site(ratios, [0.02] * 200, WOMEN[:25] * 8) is None
