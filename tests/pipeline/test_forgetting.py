"""`forget` leaves no bytes of her, and touches nothing else."""

import pytest

import fetometry
from fetometry.errors import UsageError
from fetometry.store.store import Store
from tests.clinic import (
    SMALL_AT,
    dating_scan,
    decide,
    files_holding,
    report_file,
    rows_in,
    study,
    visit,
)
from tests.helpers import cli, csv_rows


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_no_bytes_of_her_are_left_and_no_one_elses_go(tmp_path, out):
    scans = tmp_path / "in"
    visit(scans / "other", 160, "P2", seed=1)
    hers = visit(scans / "HERFOLDER", patient="HERID")
    report_file(hers / "report", {"HC": 150, "AC": 130}, study(SMALL_AT, "HERID"))
    records = fetometry.measure(scans, output=out)[:3]
    fetometry.segment_files(scans, out)
    fetometry.audit(scans, out)
    decide(out, records[0])
    hers = hers.move(scans / "HERFOLDER renamed")
    fetometry.measure(scans, output=out)
    (tmp_path / "dates.csv").write_text(
        "accession,mrn,edd\n,HERID,2026-10-09\nNEXT,HERID,2026-10-09"
    )
    fetometry.report(scans, out, identify=True, dicom=True, dates=tmp_path / "dates.csv")
    fetometry.report(hers, out, identify=True)
    with Store(out) as store:
        hashed = store.pseudonyms.of_id("HERID")
        jpegs = [
            row["jpeg"]
            for row in store.database.rows("SELECT * FROM crops")
            if row["digest"] == records[0].digest
        ]
    marks = "HERID", "HERFOLDER", "herfolder", "ACC154", "1.2.3.154.", "2026-10-09", hashed
    marks += tuple(record.digest for record in records)
    sources = contents(scans)
    others = {
        path: content
        for path, content in contents(out).items()
        if "other" in path.parts or "exam-0002" in str(path)
    }

    said = cli("forget", "-o", out, "--patient", "HERID").stdout

    assert files_holding(out, *marks) == []
    assert not [path for path in out.rglob("*") if "HERFOLDER" in str(path)]
    assert jpegs and not any(
        jpeg[1000:1100] in (out / "fetometry.sqlite").read_bytes() for jpeg in jpegs
    )
    assert ("Forgot exam-0001" in said, "exam-0001-sr.dcm" in said) == (True, True)
    assert (contents(scans), len(others)) == (sources, 11)
    assert others.items() <= contents(out).items()
    assert [
        len(csv_rows(out / name)) for name in ("exams.csv", "results.csv", "structures.csv")
    ] == [1, 3, 3]


def test_her_other_visits_are_assessed_without_a_forgotten_exam(tmp_path, out):
    fetometry.report([dating_scan(tmp_path / "a"), visit(tmp_path / "b")], out)
    assert fetometry.forget(out, exam="EXAM-0001").exam_codes == ["exam-0001"]
    (row,) = rows_in(out)
    assert (row["dates_source"], row["flags"]) == ("", "")
    assert fetometry.report(tmp_path / "a", out)[0]["exam_code"] == "exam-0003"


def test_an_edited_report_stays_and_is_named(tmp_path, out):
    fetometry.report(visit(tmp_path / "in"), out)
    (out / "reports/exam-0001.html").write_text("my notes")
    forgotten = fetometry.forget(out, patient="P1")
    assert [path.read_text() for path in forgotten.kept] == ["my notes"]
    assert rows_in(out) == []


def test_the_next_womans_overlays_stay(tmp_path, out):
    fetometry.measure(visit(tmp_path / "inbox"), output=out)
    fetometry.measure(visit(tmp_path / "inbox", 160, "P2", seed=1), output=out)
    before = contents(out / "overlays")
    assert fetometry.forget(out, patient="P1").kept == []
    assert (contents(out / "overlays"), (out / "exams.csv").exists()) == (before, False)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "either"),
        ({"exam": "exam-0001", "patient": "P1"}, "either"),
        ({"exam": "exam-0009"}, "no exam"),
        ({"exam": "1"}, "no exam"),
        ({"patient": "P9"}, "no patient"),
        ({"patient": "P1"}, "exam-0001, exam-0002"),
        ({"patient": "anonymous"}, "exam-0003, exam-0004"),
    ],
)
def test_nothing_is_removed_unless_it_is_clear_who_is_meant(tmp_path, out, asked, message):
    for day, patient in enumerate(["P1", "P1", "anonymous", "anonymous"], 150):
        attributes = study(day, patient, IssuerOfPatientID=f"H{day}")
        report_file(tmp_path / f"in/{day}", {"HC": 175}, attributes)
    fetometry.report(tmp_path / "in", out)
    with pytest.raises(UsageError, match=message):
        fetometry.forget(out, **asked)
    assert len(rows_in(out)) == 4
