"""An exam as the page shows it beside a scan."""

from dataclasses import asdict

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import Origin
from fetometry.exams.exam import WEIGHT, Exam, Fetus
from fetometry.exams.flags import centile_text, differs_from
from fetometry.exams.supplied import DATE_FIELDS, Supplied
from fetometry.export.charts import plot
from fetometry.export.pages import FLAG_TITLES
from fetometry.formulas.ranges import weeks_and_days
from fetometry.review.requests import Json


def worksheet(exam: Exam) -> Json:
    (fetus,) = exam.fetuses
    findings = (finding.sentence for finding in fetus.findings)
    notes = [*findings, fetus.redating, *(note.sentence for note in fetus.notes)]
    if exam.visit.site:
        notes.append(f"Adjusted to {exam.visit.site}.")
    charted = next((name for name in (WEIGHT, "AC", *fetus.ranks) if name in fetus.ranks), None)
    names = [name for name in MEASURES if name in fetus.sizes or name in exam.visit.sonographer_mm]
    differ = differing(exam)
    return {
        "code": exam.code,
        "pregnancy": exam.pregnancy_code and f"Visit {exam.place} of {exam.pregnancy_code}",
        "sizes": [_size(exam, fetus, name, differs=name in differ) for name in names],
        "figures": _figures(exam, fetus),
        "flags": flag_titles(exam),
        "notes": list(dict.fromkeys(filter(None, notes))),
        "chart": charted and {"name": charted} | asdict(plot(charted, fetus)),
        "typed": typed_form(exam.visit.supplied),
    }


def flag_titles(exam: Exam) -> list[str]:
    """The most pressing first."""
    raised = {finding.flag for fetus in exam.fetuses for finding in fetus.findings}
    return [title for flag, title in FLAG_TITLES.items() if flag in raised]


def differing(exam: Exam) -> list[str]:
    """The measures in which the sonographer's value is beyond our interval."""
    theirs = exam.visit.sonographer_mm
    return [
        name
        for fetus in exam.fetuses
        for name, size in fetus.sizes.items()
        if name in theirs and differs_from(size, theirs[name])
    ]


def typed_form(dates: Supplied) -> dict[str, str]:
    return {name: str(getattr(dates, name) or "") for name in DATE_FIELDS}


def _size(exam: Exam, fetus: Fetus, name: str, *, differs: bool) -> Json:
    size = fetus.sizes.get(name)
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


def _figures(exam: Exam, fetus: Fetus) -> dict[str, str | None]:
    age = fetus.age
    by_dates = exam.age_by_dates_days
    weight = f"{fetus.weight.grams:.0f} g" if fetus.weight else None
    if weight and WEIGHT in fetus.ranks:
        weight += f", centile {centile_text(fetus.ranks[WEIGHT].centile)}"
    return {
        "Age by size": f"{weeks_and_days(age.days)} ± {age.spread_days:.0f} days" if age else None,
        "Age by dates": weeks_and_days(by_dates) if by_dates else None,
        "Due date": f"{exam.dating.due_date}, by the {exam.dating.source}" if exam.dating else None,
        "Weight": weight,
    }
