"""Decisions on a cine loop that gives a record for each plane."""

from dataclasses import replace

import pytest

import fetometry
from fetometry.anatomy.views import View
from fetometry.biometry.decision import Decision
from fetometry.biometry.record import Verdict
from fetometry.reasons import Reason
from fetometry.store.store import Store
from tests.helpers import csv_rows, record_of, save_sweep

PLANES = View.HEAD, View.ABDOMEN, View.FEMUR
RECORDS = [
    record_of(name, size, file="loop", digest="loop", frame=frame, plane=plane, planes=PLANES)
    for frame, (name, size, plane) in enumerate(
        zip(("HC", "AC", "FL"), (180, 160, 33), PLANES, strict=True)
    )
]
HEAD, ABDOMEN, FEMUR = RECORDS


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def alone(record):
    """As the loop's only record, which is how earlier releases stored it."""
    return replace(record, plane=None, planes=())


def accepting(record):
    return Decision.on(
        record, view=record.view, frame=record.frame, points=record.points, ruler_mm_per_px=None
    )


def rejecting(record):
    return replace(accepting(record), verdict=Verdict.REJECTED)


def reviews(store):
    return [store.in_force(record).review for record in RECORDS]


def test_each_plane_has_its_own_decision(store):
    store.decisions.save(ABDOMEN, rejecting(ABDOMEN))
    store.decisions.save(FEMUR, accepting(FEMUR))
    assert reviews(store) == [None, "rejected", "accepted"]
    store.decisions.save(ABDOMEN, None)
    assert reviews(store) == [None, None, "accepted"]


def test_a_decision_on_the_only_record_stays_with_its_plane(store):
    store.decisions.save(alone(ABDOMEN), accepting(ABDOMEN))
    store.decisions.save(FEMUR, rejecting(FEMUR))
    assert reviews(store) == [None, "accepted", "rejected"]
    store.decisions.save(ABDOMEN, None)
    assert reviews(store) == [None, None, "rejected"]


def test_calipers_on_a_loop_that_was_declined_go_to_the_plane_that_they_are_of(store):
    store.decisions.save(alone(HEAD).declined(Reason.OFF_PLANE), accepting(FEMUR))
    assert reviews(store) == [None, None, "accepted"]


def test_a_decision_on_a_view_that_is_no_plane_goes_to_the_first(store):
    crown_rump = record_of("CRL", 60, file="loop", digest="loop")
    store.decisions.save(crown_rump.declined(Reason.SAGITTAL), accepting(crown_rump))
    assert list(store.in_force(HEAD).measurements) == ["CRL"]
    assert reviews(store) == ["accepted", None, None]


def test_a_rejected_loop_stays_rejected_in_every_plane_until_that_plane_is_signed(store):
    store.decisions.save(alone(HEAD), rejecting(HEAD))
    assert reviews(store) == ["rejected"] * 3
    assert [store.in_force(each).frame for each in RECORDS] == [0, 1, 2]
    store.decisions.save(FEMUR, accepting(FEMUR))
    assert reviews(store) == ["rejected", "rejected", "accepted"]


def test_a_loop_that_now_gives_one_plane_or_none_keeps_what_was_signed(store):
    store.decisions.save(ABDOMEN, accepting(ABDOMEN))
    store.decisions.save(FEMUR, accepting(FEMUR))
    assert list(store.in_force(alone(ABDOMEN)).measurements) == ["AC"]
    assert store.in_force(alone(HEAD)).review is None
    assert list(store.in_force(alone(HEAD).declined(Reason.OFF_PLANE)).measurements) == ["FL"]


def test_a_loop_is_the_same_image_however_many_records_it_gives(tmp_path):
    save_sweep(tmp_path / "in/sweep", ["head"] * 4 + ["femur"] * 3)
    fetometry.measure(tmp_path / "in", output=tmp_path / "out", view="head")
    (tmp_path / "in").rename(tmp_path / "moved")
    fetometry.measure(tmp_path / "moved", output=tmp_path / "out")
    codes = [row["image_code"] for row in csv_rows(tmp_path / "out/results.csv")]
    assert codes == ["image-0001", "image-0001-2"]
