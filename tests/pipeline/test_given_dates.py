"""Dates and rows are remembered, reach the exams that they name whenever those come, and no others."""

from datetime import date, timedelta

import openpyxl
import pytest

import fetometry
from fetometry.errors import UsageError
from tests.clinic import (
    DUE,
    SMALL_AT,
    START,
    files_holding,
    report_file,
    rows_in,
    study,
)
from tests.helpers import cli, save, simulated

LATER = DUE + timedelta(10)


@pytest.fixture
def table(tmp_path):
    def written(content):
        (tmp_path / "dates.csv").write_text(content)
        return tmp_path / "dates.csv"

    return written


def scanned(folder, day=SMALL_AT, patient="P1", **attributes):
    """A study that is quick to take in."""
    report_file(folder / "report", {}, study(day, patient, **attributes))
    return folder


def plain(folder, seed=0):
    return save(folder / "a.png", simulated("head", seed).pixels).parent


def due_dates(out):
    return [row["dates_edd"] and date.fromisoformat(row["dates_edd"]) for row in rows_in(out)]


def test_a_date_stands_until_another_is_given_or_it_is_cleared(tmp_path, out, table):
    scans = scanned(tmp_path / "in")
    for options, due in (
        ({"edd": DUE}, DUE),
        ({}, DUE),
        ({"dates": table(f"patient_id,edd\nP1,{LATER}")}, LATER),
        ({"lmp": START}, DUE),
        ({"dates": tmp_path / "dates.csv"}, LATER),
    ):
        assert fetometry.report(scans, out, **options)[0]["dates_edd"] == due
    cli("report", scans, "-o", out, "--clear-dates")
    assert due_dates(out) == [""]


def test_the_later_due_date_stands_whichever_visit_it_was_given_for(tmp_path, out):
    first, second = scanned(tmp_path / "a", 140), scanned(tmp_path / "b", 190)
    for scans, due in ((first, DUE), (second, LATER), (first, DUE)):
        fetometry.report(scans, out, edd=due)
        assert set(due_dates(out)) == {due}


@pytest.mark.parametrize(
    "key",
    [
        "study_uid\n1.2.3.154.999",
        "Accession No\nacc154",
        "folder\nin/LATER",
        "mrn\nP1",
        "id\nACC154",
    ],
)
@pytest.mark.parametrize("row_comes_first", [True, False])
def test_a_row_finds_its_exam_in_either_order(tmp_path, out, table, key, row_comes_first, caplog):
    dates = table(key.replace("\n", ",edd\n") + f",{DUE}")
    runs = [
        (scanned(tmp_path / "in/other", 100, "P2"), dates),
        (scanned(tmp_path / "in/later/series"), None),
    ]
    for scans, given in runs if row_comes_first else runs[::-1]:
        fetometry.report(scans, out, dates=given)
    assert due_dates(out) == ["", DUE]
    assert ("wait for theirs: 2" in caplog.text) == row_comes_first


def test_a_waiting_row_reaches_an_exam_that_was_only_measured(tmp_path, out, table):
    fetometry.report(
        scanned(tmp_path / "a", 100, "P2"), out, dates=table(f"accession,edd\nACC154,{DUE}")
    )
    fetometry.measure(scanned(tmp_path / "b"), output=out)
    fetometry.report(tmp_path / "a", out)
    assert due_dates(out) == ["", DUE]


def test_a_folders_row_never_dates_the_next_woman_in_it(tmp_path, out, table):
    fetometry.report(scanned(tmp_path / "inbox"), out, dates=table(f"folder,edd\ninbox,{DUE}"))
    fetometry.report(scanned(tmp_path / "inbox", 160, "P2"), out)
    assert due_dates(out) == [DUE, ""]


def test_a_folders_name_reaches_no_other_womans_folder_of_that_name(tmp_path, out, table):
    fetometry.report(scanned(tmp_path / "case 1/second"), out)
    rows = table(f"folder,edd\nfirst,{DUE}\nsecond,{DUE}")
    fetometry.report(scanned(tmp_path / "case 2/first", 160, "P2"), out, dates=rows)
    fetometry.report(scanned(tmp_path / "case 3/second", 170, "P3"), out)
    assert due_dates(out) == ["", DUE, ""]


def test_the_same_table_again_leaves_nothing_stale(tmp_path, out, table):
    rows = table(f"accession,patient_id,edd,crl_mm\nACC154,,,60\n,P1,{DUE},")
    fetometry.report(scanned(tmp_path / "in"), out, dates=rows)
    assert fetometry.report(output=out, dates=rows) == []


def test_a_patients_row_dates_only_the_pregnancy_that_it_falls_in(tmp_path, out, table):
    for day in (60, 210, 800):
        scanned(tmp_path / f"in/{day}", day)
    fetometry.report(tmp_path / "in", out, dates=table(f"Patient ID,EDD\nP1,{DUE}"))
    assert sorted(due_dates(out), key=str) == ["", DUE, DUE]


def test_a_patients_crl_must_say_which_visit_it_is_of(tmp_path, out, table):
    scanned(tmp_path / "in/a", 87), scanned(tmp_path / "in/b", 200)
    with pytest.raises(UsageError, match="fits several exams"):
        fetometry.report(tmp_path / "in", out, dates=table("patient_id,crl_mm\nP1,60"))
    rows = table(f"patient_id,crl_mm,scan_date\nP1,60,{START + timedelta(87)}")
    assert [row["crl_mm"] for row in fetometry.report(tmp_path / "in", out, dates=rows)] == [
        60,
        None,
    ]


def test_a_row_for_an_id_that_two_women_have_dates_neither(tmp_path, out, table):
    rows = table(f"patient_id,edd\nP1,{DUE}")
    fetometry.report(scanned(tmp_path / "a", IssuerOfPatientID="NORTH"), out, dates=rows)
    (row,) = fetometry.report(scanned(tmp_path / "b", 160, IssuerOfPatientID="SOUTH"), out)
    assert (due_dates(out), "row-fits-two-women" in row["reason_codes"]) == (["", ""], True)
    with pytest.raises(UsageError, match="row 2: two women"):
        fetometry.report(tmp_path / "a", out, dates=rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("folder,lmp\na,2026-01-01\nb,01/02/2026", "row 3: '01/02/2026' is ambiguous"),
        ("folder,lmp\nin,2026-01-01", "row 2: this fits several exams"),
        ("folder,crl_mm\na,600", "row 2: 600"),
        ("folder,accession,lmp\na,,2026-01-15\n,ACC154,2026-01-05", "rows 2 and 3: both fit"),
        ("folder,mrn,lmp\na,,2026-01-15\n,P1,2026-01-05", "rows 2 and 3: both fit"),
        ("mrn,lmp\nP1,2026-01-15\nP1,2026-01-05", "rows 2 and 3: both fit"),
        ("folder,mrn,lmp\nb,,2026-01-05\na,P2,2026-01-05", "row 3: .* another patient ID"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused_whole(tmp_path, out, table, content, message):
    scanned(tmp_path / "in/a"), scanned(tmp_path / "in/b", 160, "P2")
    fetometry.report(tmp_path / "in", out)
    with pytest.raises(UsageError, match=message):
        fetometry.report(tmp_path / "in", out, dates=table(content))
    assert fetometry.report(output=out) == []


def test_a_label_links_folders_and_is_kept_only_as_a_hash(tmp_path, out, table):
    for seed, name in enumerate("abc"):
        plain(tmp_path / "in" / name, seed)
    rows = table("Our dates\nFolder;Pregnancy\nin\\a/;Planted\nb;planted \nc;Other")
    a, b, c = (row["pregnancy_code"] for row in fetometry.report(tmp_path / "in", out, dates=rows))
    assert a == b != c
    assert not files_holding(out, "Planted", "planted")


def test_a_workbooks_date_cells_are_never_ambiguous(tmp_path, out):
    book = openpyxl.Workbook()
    for row in (["Accession", "LMP"], [2041, date(2026, 2, 1)]):
        book.active.append(row)
    book.save(tmp_path / "dates.xlsx")
    fetometry.report(
        scanned(tmp_path / "in", AccessionNumber="2041"), out, dates=tmp_path / "dates.xlsx"
    )
    assert due_dates(out) == [date(2026, 2, 1) + timedelta(280)]


def test_an_audit_uses_and_remembers_the_same_dates(tmp_path, out, table):
    fetometry.audit(scanned(tmp_path / "in"), out, dates=table(f"patient_id,edd\nP1,{DUE}"))
    assert fetometry.report(output=out)[0]["dates_edd"] == DUE
