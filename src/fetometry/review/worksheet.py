"""An exam as the page shows it beside a scan."""

from dataclasses import asdict

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import Origin
from fetometry.exams.exam import WEIGHT, Exam
from fetometry.exams.flags import centile_text, differs_from
from fetometry.exams.supplied import Supplied
from fetometry.export.charts import plot
from fetometry.export.pages import FLAG_TITLES
from fetometry.formulas.ranges import weeks_and_days
from fetometry.review.scans import Json


def worksheet(exam: Exam) -> Json:
    findings = (finding.sentence for finding in exam.findings)
    notes = [*findings, exam.redating, *(note.sentence for note in exam.notes)]
    if exam.visit.site:
        notes.append(f"Adjusted to {exam.visit.site}.")
    charted = next((name for name in (WEIGHT, "AC", *exam.ranks) if name in exam.ranks), None)
    names = [name for name in MEASURES if name in exam.sizes or name in exam.visit.sonographer_mm]
    differ = differing(exam)
    return {
        "code": exam.code,
        "pregnancy": exam.pregnancy_code
        and f"Visit {len(exam.earlier) + 1} of {exam.pregnancy_code}",
        "sizes": [_size(exam, name, differs=name in differ) for name in names],
        "figures": _figures(exam),
        "flags": flag_titles(exam),
        "notes": list(dict.fromkeys(filter(None, notes))),
        "chart": charted and {"name": charted} | asdict(plot(charted, exam)),
    }


def flag_titles(exam: Exam) -> list[str]:
    """The most pressing first."""
    raised = {finding.flag for finding in exam.findings}
    return [title for flag, title in FLAG_TITLES.items() if flag in raised]


def differing(exam: Exam) -> list[str]:
    """The measures in which the sonographer's value is beyond our interval."""
    theirs = exam.visit.sonographer_mm
    return [
        name
        for name, size in exam.sizes.items()
        if name in theirs and differs_from(size, theirs[name])
    ]


def typed_form(dates: Supplied) -> dict[str, str]:
    return {name: str(getattr(dates, name) or "") for name in ("scan_date", "lmp", "edd")}


def _size(exam: Exam, name: str, *, differs: bool) -> Json:
    size = exam.sizes.get(name)
    return {
        "name": name,
        "value": size.value_mm if size and size.origin != Origin.SCANNER else None,
        "sonographer": exam.visit.sonographer_mm.get(name),
        "differs": differs,
        "in_doubt": bool(size and size.in_doubt),
        "used": [record.image_code for record in size.used] if size else [],
        "left_out": {each.image_code: why.sentence() for each, why in size.left_out}
        if size
        else {},
    }


def _figures(exam: Exam) -> dict[str, str | None]:
    age = exam.age
    by_dates = exam.age_by_dates_days
    weight = f"{exam.weight.grams:.0f} g" if exam.weight else None
    if weight and WEIGHT in exam.ranks:
        weight += f", centile {centile_text(exam.ranks[WEIGHT].centile)}"
    return {
        "Age by size": f"{weeks_and_days(age.days)} ± {age.spread_days:.0f} days" if age else None,
        "Age by dates": weeks_and_days(by_dates) if by_dates else None,
        "Due date": f"{exam.dating.due_date}, by the {exam.dating.source}" if exam.dating else None,
        "Weight": weight,
    }
