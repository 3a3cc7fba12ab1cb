"""What users say of an exam."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.errors import UsageError
from fetometry.exams.supplied import Statement, Supplied
from tests.exams.visits import DUE, START, on, said


def standing(*statements):
    return Supplied.standing(statements)


def test_the_later_statement_stands_and_leaves_the_other_fields_alone():
    earlier, later = said(1, edd=DUE, crl_mm=50, scan_date=on(80)), said(2, crl_mm=55)
    expected = Supplied(edd=DUE, crl_mm=55, scan_date=on(80))
    assert standing(earlier, later) == standing(later, earlier) == expected


def test_a_last_period_and_a_due_date_replace_each_other():
    assert standing(said(1, edd=DUE), said(2, lmp=on(9))) == Supplied(lmp=on(9))
    assert standing(said(1, lmp=on(9)), said(2, edd=DUE)) == Supplied(edd=DUE)


def test_of_the_two_in_one_table_the_due_date_stands():
    rows = said(4, edd=DUE), said(4, lmp=on(9))
    assert standing(*rows) == standing(*reversed(rows)) == Supplied(edd=DUE)


@pytest.mark.parametrize("empty", [None, ""])
def test_clearing_a_field_leaves_the_others_and_brings_back_no_older_value(empty):
    before = said(1, lmp=on(9), crl_mm=50), said(2, edd=DUE, crl_mm=55)
    assert standing(*before, Statement(3, {"crl_mm": empty})) == Supplied(edd=DUE)
    assert standing(*before, Statement(3, {"edd": empty})) == Supplied(crl_mm=55)


def test_a_cleared_field_can_be_given_again():
    statements = said(1, edd=DUE), Statement(2, {"edd": None}), said(3, edd=on(283))
    assert standing(*statements) == Supplied(edd=on(283))


def test_only_a_period_or_due_date_counts_as_dating():
    assert standing(said(2, edd=DUE), said(5, crl_mm=50)).dated_in == 2
    assert standing(said(5, crl_mm=50)).dated_in == 0


VALUES = st.sampled_from(
    [{"lmp": "2026-01-05"}, {"edd": "2026-10-08"}, {"edd": None}, {"crl_mm": 40}, {"crl_mm": None}]
)


@given(st.lists(VALUES, max_size=6), st.randoms())
def test_only_the_turns_matter_and_not_the_order_or_repeats(values, random):
    statements = [Statement(turn, each) for turn, each in enumerate(values, 1)]
    assert standing(*random.sample(statements * 2, 2 * len(values))) == standing(*statements)


def test_a_statement_holds_dates_as_text_and_gives_them_back():
    supplied = Supplied(lmp=START, scan_date=on(80), crl_mm=50.5, pregnancy="a", dated_in=3)
    fields = {"lmp": "2026-01-01", "scan_date": "2026-03-22", "crl_mm": 50.5, "pregnancy": "a"}
    assert supplied.given == fields
    assert Statement(1, fields).supplied == supplied


# Refusals


def test_a_period_and_a_due_date_together_must_be_280_days_apart():
    assert Supplied(lmp=START, edd=DUE).start == START
    for day in (279, 281):
        with pytest.raises(UsageError, match="disagree"):
            Supplied(lmp=START, edd=on(day))


@pytest.mark.parametrize("crl_mm", [0, 1.9, 130.1, -5, float("nan"), "50"])
def test_an_impossible_crl_is_refused(crl_mm):
    with pytest.raises(UsageError, match="no crown-rump length"):
        Supplied(crl_mm=crl_mm)


def test_the_shortest_and_longest_crl_are_taken():
    assert [Supplied(crl_mm=mm).crl_mm for mm in (2, 130)] == [2, 130]


# Which visits a patient's row is about


@pytest.mark.parametrize("row", [Supplied(lmp=START), Supplied(edd=DUE)])
def test_dates_cover_44_weeks_from_the_period(row):
    assert [row.covers(on(day)) for day in (0, 1, 308, 309)] == [False, True, True, False]


def test_a_scan_date_covers_that_day_alone():
    row = Supplied(edd=DUE, scan_date=on(140))
    assert [row.covers(on(day)) for day in (139, 140, 141)] == [False, True, False]


def test_where_either_has_no_date_nothing_keeps_them_apart():
    assert Supplied(edd=DUE).covers(None)
    assert Supplied(crl_mm=50).covers(on(900))
