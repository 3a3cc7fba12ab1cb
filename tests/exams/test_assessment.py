"""From all that is known under one ID to each woman's pregnancies."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.exams.assessment import assess, assessed_exams
from fetometry.exams.facts import ExamFacts, PatientFacts, exam_code, exam_number
from fetometry.exams.supplied import Statement
from fetometry.formulas.published_charts import DEFAULT_CHARTS
from fetometry.scans.scan import Header
from tests.exams.visits import (
    DUE,
    PSEUDONYMS,
    START,
    follow,
    linked,
    on,
    reasons,
    said,
    sizes_at,
    visit_on,
    woman,
)
from tests.helpers import record_of

ANNA = woman("Smith^Anna", "19900304")
GRACE = woman("Okafor^Grace", "19950607")


def exams_of(*identities):
    """Four weeks apart, with sizes that would suit one pregnancy."""
    days = 140, 168, 196
    return [
        visit_on(day, sizes_at(day), identity=identity, edd=DUE)
        for day, identity in zip(days, identities, strict=False)
    ]


def due_dates(exams, *rows):
    return [exam.dating and exam.dating.due_date for exam in follow(exams, statements=rows)]


def saying(exam, *statements):
    return replace(exam, statements=exam.statements + statements)


# Why exams are parted


def test_one_womans_exams_are_linked_with_nothing_to_explain():
    exams = exams_of(ANNA, woman("Jones^Hannah", "19900304"), woman())
    assert linked(exams) == [[140, 168, 196]]
    assert list(map(reasons, follow(exams))) == [[], [], []]


@pytest.mark.parametrize(
    ("one", "other", "why"),
    [
        (ANNA, woman("Smith^Anna", "19950607"), ["other-birth-date"]),
        (ANNA, woman("Smith^Anna", "19950607", "North"), ["other-birth-date"]),
        (ANNA, woman("Okafor^Grace"), ["other-name"]),
        (woman("Smith^Anna", "", "North"), woman("Okafor^Grace", "", "North"), ["other-name"]),
        (woman("Smith^Anna", "", "North"), woman("Okafor^Grace", "", "South"), []),
    ],
)
def test_both_women_are_told_why_unless_their_ids_have_two_issuers(one, other, why):
    exams = exams_of(one, other)
    assert linked(exams) == [[140], [168]]
    assert list(map(reasons, follow(exams))) == [why, why]


def test_an_exam_that_could_be_of_either_woman_stands_alone_and_says_so():
    exams = exams_of(ANNA, GRACE, woman())
    assert linked(exams) == [[140], [168], [196]]
    hers, _, unclear = map(reasons, follow(exams))
    assert (hers, unclear) == (["other-birth-date", "unclear-patient"], ["unclear-patient"])


def test_two_exams_that_could_be_of_either_woman_are_not_one_pregnancy():
    unclear = [visit_on(day, sizes_at(day), identity=woman()) for day in (196, 224)]
    assert [196, 224] not in linked([*exams_of(ANNA, GRACE), *unclear])


def test_two_exams_with_one_birth_date_stay_linked_whoever_else_she_might_be():
    nameless = woman(born="19900304")
    others = [visit_on(day, {}, identity=woman(name)) for day, name in ((1, "Smith"), (2, "Jones"))]
    assert [140, 168] in linked([*exams_of(nameless, nameless), *others])


@pytest.mark.parametrize("patient_id", ["", "Anonymous"])
def test_exams_with_no_id_were_linked_by_the_user_whatever_their_names(patient_id):
    names = "Smith^Anna", "Okafor^Grace"
    assert linked(exams_of(*(woman(name, patient_id=patient_id) for name in names))) == [[140, 168]]


def test_over_forty_visits_cannot_be_one_womans():
    exams = [visit_on(day, {"AC": 150}, edd=DUE) for day in range(140, 181)]
    assert (len(linked(exams[:40])), len(linked(exams))) == (1, 41)
    assert "too-many-visits" in reasons(follow(exams)[0])


# A row that names only the patient


def test_a_row_dates_every_visit_of_the_pregnancy_that_it_suits_and_no_other():
    exams = [visit_on(day, sizes_at(day % 500)) for day in (168, 224, 668)]
    assert due_dates(exams, said(edd=DUE)) == [DUE, DUE, None]
    assert due_dates(exams, said(lmp=on(500))) == [None, None, on(780)]
    assert due_dates(exams, said(1, edd=DUE), said(2, edd=on(780))) == [DUE, DUE, on(780)]


@pytest.mark.parametrize("field", ["edd", "lmp"])
@pytest.mark.parametrize("patient", [None, ANNA.patient_id])
def test_a_lost_pregnancys_row_does_not_date_the_next_though_its_days_span_it(field, patient):
    def row(start):
        return said(**{field: on(start + 280 * (field == "edd"))}, patient=patient)

    exams = [visit_on(168, sizes_at(168)), visit_on(300, sizes_at(100))]
    assert due_dates(exams, row(0)) == [DUE, None]
    assert due_dates(exams, row(200)) == [None, on(480)]
    assert due_dates(exams, row(200), row(0)) == [DUE, on(480)]


def test_nor_does_a_row_that_has_both_dates():
    exams = [visit_on(168, sizes_at(168)), visit_on(300, sizes_at(100))]
    assert due_dates(exams, said(lmp=START, edd=DUE, patient=ANNA.patient_id)) == [DUE, None]


def test_of_two_tables_rows_the_later_stands_though_the_earlier_is_nearer():
    exams = [visit_on(168, sizes_at(168))]
    assert due_dates(exams, said(1, edd=DUE), said(2, edd=on(300))) == [on(300)]


def test_a_row_gives_its_due_date_to_a_scan_with_no_day():
    assert due_dates([ExamFacts(1)], said(edd=DUE)) == [DUE]


def test_of_one_tables_rows_that_span_a_visit_the_nearest_dates_it():
    exams = [visit_on(250, sizes_at(140))]
    rows = said(edd=DUE), said(edd=on(390)), said(edd=on(500))
    assert due_dates(exams, *rows) == due_dates(exams, *reversed(rows)) == [on(390)]


def test_a_scan_with_no_day_or_of_something_else_takes_no_row_from_a_pregnancy():
    undated = ExamFacts(1, records=(record_of("HC", 175),))
    other = visit_on(150, sizes_at(140), Header(subject="other"))
    exams = [undated, other, visit_on(196, sizes_at(196))]
    assert due_dates(exams, said(edd=on(290)))[1:] == [None, on(290)]


def test_a_row_that_fits_two_women_dates_neither():
    exams = [visit_on(168, sizes_at(168), identity=ANNA), visit_on(196, {}, identity=GRACE)]
    for exam in follow(exams, statements=[said(edd=DUE)]):
        assert exam.dating is None
        assert "row-fits-two-women" in reasons(exam)


def test_a_rows_crl_is_one_visits():
    exams = [visit_on(87, {}), visit_on(196, sizes_at(196))]
    first, later = follow(exams, statements=[said(crl_mm=60, scan_date=on(87))])
    assert (first.sizes["CRL"].value_mm, later.age_by_dates_days) == (60, 196)
    assert "CRL" not in later.sizes
    assert not any("CRL" in exam.sizes for exam in follow(exams, statements=[said(crl_mm=60)]))


def test_the_later_word_stands_whether_it_was_said_of_the_patient_or_of_the_exam():
    exam = saying(visit_on(168, sizes_at(168)), said(2, edd=on(283)))
    assert due_dates([exam], said(1, edd=DUE)) == [on(283)]
    assert due_dates([exam], said(3, edd=DUE)) == [DUE]
    assert due_dates([exam], Statement(3, {"edd": None})) == [None]


@pytest.mark.parametrize("field", ["edd", "lmp"])
@pytest.mark.parametrize(("turns", "due"), [((2, 3), 283), ((3, 2), 280)])
def test_the_later_word_stands_whichever_visit_it_was_said_of(field, turns, due):
    exams = [
        saying(
            visit_on(day, sizes_at(day)), said(turn, **{field: on(start + 280 * (field == "edd"))})
        )
        for day, turn, start in zip((168, 196), turns, (0, 3), strict=True)
    ]
    assert due_dates(exams) == [on(due)] * 2


def test_a_due_date_outranks_a_later_last_period_that_was_said_of_another_visit():
    first = visit_on(168, sizes_at(168), edd=on(287))
    second = saying(visit_on(196, sizes_at(196)), said(2, lmp=START))
    assert due_dates([first, second]) == [on(287)] * 2


@pytest.mark.parametrize(
    ("identity", "due"), [(ANNA, DUE), (woman(patient_id=""), DUE), (woman(patient_id="P-2"), None)]
)
def test_an_exams_row_that_named_a_patient_lapses_when_its_id_is_corrected(identity, due):
    row = said(edd=DUE, patient=PSEUDONYMS.of_id("P-1"))
    assert due_dates([saying(visit_on(168, sizes_at(168), identity=identity), row)]) == [due]


# The same facts give the same results


def scan(day, start, z, identity, due_in_turn):
    exam = visit_on(start + day, sizes_at(day, z), identity=identity)
    return (
        saying(exam, said(due_in_turn, edd=on(start + 280 + due_in_turn))) if due_in_turn else exam
    )


SCANS = st.builds(
    scan,
    st.sampled_from([112, 140, 196, 224]),
    st.sampled_from([0, 28, 400]),
    st.sampled_from([-2.5, 0, 1.5]),
    st.sampled_from([ANNA, ANNA, woman(), GRACE]),
    st.integers(0, 3),
)


@given(st.lists(SCANS, min_size=2, max_size=5), st.randoms())
def test_the_order_of_exams_and_rows_does_not_matter(scans, random):
    exams = [
        replace(
            exam, number=n, records=tuple(replace(each, digest=f"{n}") for each in exam.records)
        )
        for n, exam in enumerate(scans)
    ]
    rows = [said(4, edd=on(681)), said(0, lmp=START)]
    in_order = PatientFacts(tuple(exams), tuple(rows))
    shuffled = PatientFacts(tuple(random.sample(exams, len(exams))), tuple(reversed(rows)))
    assert assessed_exams(shuffled, DEFAULT_CHARTS) == assessed_exams(in_order, DEFAULT_CHARTS)


def test_two_visits_on_one_day_keep_one_order():
    def visit(number, **header):
        exam = visit_on(140, sizes_at(140), Header(**header))
        return replace(exam, number=number)

    exams = [visit(1, instance_uid="1.9"), visit(2, instance_uid="1.2")]
    assert linked(exams) == linked(exams[::-1]) == [[2, 1]]


def test_a_pregnancy_has_the_code_of_its_first_stored_exam_and_its_visits_in_order_of_time():
    early, late = exams_of(ANNA, ANNA)
    (pregnancy,) = assess(PatientFacts((replace(late, number=7), early)), DEFAULT_CHARTS)
    assert (pregnancy.code, pregnancy.dating.due_date) == ("pregnancy-0007", DUE)
    found = [(exam.code, exam.place, exam.pregnancy_code) for exam in pregnancy.exams]
    assert found == [("exam-0140", 1, "pregnancy-0007"), ("exam-0007", 2, "pregnancy-0007")]
    assert exam_number(exam_code(12345)) == 12345


def test_a_changed_record_replaces_only_its_own_picture_in_its_own_exam():
    facts = PatientFacts(tuple(exams_of(ANNA, ANNA)))
    changed = record_of("HC", 180, exam_code="exam-0140")
    first, second = facts.with_record(changed).exams
    assert first.records == (changed, *facts.exams[0].records[1:])
    assert second == facts.exams[1]
