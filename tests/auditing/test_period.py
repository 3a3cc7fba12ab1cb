from datetime import date

import pytest

import fetometry
from fetometry.auditing.period import Period
from fetometry.errors import UsageError
from tests.auditing.test_counting import text_of
from tests.helpers import cli, csv_rows


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("2028-02-01", "29.02.2028"),
        ("1 Feb 2028", date(2028, 2, 29)),
        ("2028-02", "02/2028"),
        ("February 2028", " feb-2028"),
    ],
)
def test_days_and_months_are_taken_as_they_are_typed(first, last):
    period = Period.typed(first, last)
    assert period == Period(date(2028, 2, 1), date(2028, 2, 29))
    days = date(2028, 1, 31), period.first, period.last, date(2028, 3, 1), None
    assert [why and why.name for why in map(period.why_left_out, days)] == [
        *("BEFORE", None, None, "AFTER", "UNDATED")
    ]


@pytest.mark.parametrize(
    ("first", "message"),
    [("01/02/2026", "ambiguous"), ("2026-13", "not a month"), ("2027-01-01", "swap"), ("", "date")],
)
def test_a_period_that_cannot_be_right_is_refused_before_any_work(tmp_path, first, message):
    with pytest.raises(UsageError, match=message):
        fetometry.audit(tmp_path, tmp_path / "out", from_date=first, to_date="2026-12-31")
    assert not (tmp_path / "out").exists()


def test_the_page_says_which_exams_the_period_left_out(demo_folder, exam, tmp_path):
    out = tmp_path / "out"
    (demo_folder / "clinic-results").copy(out)
    days = {row["exam_code"]: row["scan_date"] for row in csv_rows(out / "exams.csv")}
    before = sum(day < "2025-07-01" for day in days.values())
    after = sum(day > "2025-09-30" for day in days.values())
    period = "--from", "1 July 2025", "--to", "2025-09"
    cli("audit", demo_folder / "clinic", exam[0], "-o", out, *period)
    page = text_of(out)
    assert f"Exams: {len(days) - before - after} ·" in page
    assert f"{before} before the period, {after} after the period, 1 with no date." in page
    assert f"1 with no date exam-{len(days) + 1:04d}" in page
    assert {row["month"] for row in csv_rows(out / "trend.csv")} == {
        *("2025-07", "2025-08", "2025-09")
    }
