"""Where one pregnancy ends and her next begins."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.exams.facts import ExamFacts
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, START, follow, linked, on, said, sizes_at, visit_on

# By Hadlock 1992, these lengths are of 7, 10 and 12 weeks.
CRL_MM = {49: 9.6, 70: 31.3, 84: 53.5}


def embryo(day, age_days, **details):
    return visit_on(day, {}, crl_mm=CRL_MM[age_days], **details)


def count(*exams):
    return len(linked(exams))


# After an early loss


def test_the_pregnancy_after_a_loss_is_dated_by_itself_and_its_fetus_is_not_small():
    lost = embryo(49, 49, edd=DUE)
    exams = [lost, embryo(139, 84), visit_on(251, sizes_at(196))]
    assert linked(exams) == [[49], [139, 251]]
    last = follow(exams)[-1]
    assert (last.dating.source, last.flags) == ("CRL", [])
    assert last.age_by_dates_days == pytest.approx(196, abs=1)


@pytest.mark.parametrize(("days_behind", "pregnancies"), [(-7, 1), (4, 1), (20, 1), (21, 2)])
def test_a_crl_three_weeks_behind_an_earlier_one_is_another_embryos(days_behind, pregnancies):
    assert count(embryo(49, 49), embryo(84 + days_behind, 84)) == pregnancies


@given(st.sampled_from([49, 70]), st.sampled_from([70, 84]), st.integers(21, 200))
def test_however_long_after(first_age, next_age, days_behind):
    assert count(embryo(first_age, first_age), embryo(next_age + days_behind, next_age)) == 2


def test_the_crl_may_be_the_scanners_or_from_calipers_and_need_not_be_at_the_first_visit():
    report = ScannerReport(Header(), {"": {"CRL": CRL_MM[49]}})
    exams = visit_on(40, {}), visit_on(49, {}, reports=[report]), visit_on(119, {"CRL": CRL_MM[84]})
    assert linked(exams) == [[40, 49], [119]]


def test_twins_after_a_loss_are_another_pregnancy():
    twins = visit_on(119, {"CRL": CRL_MM[84]}, Header(twins=True))
    assert count(embryo(49, 49), twins) == 2


def test_a_crl_copied_into_a_later_scans_report_is_no_new_embryo():
    copied = ScannerReport(Header(), {"": {"CRL": CRL_MM[84]}})
    assert count(embryo(84, 84), visit_on(140, sizes_at(140), reports=[copied])) == 1


def test_the_users_label_holds_a_pregnancy_together_and_two_labels_part_it():
    assert count(embryo(49, 49, pregnancy="a"), embryo(119, 84, pregnancy="a")) == 1
    assert count(embryo(49, 49, pregnancy="a"), embryo(84, 84, pregnancy="b")) == 2


# By size and by time


@pytest.mark.parametrize(("days_behind", "pregnancies"), [(56, 1), (57, 2)])
def test_a_fetus_over_eight_weeks_behind_is_another(days_behind, pregnancies):
    # By Hadlock 1984, a head of 177 mm is of 141 days.
    later = visit_on(141 + days_behind, {"HC": 177})
    assert count(embryo(49, 49), later) == pregnancies


@pytest.mark.parametrize(("days_behind", "pregnancies"), [(84, 1), (85, 2)])
def test_but_the_next_pregnancy_starts_after_the_last_scan_of_this_one(days_behind, pregnancies):
    later = visit_on(141 + days_behind, {"HC": 177})
    assert count(embryo(49, 49), embryo(84, 84), later) == pregnancies


@pytest.mark.parametrize(("start", "pregnancies"), [(99, 1), (100, 2)])
def test_so_too_where_the_earlier_scans_show_no_age(start, pregnancies):
    later = visit_on(141 + start, {"HC": 177})
    assert count(visit_on(50, {}), visit_on(100, {}), later) == pregnancies


@pytest.mark.parametrize(("day", "pregnancies"), [(336, 1), (337, 2)])
def test_a_pregnancy_lasts_44_weeks_and_4_more_as_size_may_mislead(day, pregnancies):
    assert count(embryo(84, 84), visit_on(day, {})) == pregnancies


@pytest.mark.parametrize(("day", "pregnancies"), [(318, 1), (319, 2)])
def test_with_no_age_it_lasts_44_weeks_from_its_first_scan(day, pregnancies):
    assert count(visit_on(10, {}), visit_on(100, {}), visit_on(day, {})) == pregnancies


def test_no_label_makes_it_last_longer():
    assert count(embryo(84, 84, pregnancy="a"), visit_on(400, {}, pregnancy="a")) == 2


@pytest.mark.parametrize(
    "details",
    [
        {"lmp": START},
        {"edd": DUE},
        {"reports": [ScannerReport(Header(), edd=DUE.isoformat())]},
        {"reports": [ScannerReport(Header(lmp=START.isoformat()))]},
        {"reports": [ScannerReport(Header(), edd=on(400).isoformat())], "edd": DUE},
    ],
)
def test_with_no_sizes_its_dates_say_when_it_began(details):
    first = visit_on(100, {}, **details)
    assert [count(first, visit_on(day, {})) for day in (336, 337)] == [1, 2]


def test_a_visit_joins_her_latest_pregnancy():
    days = 84, 484, 884, 900
    exams = [*(embryo(day, 84) for day in days[:3]), visit_on(days[3], {})]
    assert linked(exams) == [[84], [484], [884, 900]]


def test_a_visit_with_no_day_stands_alone_unless_it_is_labelled():
    assert count(embryo(84, 84), ExamFacts(1), ExamFacts(2)) == 3
    labelled = ExamFacts(1, statements=(said(pregnancy="a"),))
    exams = labelled, embryo(84, 84, pregnancy="a"), replace(labelled, number=2)
    assert linked(exams) == [[84, 1, 2]]


def test_a_scan_of_something_else_does_not_come_between_two_visits():
    thyroid = visit_on(100, {"HC": 177}, Header(subject="other"))
    assert linked([embryo(84, 84), thyroid, visit_on(141, {"HC": 177})]) == [[84, 141], [100]]
