import pytest

from benchmarks import normal_fetuses


@pytest.mark.parametrize("drawn_from", ["intergrowth", "hadlock", "who", "fmf"])
def test_normal_fetuses_get_a_weight_and_the_smallest_a_flag(drawn_from):
    counts = normal_fetuses.sweep(drawn_from, 500)
    assert counts["weighed without dates"] >= 495
    assert counts["weighed with dates"] >= 495
    assert counts["small and flagged"] == counts["small"] > 0
    assert counts["told only to re-date"] == 0
    assert counts["truly under the 3rd, flagged small"] > 0.9 * counts["truly under the 3rd"]


def test_a_crown_rump_length_rescues_small_fetuses_from_a_wrong_period():
    counts = normal_fetuses.misremembered(400)
    found = {name: each["truly under the 3rd, flagged small"] for name, each in counts.items()}
    assert found["with a CRL"] > found["period alone"]


def test_discordant_twins_are_flagged_and_alike_ones_seldom():
    counts = normal_fetuses.twins(400)
    assert counts["truly 20% apart, flagged discordant"] > 0.6 * counts["truly 20% apart"]
    assert counts["truly within 10%, flagged discordant"] < 0.05 * counts["truly within 10%"]
