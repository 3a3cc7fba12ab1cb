import pytest

from benchmarks import normal_fetuses


@pytest.mark.parametrize("drawn_from", ["intergrowth", "hadlock"])
def test_normal_fetuses_get_a_weight_and_the_smallest_a_flag(drawn_from):
    counts = normal_fetuses.sweep(drawn_from, 1000)
    assert counts["weighed without dates"] >= 990
    assert counts["weighed with dates"] >= 990
    assert counts["small and flagged"] == counts["small"] > 0
    assert counts["told only to re-date"] == 0
