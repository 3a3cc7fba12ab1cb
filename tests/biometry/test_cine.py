import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from fetometry.biometry.cine import MIN_FRAMES, SHORT_LOOP_FRAMES, sampled
from fetometry.biometry.measurer import Measurer
from fetometry.scans.scan import Scan
from tests.helpers import dicom, save_dicom, simulated


@given(st.integers(1, 70))
def test_every_run_of_frames_has_one_that_is_judged_with_the_rest_beside_it(count):
    samples = list(
        sampled(
            Scan(np.zeros((32, 48), np.uint8), (), frame=frame, frame_count=count)
            for frame in range(count)
        )
    )
    judged = [sample.scan.frame for sample in samples]
    assert judged == list(range(0, count, 1 if count <= SHORT_LOOP_FRAMES else MIN_FRAMES))
    if count > SHORT_LOOP_FRAMES:
        reached = [{each.frame for each in (one.scan, *one.neighbours)} for one in samples]
        for first in range(count - MIN_FRAMES + 1):
            assert any(set(range(first, first + MIN_FRAMES)) <= frames for frames in reached)


@pytest.mark.parametrize("first", [10, 11, 37])
def test_three_good_frames_in_a_long_loop_are_found_on_any_number_of_threads(tmp_path, first):
    frames = np.stack([simulated("other").pixels] * 40)
    frames[first : first + 3] = simulated("head").pixels
    path = save_dicom(tmp_path / "loop", dicom(frames))
    alone, shared = (Measurer(threads=n).measure(fetometry.read_frames(path)) for n in (1, 3))
    assert alone == shared
    assert (alone[0].status, first <= alone[0].frame < first + 3) == ("measured", True)
