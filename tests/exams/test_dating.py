"""Which source dates a pregnancy, and when its dates may be questioned."""

from dataclasses import replace

import pytest

from fetometry.exams.supplied import Supplied
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import (
    DUE,
    START,
    alone,
    follow,
    on,
    reasons,
    sentences,
    summarise,
    visit_on,
)
from tests.helpers import record_of

# By Hadlock 1984, in days: 8.14 + 0.753 AC + 0.0036 AC², in centimetres and weeks.
AC_MM = {126: 123.6, 140: 147.1, 153: 168.6, 154: 170.2, 196: 236.9}


def sized(day, age_days=None, **details):
    return visit_on(day, {"AC": AC_MM[age_days or day]}, **details)


def dating_of(*exams):
    dating = follow(exams)[-1].dating
    return dating and (dating.source, (dating.start - START).days)


def report(edd=None, lmp=None):
    header = Header(lmp=None if lmp is None else on(lmp).isoformat())
    return [ScannerReport(header, edd=edd and on(edd).isoformat())]


# The order of sources


def test_the_users_due_date_comes_before_the_scanners():
    first = sized(140, reports=report(edd=285))
    assert dating_of(first, sized(196, edd=DUE)) == ("due date", 0)
    assert dating_of(first, visit_on(92, {}, crl_mm=60)) == ("due date in the scanner's report", 5)


def test_the_users_period_comes_before_the_scanners_and_that_before_a_headers():
    header = Header(lmp=on(3).isoformat())
    assert dating_of(sized(140, header=header)) == ("LMP in the DICOM header", 3)
    assert dating_of(sized(140, header=header, reports=report())) == ("LMP in the DICOM header", 3)
    both = {"header": header, "reports": report(lmp=2)}
    assert dating_of(sized(140, **both)) == ("LMP in the scanner's report", 2)
    assert dating_of(sized(140, **both, lmp=on(1))) == ("LMP", 1)


def test_the_earliest_crl_dates_it_and_has_no_centile_of_its_own():
    # INTERGROWTH-21st gives 59 days for 15 mm, and 87 for 60 mm.
    first, second = follow([visit_on(59, {}, crl_mm=15), visit_on(90, {}, crl_mm=60)])
    assert (first.dating.start, first.dating.scan_date) == (START, on(59))
    assert (first.ranks, reasons(first)) == ({}, ["dated-here"])
    assert second.ranks["CRL"].age_days == 90


def test_a_crl_comes_before_an_earlier_scans_other_sizes():
    assert dating_of(visit_on(85, {"AC": 55}), visit_on(87, {}, crl_mm=60)) == ("CRL", 0)


def test_a_first_scan_dates_later_visits_only_before_22_weeks():
    assert dating_of(sized(153), sized(196)) == ("first scan", 0)
    assert dating_of(sized(154), sized(196)) is None
    assert dating_of(sized(153)) is None


def test_a_scan_that_gives_no_age_is_passed_over():
    mixed = visit_on(120, {"HC": 100, "AC": 150})
    assert dating_of(visit_on(110, {}), mixed, sized(140), sized(196)) == ("first scan", 0)
    assert dating_of(visit_on(140, {}, lmp=START)) == ("LMP", 0)


# A last period against the first scan


@pytest.mark.parametrize(
    ("period", "expected"),
    [(-11, ("first scan", 0)), (-10, ("LMP", -10)), (10, ("LMP", 10)), (11, ("first scan", 0))],
)
def test_a_period_stands_within_acogs_threshold(period, expected):
    assert dating_of(sized(140, lmp=on(period)), sized(196)) == expected


@pytest.mark.parametrize(("period", "side"), [(-11, "small"), (11, "large")])
def test_one_that_does_not_is_named_with_what_it_would_mean(period, side):
    said = sentences(follow([sized(140, lmp=on(period)), sized(196)])[-1])
    assert f"{on(period)}, is 11 days from" in said
    assert f"already {side}" in said


@pytest.mark.parametrize(("period", "is_named"), [(7, False), (8, True)])
def test_a_crl_replaces_it_in_silence_where_they_agree(period, is_named):
    exam = alone(87, {}, crl_mm=60, lmp=on(period))
    assert (exam.dating.start, "period-not-used" in reasons(exam)) == (START, is_named)


def test_it_stands_where_it_puts_the_first_scan_at_22_weeks_as_the_fetus_may_be_small():
    assert dating_of(sized(153, 126, lmp=START), sized(223, 196)) == ("first scan", 27)
    assert dating_of(sized(154, 126, lmp=START), sized(224, 196)) == ("LMP", 0)


@pytest.mark.parametrize(
    ("day", "advice"),
    [
        (129, "may be large if the last period is certain: its size is 11 days ahead of"),
        (130, None),
        (150, None),
        (151, "may be small if the last period is certain: its size is 11 days behind"),
        (153, "consider re-dating"),
        (154, None),
        (155, "15 days behind the last period, over ACOG's 14-day threshold. The dates may also"),
    ],
)
@pytest.mark.parametrize("by", ["user", "scanner", "header"])
def test_an_only_scan_questions_a_period_beyond_the_threshold(day, advice, by):
    details = {
        "user": {"lmp": START},
        "scanner": {"reports": report(lmp=0)},
        "header": {"header": Header(lmp=START.isoformat())},
    }
    found = alone(day, {"AC": AC_MM[140]}, **details[by]).redating
    assert found is None if advice is None else advice in found


def test_from_22_weeks_it_does_not_advise_re_dating():
    assert "re-dating" not in alone(154, {"AC": AC_MM[126]}, lmp=START).redating


# Dates that cannot be used


@pytest.mark.parametrize(("day", "is_used"), [(0, False), (1, True), (308, True), (309, False)])
@pytest.mark.parametrize("dates", [{"lmp": START}, {"edd": DUE}])
def test_dates_must_put_the_scan_within_44_weeks(day, is_used, dates):
    exam = alone(day, {}, **dates)
    assert bool(exam.dating) == is_used
    assert (f"at day {day} of" in sentences(exam)) != is_used


def test_the_period_of_the_pregnancy_before_gives_way_to_one_that_is_possible():
    stale = sized(140, reports=report(lmp=-400))
    assert dating_of(stale, sized(196, reports=report(lmp=0))) == ("LMP in the scanner's report", 0)


@pytest.mark.parametrize(("days", "is_named"), [(-3, True), (-2, False), (2, False), (3, True)])
def test_dates_over_two_days_apart_are_named(days, is_named):
    sizes = {"AC": AC_MM[140]}
    due = alone(140, sizes, edd=DUE, reports=report(edd=280 + days))
    period = alone(140, sizes, lmp=START, reports=report(lmp=days))
    for exam in due, period:
        assert (
            ("dates-disagree" in reasons(exam)) == ("is 3 days from" in sentences(exam)) == is_named
        )


# The day of the scan


def scanned(*days, **fields):
    return [
        record_of("HC", 175, place, header=Header(scan_date=on(day).isoformat(), **fields))
        for place, day in enumerate(days)
    ]


def test_the_users_day_comes_before_the_headers():
    assert summarise(scanned(140), Supplied(scan_date=on(150))).visit.scan_date == on(150)


def test_a_report_gives_the_day_only_where_no_image_does():
    sent_later = ScannerReport(Header(scan_date=on(143).isoformat()))

    def day_of(records):
        exam = replace(visit_on(1, {}, reports=[sent_later]), records=tuple(records), statements=())
        return follow([exam])[0].visit.scan_date

    assert day_of([*scanned(140), record_of("AC", 150)]) == on(140)
    assert day_of([record_of("AC", 150)]) == on(143)


def test_headers_that_disagree_give_no_day_and_no_period():
    exam = summarise(scanned(140, 141), Supplied(edd=DUE))
    assert (exam.ranks, reasons(exam)[:2]) == ({}, ["headers-disagree", "no-scan-date"])
    assert exam.due_date_by_size(exam.fetus) is None
    periods = [*scanned(140, lmp="2026-01-01"), scanned(140, 140, lmp="2026-01-02")[1]]
    assert reasons(summarise(periods))[:2] == ["headers-disagree", "no-dates"]
    assert "headers-disagree" not in reasons(summarise(periods, Supplied(edd=DUE)))


def test_one_impossible_period_is_no_disagreement():
    exam = summarise(scanned(140, lmp="2024-01-01"))
    assert reasons(exam)[:2] == ["no-dates", "impossible-dates"]
    assert "The LMP in the DICOM header would put" in sentences(exam)


def test_a_disagreement_names_the_source_that_is_used_and_the_other():
    exam = alone(140, {}, edd=DUE, reports=report(edd=290))
    assert "The due date that is used is 10 days from another due date in the" in sentences(exam)


def test_the_due_date_by_size_is_this_scans_own():
    exam = alone(150, {"AC": AC_MM[140]}, edd=DUE)
    assert (exam.due_date_by_size(exam.fetus), exam.dating.due_date) == (on(290), DUE)
    empty = alone(150, {}, edd=DUE)
    assert empty.due_date_by_size(empty.fetus) is None
