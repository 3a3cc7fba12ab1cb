"""Each fetus of a multiple pregnancy is followed by itself."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetometry.exams.assessment import assessed_exams
from fetometry.exams.facts import PatientFacts, record_key
from fetometry.formulas.published_charts import DEFAULT_CHARTS, SIZE_CHARTS
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, START, alone, on, sizes_at, visit_on

STATED = Header(twins=True)
ASKED = Header(twins=True, twins_in_question=True)


def report(count=None, written="", **values):
    return ScannerReport(Header(), values, written=written, stated_fetuses=count)


def twins_on(day, a_z=0.0, b_z=0.0, **supplied):
    both = report(A=sizes_at(day, a_z), B=sizes_at(day, b_z))
    return visit_on(day, {}, reports=[both], **supplied)


def assessed(*visits):
    exams = assessed_exams(PatientFacts(visits), DEFAULT_CHARTS)
    return [exams[visit.number] for visit in visits]


def counts(*visits):
    return [exam.visit.fetus_count for exam in assessed(*visits)]


def codes(fetus):
    return [note.code for note in fetus.notes]


def with_images(visit, **sizes_by_letter):
    """Those under `nobody` are not assigned."""
    records = []
    assigned = {}
    for letter, sizes_mm in sizes_by_letter.items():
        for record in visit_on(visit.number, sizes_mm).records:
            records.append(replace(record, digest=f"{letter} {record.digest} {len(records)}"))
            assigned |= {} if letter == "nobody" else {record_key(records[-1]): letter}
    return replace(visit, records=tuple(records), assigned=assigned)


@given(st.integers(24 * 7, 38 * 7), st.floats(-2.5, 2), st.floats(-2.5, 2), st.booleans())
@settings(max_examples=30, derandomize=True, deadline=None)
def test_each_twin_has_what_it_would_have_alone(day, a_z, b_z, is_b_first):
    sizes = {"A": sizes_at(day, a_z), "B": sizes_at(day, b_z)}
    reports = [
        report(A=sizes["A"], written="2"),
        report(B=sizes["B"], written=f"{3 - 2 * is_b_first}"),
    ]
    (exam,) = assessed(visit_on(day, {}, reports=reports, edd=DUE))
    assert [fetus.label for fetus in exam.fetuses] == ["A", "B"]
    for fetus in exam.fetuses:
        single = alone(day, sizes[fetus.label], edd=DUE)
        assert fetus.weight.grams == pytest.approx(single.weight.grams, rel=0.002)
        assert fetus.ranks["AC"].z == pytest.approx(single.ranks["AC"].z, abs=0.02)
        assert "multiple" in fetus.flags


@pytest.mark.parametrize(("b_z", "is_discordant"), [(-1.45, False), (-1.65, True)])
def test_discordance_is_of_the_larger_weight_and_flags_both_from_20_percent(b_z, is_discordant):
    (exam,) = assessed(twins_on(224, 0, b_z))
    larger, smaller = (fetus.weight.grams for fetus in exam.fetuses)
    assert exam.discordance_percent == pytest.approx(100 * (larger - smaller) / larger, abs=0.05)
    assert 17 < exam.discordance_percent < 23
    assert ["discordant" in fetus.flags for fetus in exam.fetuses] == [is_discordant] * 2


def test_each_has_its_own_growth_line():
    _, later = assessed(twins_on(168, 0, 1, edd=DUE), twins_on(224, 0, -1))
    assert ["slowing" in fetus.flags for fetus in later.fetuses] == [False, True]
    assert [round(fetus.earlier[0]["AC"].z) for fetus in later.fetuses] == [0, 1]


@pytest.mark.parametrize("larger", "AB")
def test_they_share_the_due_date_of_the_larger_crl(larger):
    crl_mm = SIZE_CHARTS["intergrowth"]["CRL"].value(0, age_days=84)
    lengths = {letter: {"CRL": crl_mm if letter == larger else 45.0} for letter in "AB"}
    _, later = assessed(visit_on(84, {}, reports=[report(**lengths)]), twins_on(224))
    assert (later.dating.source, later.dating.start) == ("CRL", START)


def test_a_crl_that_the_user_gives_dates_twins_that_cannot_be_told_apart():
    _, later = assessed(visit_on(87, {}, STATED, [report(2)], crl_mm=60), twins_on(224))
    assert later.dating.source == "CRL"


def test_the_smaller_twin_does_not_question_the_period():
    (exam,) = assessed(twins_on(140, 0, -3.5, lmp=START))
    assert [fetus.redating for fetus in exam.fetuses] == [None, None]
    assert alone(140, sizes_at(140, -3.5), lmp=START).redating


def test_only_assigned_images_count_and_only_for_their_fetus():
    visit = with_images(twins_on(224, edd=DUE), B={"AC": 240}, nobody={"AC": 300, "HC": 320})
    first, second = assessed(visit)[0].fetuses
    assert {size.origin for size in first.sizes.values()} == {"scanner"}
    assert (second.sizes["AC"].value_mm, second.sizes["HC"].origin) == (240, "scanner")
    assert "unassigned-images" in codes(first)


def test_images_alone_tell_twins_apart_once_they_are_assigned():
    visit = with_images(visit_on(224, {}, edd=DUE), A=sizes_at(224), B=sizes_at(224, -2.2))
    (exam,) = assessed(visit)
    assert ["below-3rd" in fetus.flags for fetus in exam.fetuses] == [False, True]


def test_a_twin_with_no_values_has_a_row_that_is_not_assessed():
    (exam,) = assessed(visit_on(224, {}, reports=[report(B=sizes_at(224))], edd=DUE))
    assert [(fetus.label, bool(fetus.assessed)) for fetus in exam.fetuses] == [
        ("A", False),
        ("B", True),
    ]
    assert exam.discordance_percent is None


def test_the_mothers_values_are_every_fetuss_and_a_heart_rate_is_not():
    values = {
        "": {"uterine_left_pi": 0.9, "uterine_right_pi": 1.2, "heart_rate_bpm": 130.0},
        "A": {"cervix_mm": 22.0, "umbilical_pi": 1.0},
        "B": {"umbilical_pi": 1.7},
    }
    _, second = assessed(visit_on(224, {}, reports=[report(**values)]))[0].fetuses
    found = second.facts.observations
    assert (found["uterine_pi"], found["cervix_mm"], found["umbilical_pi"]) == (1.05, 22, 1.7)
    assert "heart_rate_bpm" not in found
    assert "values-of-no-fetus" in codes(second)


def test_labels_that_are_no_letters_still_part_the_twins_and_the_report_says_so():
    values = {"91c0": sizes_at(224), "3f2a": sizes_at(224, -2)}
    (exam,) = assessed(visit_on(224, {}, reports=[report(**values)]))
    assert [fetus.label for fetus in exam.fetuses] == ["A", "B"]
    assert "lettered-here" in codes(exam.fetuses[0])


# How many there are


@pytest.mark.parametrize(
    ("header", "reports", "count"),
    [
        (ASKED, [], 2),
        (ASKED, [report(1)], 1),
        (ASKED, [report(3)], 3),
        (STATED, [report(1)], 2),
        (Header(), [report(A={"HC": 175.0})], 1),
        (Header(), [report(1, B={"HC": 175.0})], 2),
    ],
)
def test_a_count_of_one_settles_only_words_that_ask(header, reports, count):
    assert counts(visit_on(140, sizes_at(140), header, reports)) == [count]


def test_a_later_count_answers_an_earlier_question():
    asked = visit_on(140, sizes_at(140), ASKED)
    assert counts(asked, visit_on(196, sizes_at(196), reports=[report(1)])) == [1, 1]


def test_twins_at_one_visit_are_twins_at_all_though_a_scanner_counts_one():
    plain = visit_on(140, sizes_at(140), reports=[report(1)])
    assert counts(plain, twins_on(196), visit_on(224, sizes_at(224))) == [2, 2, 2]


def test_a_reviewers_number_settles_its_visit_and_later_ones():
    settled = visit_on(196, sizes_at(196), STATED, [report(2)], fetuses=1)
    later = visit_on(224, sizes_at(224), STATED)
    assert counts(twins_on(140), settled, later) == [2, 1, 1]
    assert assessed(settled, later)[1].fetuses[0].weight
    assert counts(settled, twins_on(224)) == [1, 2]
    assert counts(visit_on(140, sizes_at(140)), visit_on(196, sizes_at(196), fetuses=3)) == [3, 3]


def test_set_to_one_a_report_of_two_gives_no_sizes():
    (fetus,) = assessed(twins_on(224, 0, -2, fetuses=1, lmp=on(0)))[0].fetuses
    assert (fetus.sizes, "values-of-several" in codes(fetus)) == ({}, True)
