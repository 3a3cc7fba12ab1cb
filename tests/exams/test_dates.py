from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.errors import UsageError
from fetometry.exams.supplied import Supplied
from fetometry.pipeline.dates_table import DatedExam, DatesTable
from fetometry.tables.dates import parse_date
from fetometry.tables.matching import ExamKey

SPELLINGS = (
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y/%m/%d 00:00:00",
    "%d %B %Y",
    "%b %d, %Y",
    "%d-%b-%y",
    "%d%b%Y",
)
days = st.dates(date(2000, 1, 1), date(2060, 1, 1))


@given(days, st.sampled_from(SPELLINGS))
def test_clear_spellings_are_read(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(days, st.sampled_from(("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%y-%m-%d")))
def test_a_numeric_date_is_right_or_refused(day, spelling):
    try:
        assert parse_date(day.strftime(spelling)) == day
    except UsageError as error:
        assert "ambiguous" in str(error)
        assert day.day <= 12 or "%y" in spelling


@pytest.mark.parametrize(
    "text", ["", "soon", "2026-02-30", "46023", "2026-13-01", "1/2", "2026-01-" + "9" * 20]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(UsageError, match="not a date"):
        parse_date(text)


def exam(study_uid=None, accession=None, folder="/x", **details):
    return DatedExam(ExamKey(study_uid, accession, Path(folder)), **details)


def supplied(folder, content, *exams):
    (folder / "dates.csv").write_text(content)
    return DatesTable(folder / "dates.csv").for_exams(exams, str.upper)


def test_rows_name_exams_three_ways(tmp_path):
    rows = "Our dates\nStudy UID;Accession No;Folder;LMP;Due date;Scan date\n"
    rows += "1.2;;;2026-01-01;;\n;A7;;;8 Oct 2026;\n;;b\\c/;13.01.2026;;2026-05-01"
    exams = exam("1.2"), exam("1.3", "a7"), exam(folder="/a/B/c"), exam(folder="/c")
    assert supplied(tmp_path, rows, *exams) == [
        Supplied(lmp=date(2026, 1, 1)),
        Supplied(edd=date(2026, 10, 8)),
        Supplied(lmp=date(2026, 1, 13), scan_date=date(2026, 5, 1)),
        Supplied(),
    ]


def test_a_folder_names_the_study_below_it_and_unused_rows_are_noted(tmp_path, caplog):
    rows = "folder,lmp\nward,2026-01-01\ntypo,2026-01-02"
    (found,) = supplied(tmp_path, rows, exam("1.2", folder="/ward/series1"))
    assert found.lmp == date(2026, 1, 1)
    assert "not used: 3" in caplog.text


def test_refusals_name_the_row(tmp_path):
    with pytest.raises(UsageError, match="row 3: '01/02/2026' is ambiguous"):
        supplied(tmp_path, "folder,lmp\na,2026-01-01\nb,01/02/2026")
    with pytest.raises(UsageError, match="row 2: this fits several exams"):
        supplied(tmp_path, "folder,lmp\nx,2026-01-01", exam("1"), exam("2"))
    with pytest.raises(UsageError, match="row 2: 600"):
        supplied(tmp_path, "folder,crl_mm\nx,600")


def test_two_rows_that_fit_one_exam_are_both_named(tmp_path):
    deep = exam("1.2", folder="/patients/7/2")
    with pytest.raises(UsageError, match="rows 2 and 3: both fit"):
        supplied(tmp_path, "folder,lmp\n2,2026-01-15\n7,2026-01-05", deep)
    (agreed,) = supplied(tmp_path, "folder,lmp\n2,2026-01-05\n7,2026-01-05", deep)
    assert agreed.lmp == date(2026, 1, 5)


def test_a_patients_row_dates_only_the_pregnancy_that_it_falls_in(tmp_path):
    days = date(2026, 3, 1), date(2026, 8, 1), date(2028, 3, 1)
    visits = [exam(f"1.{n}", patient="P1", scan_date=day) for n, day in enumerate(days)]
    found = supplied(tmp_path, "Patient ID,EDD\np1,2026-10-08", *visits)
    assert [each.edd for each in found] == [date(2026, 10, 8), date(2026, 10, 8), None]


def test_a_patients_crl_must_say_which_visit_it_is_of(tmp_path):
    days = date(2026, 3, 1), date(2026, 8, 1)
    visits = [exam(f"1.{n}", patient="P1", scan_date=day) for n, day in enumerate(days)]
    with pytest.raises(UsageError, match="fits several exams"):
        supplied(tmp_path, "patient_id,crl_mm\np1,60", *visits)
    found = supplied(tmp_path, "patient_id,crl_mm,scan_date\np1,60,2026-03-01", *visits)
    assert [each.crl_mm for each in found] == [60, None]


def test_a_label_links_folders_and_is_kept_only_as_a_hash(tmp_path):
    rows = "folder,pregnancy\na,Smith\nb,smith \nc,Jones"
    a, b, c = supplied(tmp_path, rows, *(exam(folder=f"/{name}") for name in "abc"))
    assert a.pregnancy == b.pregnancy != c.pregnancy
    assert a.pregnancy.isupper()


def test_a_workbooks_date_cells_are_never_ambiguous(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Accession", "LMP"], [2041, date(2026, 2, 1)]):
        book.active.append(row)
    book.save(tmp_path / "dates.xlsx")
    (found,) = DatesTable(tmp_path / "dates.xlsx").for_exams([exam("1.2", "2041")], str)
    assert found.lmp == date(2026, 2, 1)
