from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.errors import UsageError
from fetometry.obstetrics.dates import Dates, DatesTable, parse_date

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


def table(folder, content):
    (folder / "dates.csv").write_text(content)
    return DatesTable(folder / "dates.csv")


def test_rows_name_exams_three_ways(tmp_path):
    rows = "Our dates\nStudy UID;Accession No;Folder;LMP;Due date;Scan date\n"
    rows += "1.2;;;2026-01-01;;\n;A7;;;8 Oct 2026;\n;;b\\c/;13.01.2026;;2026-05-01"
    exams = [
        ("1.2", None, Path("/x")),
        ("1.3", "a7", Path("/x")),
        (None, None, Path("/a/B/c")),
        (None, None, Path("/c")),
    ]
    assert table(tmp_path, rows).for_exams(exams) == [
        Dates(date(2026, 1, 1), "LMP"),
        Dates(date(2026, 1, 1), "due date"),
        Dates(date(2026, 1, 13), "LMP", date(2026, 5, 1)),
        Dates(),
    ]


def test_a_folder_names_the_study_below_it_and_unused_rows_are_noted(tmp_path):
    dates = table(tmp_path, "folder,lmp\nward,2026-01-01\ntypo,2026-01-02")
    assert dates.for_exams([("1.2", None, Path("/ward/series1"))])[0].lmp == date(2026, 1, 1)
    assert dates.unused_rows == [3]


def test_refusals_name_the_row(tmp_path):
    with pytest.raises(UsageError, match="row 3: '01/02/2026' is ambiguous"):
        table(tmp_path, "folder,lmp\na,2026-01-01\nb,01/02/2026")
    with pytest.raises(UsageError, match="row 2: this fits several exams"):
        table(tmp_path, "folder,lmp\na,2026-01-01").for_exams(
            [("1", None, Path("/a")), ("2", None, Path("/a"))]
        )


def test_two_rows_that_fit_one_exam_are_both_named(tmp_path):
    exam = [("1.2", None, Path("/patients/7/2"))]
    with pytest.raises(UsageError, match="rows 2 and 3: both fit"):
        table(tmp_path, "folder,lmp\n2,2026-01-15\n7,2026-01-05").for_exams(exam)
    (agreed,) = table(tmp_path, "folder,lmp\n2,2026-01-05\n7,2026-01-05").for_exams(exam)
    assert agreed.lmp == date(2026, 1, 5)


def test_a_workbooks_date_cells_are_never_ambiguous(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Accession", "LMP"], [2041, date(2026, 2, 1)]):
        book.active.append(row)
    book.save(tmp_path / "dates.xlsx")
    (found,) = DatesTable(tmp_path / "dates.xlsx").for_exams([("1.2", "2041", Path("/x"))])
    assert found.lmp == date(2026, 2, 1)
