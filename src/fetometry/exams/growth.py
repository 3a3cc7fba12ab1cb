"""From one visit and its pregnancy's dates to each fetus's age, weight, centiles and flags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fetometry.biometry.measurements import Origin
from fetometry.exams.ages import ages_by_size
from fetometry.exams.consensus import LeftOut, Size
from fetometry.exams.doubts import doubts_on
from fetometry.exams.exam import Exam, Fetus, Finding, Flag
from fetometry.exams.fetus_facts import FetusFacts
from fetometry.exams.flags import findings_on_discordance, findings_on_size
from fetometry.exams.multiples import notes_on_several
from fetometry.exams.notes import Note, Notes, Why
from fetometry.exams.obstacles import obstacle
from fetometry.exams.proportions import COMPARED
from fetometry.exams.ranking import ranks_at, weight_of
from fetometry.exams.redating import redating_advice
from fetometry.exams.sizes import Sizes, usable_values


def with_fetuses(exam: Exam, earlier: Sequence[Exam], shared_notes: Sequence[Note]) -> Exam:
    """Return the exam with its fetuses. `earlier` and `shared_notes` are of its pregnancy."""
    fetuses = (_assessed(exam, facts, earlier, shared_notes) for facts in exam.visit.fetuses)
    exam = replace(exam, fetuses=tuple(fetuses))
    return replace(exam, fetuses=tuple(_with_findings(exam, fetus) for fetus in exam.fetuses))


def _assessed(
    exam: Exam, facts: FetusFacts, earlier: Sequence[Exam], shared_notes: Sequence[Note]
) -> Fetus:
    visit = exam.visit
    before = (each for other in earlier for each in other.fetuses if each.label == facts.label)
    sizes = facts.sizes(exam.age_by_dates_days)
    fetus = Fetus(sizes, facts, earlier=tuple(each.ranks for each in before))
    cannot_be_told_apart = visit.is_obstetric and visit.is_multiple and not facts.label
    blocked = Note.of(Why.MULTIPLE) if cannot_be_told_apart else obstacle(visit, sizes)
    notes = Notes([blocked] if blocked else [])
    notes += notes_on_several(visit)
    _note_what_is_lacking(exam, sizes, notes)
    notes += shared_notes
    if not blocked:
        fetus = _ranked(exam, fetus, notes)
    return replace(fetus, notes=tuple(notes), redating=redating_advice(exam, fetus))


def _ranked(exam: Exam, fetus: Fetus, notes: Notes) -> Fetus:
    values = usable_values(fetus.sizes)
    ages = ages_by_size(values, notes)
    fetus = replace(fetus, ages=ages, weight=weight_of(values, ages, exam.chart_set, notes))
    if exam.age_by_dates_days is None:
        return fetus
    if exam.dates_its_pregnancy:
        notes.add(Why.DATED_HERE)
        return fetus
    ranks = ranks_at(exam.age_by_dates_days, fetus, exam.chart_set, notes)
    rival_days = exam.age_by_rival_days
    rival_ranks = ranks_at(rival_days, fetus, exam.chart_set, Notes()) if rival_days else {}
    return replace(fetus, is_ranked=True, ranks=ranks, rival_ranks=rival_ranks)


def _with_findings(exam: Exam, fetus: Fetus) -> Fetus:
    found = [*findings_on_size(exam, fetus), *findings_on_discordance(exam)]
    doubts = [*doubts_on(exam, fetus), *_outliers_that_matter(exam, fetus)]
    found += [Finding(Flag.CHECK_MEASUREMENT, sentence) for sentence in doubts]
    found += [Finding(Flag.MULTIPLE, n.sentence) for n in fetus.notes if n.code == Why.MULTIPLE]
    if fetus.label:
        sentence = (
            f"This is fetus {fetus.label} of {len(exam.fetuses)}. The charts are for singletons, "
            "and call more twins small from about 30 weeks."
        )
        found.append(Finding(Flag.MULTIPLE, sentence))
    return replace(fetus, findings=tuple(sorted(found, key=lambda each: each.flag.urgency)))


def _outliers_that_matter(exam: Exam, fetus: Fetus) -> Iterator[str]:
    for name in COMPARED if fetus.is_ranked else ():
        left_out = fetus.sizes[name].left_out if name in fetus.sizes else ()
        outliers = [
            each.measurements[name].value for each, why in left_out if why == LeftOut.OUTLIER
        ]
        # If any outlier changes a flag, the least or the greatest does.
        for outlier_mm in sorted({min(outliers), max(outliers)}) if outliers else ():
            sizes = fetus.sizes | {name: Size(name, outlier_mm, Origin.AUTOMATIC)}
            other = _ranked(exam, replace(fetus, sizes=sizes), Notes())
            if _size_flags(exam, other) != _size_flags(exam, fetus):
                yield (
                    f"An image with {name} {outlier_mm:.1f} mm was left out as an outlier, "
                    "but would change the flags; review it."
                )


def _size_flags(exam: Exam, fetus: Fetus) -> set[Flag]:
    twins = tuple(fetus if each.label == fetus.label else each for each in exam.fetuses)
    found = *findings_on_size(exam, fetus), *findings_on_discordance(replace(exam, fetuses=twins))
    return set(replace(fetus, findings=found).flags)


def _note_what_is_lacking(exam: Exam, sizes: Sizes, notes: Notes) -> None:
    visit = exam.visit
    if any(size.in_doubt for size in sizes.values()):
        notes.add(Why.FEMUR_IN_DOUBT)
    theirs = [name for name in COMPARED if name in sizes and sizes[name].origin == Origin.SCANNER]
    if theirs:
        notes.add(Why.SONOGRAPHERS_SIZES, measures=", ".join(theirs))
    if visit.site:
        notes.add(Why.SITE_ADJUSTED, site=visit.site)
    unscaled = [each for each in visit.records if each.measurements and not each.scale.mm_per_px]
    if unscaled:
        notes.add(Why.UNSCALED_IMAGES, count=len(unscaled))
    if visit.scanner_report and visit.scanner_report.problem:
        notes.add(Why.REPORT_NOT_UNDERSTOOD, problem=visit.scanner_report.problem)
    if visit.scanner_report and visit.scanner_report.unread:
        notes.add(Why.ITEMS_NOT_UNDERSTOOD, count=visit.scanner_report.unread_count)
    if visit.is_obstetric:
        _note_lacking_dates(exam, notes)


def _note_lacking_dates(exam: Exam, notes: Notes) -> None:
    visit = exam.visit
    if visit.stated_scan_date is None and visit.stated("scan_date"):
        notes.add(Why.HEADERS_DISAGREE, label="scan date")
    if exam.dating is None and len(visit.stated("lmp")) > 1:
        notes.add(Why.HEADERS_DISAGREE, label="last period")
    if visit.stated_scan_date != visit.scan_date:
        notes.add(Why.FUTURE_SCAN_DATE, day=visit.stated_scan_date)
    if visit.scan_date is None:
        notes.add(Why.NO_SCAN_DATE)
    if exam.dating is None:
        notes.add(Why.NO_DATES)
