import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fetometry.auditing.site_fit import fit_site
from fetometry.auditing.statistics import agreement, share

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


def test_a_site_fit_finds_the_offset_and_covers_new_pregnancies():
    ratios = np.random.default_rng(0).normal(0.975, 0.02, 200)
    fit = fit_site(ratios, [0.02] * 200, WOMEN)
    assert fit.adjustment.offset_percent == pytest.approx(-2.5, abs=0.3)
    assert fit.adjustment.width_factor == pytest.approx(2, abs=0.3)
    assert (fit.bias, fit.coverage) == (pytest.approx(0, abs=0.2), pytest.approx(95, abs=2))
    assert fit_site(ratios, [0.02] * 200, WOMEN[:25] * 8) is None
