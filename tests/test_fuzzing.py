import pytest

from tests.fuzzing import TARGETS, try_one


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_gives_a_result_or_a_fetometry_error(target, tmp_path):
    outcomes = [try_one(target, seed, tmp_path) for seed in range(60)]
    assert set(outcomes) == {"read", "refused"}
