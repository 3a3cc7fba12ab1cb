"""Whose an object is, from its file to her exams."""

import os
from itertools import permutations

import pytest

import fetometry
from tests.clinic import (
    SMALL_AT,
    dating_scan,
    image,
    own_report,
    rows_in,
    study,
    visit,
)
from tests.helpers import csv_rows

BORN = {"PatientBirthDate": "19950203"}


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (BORN, BORN | {"PatientName": "MARRIED^OTHER"}, None),
        ({"IssuerOfPatientID": "NORTH"}, {}, None),
        ({"IssuerOfPatientID": "NORTH"}, {"IssuerOfPatientID": "SOUTH"}, "no-dates"),
        (BORN, {"PatientBirthDate": "19900101"}, "other-birth-date"),
        ({}, {"PatientName": "SOMEONE^ELSE"}, "other-name"),
    ],
)
def test_her_early_scan_dates_only_her_own_pregnancy(tmp_path, out, first, second, reason):
    fetometry.report(dating_scan(tmp_path / "a", **first), out)
    (row,) = fetometry.report(visit(tmp_path / "b", **second), out)
    assert row["dates_source"] == (None if reason else "CRL")
    assert (reason or "") in row["reason_codes"]


def test_a_file_that_may_be_either_womans_joins_neither_in_any_order(tmp_path):
    births = {"head": "19950203", "abdomen": "19900101", "femur": ""}
    paths = [
        image(tmp_path / view, view, study(SMALL_AT, PatientBirthDate=born))
        for view, born in births.items()
    ]
    for number, order in enumerate(permutations(paths)):
        for path in order:
            fetometry.report(path, tmp_path / f"out{number}")
        assert [row["images"] for row in rows_in(tmp_path / f"out{number}")] == ["1"] * 3


def wrongly_filed(tmp_path, out):
    fetometry.report([dating_scan(tmp_path / "in/wrong"), visit(tmp_path / "in/hers")], out)
    fetometry.report(visit(tmp_path / "in/theirs", 160, "P2", seed=1), out)
    assert dated(out) == ["P1"]


def dated(out):
    return [
        who for who, row in zip(("P1", "P2"), rows_in(out)[1:], strict=True) if row["dates_edd"]
    ]


def test_an_object_sent_again_moves_and_both_women_are_assessed_again(tmp_path, out):
    wrongly_filed(tmp_path, out)
    fetometry.report(dating_scan(tmp_path / "in/again", "P2"), out)
    assert dated(out) == ["P2"]
    (tmp_path / "in/wrong").move(tmp_path / "in/z")
    for again in ("in/z", "in"):
        fetometry.report(tmp_path / again, out)
        assert dated(out) == ["P2"]
    fetometry.report(dating_scan(tmp_path / "in/after all"), out)
    assert dated(out) == ["P1"]


@pytest.mark.parametrize("newer", ["P1", "P2"])
def test_of_two_copies_in_one_run_the_newer_file_counts(tmp_path, out, newer):
    for patient in ("P1", "P2"):
        path = image(tmp_path / "in" / patient, "head", study(SMALL_AT, patient))
        os.utime(path, (0, 2000 if patient == newer else 1000))
    (row,) = fetometry.report(tmp_path / "in", out, dicom=True)
    assert (row["images"], own_report(out, row).PatientID) == (1, newer)
    assert [each["exam_code"] for each in csv_rows(out / "results.csv")] == [row["exam_code"]] * 2


def test_a_file_that_can_no_longer_be_read_loses_nothing(exam, out):
    (before,) = fetometry.report(exam[0], out, scale_table=exam[1])
    (exam[0] / "femur.png").write_text("damaged")
    (after,) = fetometry.report(exam[0], out, scale_table=exam[1])
    assert after["efw_g"] == before["efw_g"] > 0


def test_operators_keep_their_codes(tmp_path, out):
    for day, name in ((150, "Z^Z"), (151, "A^A")):
        fetometry.audit(visit(tmp_path / name, day, name, OperatorsName=name), out)
    assert csv_rows(out / "operators.csv") == [{"operator_code": "operator-02", "operator": "A^A"}]
