"""How many fetuses each visit of a pregnancy has. Counts and labels come before words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fetometry.anatomy.observations import OBSERVATIONS
from fetometry.exams.notes import Note, Why
from fetometry.exams.visit import Visit


def with_fetus_counts(visits: Sequence[Visit]) -> list[Visit]:
    """Return one pregnancy's visits, in order, each with the number of fetuses in force.

    Several at one visit are several at all, since a scanner's count is often left at one. A
    reviewer's number holds for its visit, and for later ones that count no more.
    """
    has_count_of_one = any(1 in (visit.counted_fetuses, visit.supplied.fetuses) for visit in visits)
    settled = list(_reviewers_counts(visits))
    shown = (
        count or _shown(visit, has_count_of_one=has_count_of_one)
        for visit, count in zip(visits, settled, strict=True)
    )
    most = max(shown)
    counts = (count or most for count in settled)
    return [
        visit if count == visit.fetus_count else replace(visit, settled_count=count)
        for visit, count in zip(visits, counts, strict=True)
    ]


def _reviewers_counts(visits: Sequence[Visit]) -> Iterator[int | None]:
    standing = None
    for visit in visits:
        if standing and (visit.counted_fetuses or 0) > standing:
            standing = None
        standing = visit.supplied.fetuses or standing
        yield standing


def _shown(visit: Visit, *, has_count_of_one: bool) -> int:
    is_only_asked = all(each.twins_in_question for each in visit.headers if each.twins)
    if is_only_asked and has_count_of_one:
        return visit.counted_fetuses or 1
    return visit.own_count


def notes_on_several(visit: Visit) -> Iterator[Note]:
    """Say what could not be given to any fetus, where the others' values are told apart."""
    report = visit.scanner_report
    if not visit.is_multiple:
        if report and len(list(filter(None, map(report.values.get, report.labels)))) > 1:
            yield Note.of(Why.VALUES_OF_SEVERAL)
        return
    unlabelled = report.values.get("", {}) if report else {}
    if any(name not in OBSERVATIONS or not OBSERVATIONS[name].is_shared for name in unlabelled):
        yield Note.of(Why.VALUES_OF_NO_FETUS)
    if report and any(len(label) > 1 for label in report.labels):
        yield Note.of(Why.LETTERED_HERE)
    unassigned = sum(1 for each in visit.records if each.measurements and not visit.fetus_of(each))
    if unassigned and visit.fetuses[0].label:
        yield Note.of(Why.UNASSIGNED_IMAGES, count=unassigned)
