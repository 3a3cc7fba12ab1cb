"""The words of an exam's summary, for viewers that show no structured report."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import Origin
from fetometry.exams.doubts import differs_from
from fetometry.exams.exam import Exam, Fetus
from fetometry.exams.flags import centile_text
from fetometry.export.figures import (
    FLAG_TITLES,
    age_with_spread,
    assessment,
    basis,
    grams,
    millimetres,
)
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.ranges import weeks_and_days
from fetometry.formulas.weight import HADLOCK_SPREAD

CAUTION = "UNVERIFIED RESEARCH OUTPUT. Not a medical device."
NOT_GIVEN = "Not given"
_NO_DIAGNOSIS = "These are findings on size, not a diagnosis."
_CONVENTIONS = (
    "Our values are automatic unless marked as reviewed, and our BPD and OFD are outer to outer."
)


class Style(StrEnum):
    TITLE = "title"
    BOXED = "boxed"
    FACT = "fact"
    HEADINGS = "headings"
    SIZE = "size"
    NOTE = "note"


class Line(NamedTuple):
    """A `FACT` has a label and its value, and a `SIZE` has a cell under each of the `HEADINGS`."""

    style: Style
    cells: tuple[str, ...]


def summary_of(exam: Exam) -> list[list[Line]]:
    """Return the lines on each fetus. They name no patient."""
    return [list(_lines(exam, fetus)) for fetus in exam.fetuses]


def _lines(exam: Exam, fetus: Fetus) -> Iterator[Line]:
    title = f"Fetal biometry: fetus {fetus.label}" if fetus.label else "Fetal biometry"
    yield Line(Style.TITLE, (title,))
    day = exam.visit.scan_date
    scanned = f"scanned {day}" if day else "scan date unknown"
    measured = [record for record in exam.visit.records if record.measurements]
    reviewed = sum(bool(record.review) for record in exam.visit.records)
    counts = f"images measured in the exam: {len(measured)}, reviewed: {reviewed}"
    yield Line(Style.NOTE, (f"{exam.code} · {scanned} · {counts}",))
    for flag in fetus.flags:
        if sentences := [each.sentence for each in fetus.findings if each.flag == flag]:
            yield Line(Style.BOXED, (" ".join([f"{FLAG_TITLES[flag]}.", *sentences]),))
    if meaning := assessment(fetus):
        yield Line(Style.FACT, ("Size for dates", meaning))
    else:
        yield Line(Style.NOTE, (_NO_DIAGNOSIS,))
    for label, value in _facts(exam, fetus).items():
        yield Line(Style.FACT, (label, value))
    yield from _table(fetus)
    flagged = {finding.sentence for finding in fetus.findings}
    notes = fetus.redating, *(note.sentence for note in fetus.notes), _CONVENTIONS
    yield from (Line(Style.NOTE, (note,)) for note in notes if note and note not in flagged)


def _facts(exam: Exam, fetus: Fetus) -> dict[str, str]:
    centile = weighed = by_dates = by_size = NOT_GIVEN
    if rank := fetus.ranks.get(WEIGHT):
        centile = f"{centile_text(rank.centile)}, on {rank.chart.name}"
    if weight := fetus.weight:
        weighed = f"{grams(weight.grams)} ± {HADLOCK_SPREAD:.0%}, by {weight.method}"
    if (dating := exam.dating) and (days := exam.age_by_dates_days):
        by_dates = f"{weeks_and_days(days)}, due {dating.due_date}, by the {dating.source}"
    if age := fetus.age:
        by_size = f"{age_with_spread(age)}, by {age.method}"
    facts = {
        "Weight centile": centile,
        "Estimated weight": weighed,
        "Age by dates": by_dates,
        "Age by this scan's size": by_size,
    }
    if rival := fetus.rival_ranks.get(WEIGHT):
        facts["Weight centile"] += f"; {centile_text(rival.centile)} by the early scan"
    if exam.discordance_percent is not None:
        facts["Weight discordance"] = f"{exam.discordance_percent:.1f}%"
    return facts


def _table(fetus: Fetus) -> list[Line]:
    names = [name for name in MEASURES if name in fetus.sizes or name in fetus.sonographer_mm]
    if not names:
        return []
    headings = "", "Value", "95% interval", "Sonographer", "Centile", "Basis"
    rows = (Line(Style.SIZE, _cells(fetus, name)) for name in names)
    return [Line(Style.HEADINGS, headings), *rows]


def _cells(fetus: Fetus, name: str) -> tuple[str, ...]:
    value = interval = theirs = centile = ""
    source = "Not measured here"
    size = fetus.sizes.get(name)
    # A doubted value stays out, as it does of the structured report.
    if size and size.in_doubt:
        source = "In doubt, and not used"
    elif size:
        source = basis(size)
        if size.value_mm and size.origin != Origin.SCANNER:
            value = millimetres(size.value_mm)
        if size.interval_mm:
            interval = "{:.1f} to {:.1f}".format(*size.interval_mm)
    if theirs_mm := fetus.sonographer_mm.get(name):
        differs = ", differs" if size and differs_from(size, theirs_mm) else ""
        theirs = millimetres(theirs_mm) + differs
    if rank := fetus.ranks.get(name):
        centile = centile_text(rank.centile)
    return name, value, interval, theirs, centile, source
