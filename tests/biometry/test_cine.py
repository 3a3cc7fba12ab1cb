from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from fetometry.biometry.cine import MIN_FRAMES, SHORT_LOOP_FRAMES, Judged, Loop, sampled
from fetometry.biometry.measurer import Measurer
from fetometry.scans.scan import Scan
from tests.helpers import csv_rows, dicom, record_of, save_dicom, save_sweep, simulated, true_value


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


SWEEP = ["abdomen"] * 12 + ["other"] * 6 + ["head"] * 18 + ["femur"] * 9


def test_a_sweep_gives_each_plane_at_its_own_frame_and_the_exam_a_weight(tmp_path):
    path = save_sweep(tmp_path / "in/sweep", SWEEP)
    records = fetometry.measure(path)
    assert [record.view for record in records] == ["head", "abdomen", "femur"]
    for record, name in zip(records, ("HC", "AC", "FL"), strict=True):
        assert record.plane == SWEEP[record.frame] == record.view
        truth = true_value(simulated(str(record.view)), name)
        assert record.measurements[name].value == pytest.approx(truth, rel=0.03)
    fetometry.report(tmp_path / "in", tmp_path / "out")
    (exam,) = csv_rows(tmp_path / "out/exams.csv")
    assert float(exam["efw_g"]) > 0


def test_a_stated_view_picks_its_own_frames(tmp_path):
    (record,) = fetometry.measure(save_sweep(tmp_path / "sweep", SWEEP), view="abdomen")
    assert (record.status, SWEEP[record.frame]) == ("measured", "abdomen")


def records_of(*frames):
    loop = Loop()
    for judged in frames:
        loop.add(judged)
    return loop.records()


def frame_of(name, value_mm, half_width=0.03, *, is_recognised=True):
    record = record_of(name, value_mm)
    found = replace(record.measurements[name], high=value_mm * (1 + half_width))
    return Judged(replace(record, measurements={name: found}), is_recognised)


@pytest.mark.parametrize(
    ("lengths_mm", "views"),
    [((30, 31, 30), ["head", "femur"]), ((30, 31), ["head"]), ((18, 30, 44), ["head"])],
)
def test_a_further_plane_must_repeat_its_value_in_three_frames(lengths_mm, views):
    frames = [frame_of("HC", 180)] * 40 + [frame_of("FL", length) for length in lengths_mm]
    assert [record.view for record in records_of(*frames)] == views


def test_a_lone_outlier_among_the_best_frames_is_not_taken():
    frames = frame_of("HC", 195, 0.029), frame_of("HC", 180), frame_of("HC", 181)
    unclear = [frame_of("HC", 200, 0.05)] * 2
    (record,) = records_of(*frames, *unclear)
    assert record.measurements["HC"].value == pytest.approx(181)


def test_frames_of_the_stated_view_beat_any_that_were_only_forced_into_it():
    forced = [frame_of("AC", 120, 0.02, is_recognised=False)] * 20
    (record,) = records_of(*forced, *[frame_of("AC", 160)] * 3)
    assert record.measurements["AC"].value == pytest.approx(160)
