"""The words of an exam's summary, for viewers that show no structured report."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import Origin
from fetometry.exams.consensus import Size
from fetometry.exams.doubts import differs_from
from fetometry.exams.exam import Exam, Fetus
from fetometry.exams.flags import centile_text
from fetometry.export.figures import FLAG_TITLES, assessment
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.ranges import weeks_and_days
from fetometry.formulas.weight import HADLOCK_SPREAD

CAUTION = "UNVERIFIED RESEARCH OUTPUT. Not a medical device."
NOT_GIVEN = "Not given"
_NO_DIAGNOSIS = "These are findings on size, not a diagnosis."
_CONVENTIONS = "Values are automatic unless marked as reviewed. BPD and OFD are outer to outer."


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
    counts = f"the exam's images measured: {len(measured)}, reviewed: {reviewed}"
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
    centile = grams = by_dates = by_size = NOT_GIVEN
    if rank := fetus.ranks.get(WEIGHT):
        centile = f"{centile_text(rank.centile)}, on {rank.chart.name}"
    if weight := fetus.weight:
        grams = f"{weight.grams:.0f} g ± {HADLOCK_SPREAD:.0%}, by {weight.method}"
    if (dating := exam.dating) and (days := exam.age_by_dates_days):
        by_dates = f"{weeks_and_days(days)}, due {dating.due_date}, by the {dating.source}"
    if age := fetus.age:
        by_size = f"{weeks_and_days(age.days)} ± {age.spread_days:.0f} days, by {age.method}"
    facts = {
        "Weight centile": centile,
        "Estimated weight": grams,
        "Age by dates": by_dates,
        "Age by this scan's size": by_size,
    }
    if rival := fetus.rival_ranks.get(WEIGHT):
        facts["Weight centile"] += f"; {centile_text(rival.centile)} by the early scan"
    if exam.discordance_percent is not None:
        facts["Weight discordance"] = f"{exam.discordance_percent:.1f}%"
    return facts


def _table(fetus: Fetus) -> list[Line]:
    lines = []
    for name in MEASURES:
        size = fetus.sizes.get(name)
        theirs = fetus.sonographer_mm.get(name)
        if not (size or theirs):
            continue
        rank = fetus.ranks.get(name)
        # A doubted value stays out, as it does of the structured report.
        ours = size.value_mm if size and not size.in_doubt else None
        cells = (
            name,
            f"{ours:.1f} mm" if size and ours and size.origin != Origin.SCANNER else "",
            "{:.1f} to {:.1f}".format(*size.interval_mm)
            if ours and size and size.interval_mm
            else "",
            _sonographers(size, theirs) if theirs else "",
            centile_text(rank.centile) if rank else "",
            _basis(size) if size else "Not measured here",
        )
        lines.append(Line(Style.SIZE, cells))
    headings = "", "Value", "95% interval", "Sonographer", "Centile", "Basis"
    return [Line(Style.HEADINGS, headings), *lines] if lines else []


def _sonographers(size: Size | None, value_mm: float) -> str:
    return f"{value_mm:.1f} mm{', differs' if size and differs_from(size, value_mm) else ''}"


def _basis(size: Size) -> str:
    if size.in_doubt:
        return "In doubt, and not used"
    if size.origin == Origin.SCANNER:
        return "The sonographer's"
    if size.origin == Origin.USER:
        return "Supplied by the user"
    if not size.used:
        return "No majority"
    images = f"Median of {len(size.used)}" if len(size.used) > 1 else "1 image"
    return f"{images}, reviewed" if size.reviewed else images
