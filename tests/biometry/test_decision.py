from dataclasses import replace

import pytest

from fetometry import FetometryError
from fetometry.biometry.decision import Decision
from fetometry.biometry.record import Verdict
from fetometry.export.table import record_row
from fetometry.review.drafts import Draft
from fetometry.scans.scan import NO_SCALE, Header, Scale
from tests.helpers import record_of

FEMUR = record_of("FL", 30)


def decide(record=FEMUR, **changes):
    unchanged = {
        "view": record.view,
        "frame": 0,
        "points": record.points,
        "ruler_mm_per_px": None,
    }
    return Decision.on(record, **unchanged | changes)


def test_a_correction_is_stored_beside_the_automatic_value(store):
    store.decisions.save(FEMUR, decide(points={"femur": ((0, 0), (320, 0))}))
    reviewed = store.decisions.applied(FEMUR)
    assert reviewed.origin_of("FL") == "reviewer"
    assert (
        reviewed.review,
        reviewed.measurements["FL"].value,
        reviewed.measurements["FL"].low,
    ) == ("corrected", 32, None)
    assert reviewed.automatic == FEMUR.measurements


def test_the_automatic_value_is_in_the_unit_of_its_row():
    in_pixels = replace(
        FEMUR,
        scale=NO_SCALE,
        measurements={"FL": replace(FEMUR.measurements["FL"], value=300, high=315, unit="px")},
    )
    longer = decide(in_pixels, points={"femur": ((0, 0), (320, 0))}, ruler_mm_per_px=0.2)
    row = record_row(longer.apply(in_pixels))
    assert (row["FL"], row["automatic_FL"], row["unit"]) == (64, 60, "mm")
    row = record_row(replace(longer, verdict=Verdict.REJECTED).apply(in_pixels))
    assert (row["FL"], row["automatic_FL"], row["unit"]) == (None, 60, "mm")


def test_what_was_accepted_outlasts_another_model_or_a_lost_scale():
    for later in (record_of("FL", 35), replace(FEMUR, scale=NO_SCALE, measurements={})):
        assert decide().apply(later).measurements == FEMUR.measurements


def test_a_decision_follows_a_moved_file_but_not_a_changed_one(store):
    decisions = store.decisions
    decisions.save(FEMUR, replace(decide(), verdict="rejected"))
    assert decisions.applied(replace(FEMUR, file=f"moved/{FEMUR.file}")).status == "declined"
    assert decisions.applied(replace(FEMUR, digest="other pixels")).review is None
    decisions.save(FEMUR, None)
    assert decisions.applied(FEMUR) == FEMUR


def test_a_decision_follows_a_dicom_file_that_an_export_renamed(store):
    record = replace(FEMUR, header=Header(instance_uid="1.2.3"))
    store.decisions.save(record, replace(decide(), verdict="rejected"))
    assert store.decisions.applied(replace(record, file="IM0007")).review == "rejected"
    assert store.decisions.applied(replace(FEMUR, file="IM0007")).review is None


@pytest.mark.parametrize(
    "changes",
    [
        {"points": {"knee": ((0, 0), (300, 0))}},
        {"points": {"femur": ((0, 0), (float("nan"), 0))}},
        {"ruler_mm_per_px": 30},
    ],
)
def test_senseless_calipers_are_refused(changes):
    with pytest.raises(FetometryError):
        decide(**changes)


def test_calipers_with_no_length_or_an_impossible_one_cannot_be_accepted():
    assert "no length" in Draft("femur", 0, {"femur": ((1, 1), (1, 1))}).objection(FEMUR)
    assert "FL" in Draft("femur", 0, FEMUR.points, ruler_mm_per_px=3).objection(FEMUR)


@pytest.mark.parametrize(
    ("before", "after", "review", "length"),
    [
        (0.1, 0.11, None, 33),
        (0.1, 1, None, None),
        (None, 0.1, "accepted", 30),
        (None, 1, None, None),
    ],
)
def test_another_scale_keeps_the_calipers_but_is_checked(before, after, review, length):
    seen = replace(FEMUR, scale=Scale.square(before, "test") if before else NO_SCALE)
    found = decide(seen).apply(replace(FEMUR, scale=Scale.square(after, "test"), measurements={}))
    assert (found.review, [each.value for each in found.measurements.values()]) == (
        review,
        [length] * bool(length),
    )
