"""An exam as the page shows it beside a scan."""

from dataclasses import asdict

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.fetus_labels import LETTERS
from fetometry.biometry.measurements import Origin
from fetometry.exams.doubts import differs_from
from fetometry.exams.exam import Exam, Fetus, Flag
from fetometry.exams.flags import centile_text
from fetometry.exams.supplied import DATE_FIELDS, Supplied
from fetometry.export.charts import plot
from fetometry.export.figures import FLAG_TITLES, age_with_spread, assessment, grams
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.ranges import weeks_and_days
from fetometry.review.requests import Json


def worksheet(exam: Exam, letter: str | None) -> Json:
    """`letter` is that of the fetus that the scan shows. With none, the first stands for the exam."""
    fetus = next((each for each in exam.fetuses if each.label == letter), exam.fetuses[0])
    count = exam.visit.fetus_count
    letters = {*LETTERS[:count], *(each.label for each in exam.fetuses), letter or ""} - {""}
    findings = (finding.sentence for finding in fetus.findings)
    notes = [*findings, fetus.redating, *(note.sentence for note in fetus.notes)]
    if exam.visit.site:
        notes.append(f"Adjusted to {exam.visit.site}.")
    charted = next((name for name in (WEIGHT, "AC", *fetus.ranks) if name in fetus.ranks), None)
    names = [name for name in MEASURES if name in fetus.sizes or name in fetus.sonographer_mm]
    differ = _differing(fetus)
    return {
        "pregnancy": exam.pregnancy_code and f"Visit {exam.place} of {exam.pregnancy_code}",
        "sizes": [_size(fetus, name, differs=name in differ) for name in names],
        "figures": _figures(exam, fetus),
        "flags": _titles({finding.flag for finding in fetus.findings}),
        "assessment": assessment(fetus),
        "fetuses": {"count": count, "set": exam.visit.supplied.fetuses, "most": len(LETTERS)},
        "fetus": {
            "shown": fetus.label,
            "set": letter,
            "choices": sorted(letters) if count > 1 else [],
        },
        "notes": list(dict.fromkeys(filter(None, notes))),
        "chart": charted and {"name": charted} | asdict(plot(charted, fetus)),
        "typed": typed_form(exam.visit.supplied),
    }


def flag_titles(exam: Exam) -> list[str]:
    return _titles({finding.flag for fetus in exam.fetuses for finding in fetus.findings})


def _titles(raised: set[Flag]) -> list[str]:
    """The most pressing first."""
    return [title for flag, title in FLAG_TITLES.items() if flag in raised]


def differing(exam: Exam) -> list[str]:
    """The measures in which the sonographer's value is beyond our interval."""
    return list(dict.fromkeys(name for fetus in exam.fetuses for name in _differing(fetus)))


def _differing(fetus: Fetus) -> list[str]:
    theirs = fetus.sonographer_mm
    sizes = (size for name, size in fetus.sizes.items() if name in theirs)
    return [size.name for size in sizes if differs_from(size, theirs[size.name])]


def typed_form(dates: Supplied) -> dict[str, str]:
    return {name: str(getattr(dates, name) or "") for name in DATE_FIELDS}


def _size(fetus: Fetus, name: str, *, differs: bool) -> Json:
    size = fetus.sizes.get(name)
    return {
        "name": name,
        "value": size.value_mm if size and size.origin != Origin.SCANNER else None,
        "sonographer": fetus.sonographer_mm.get(name),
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
    weight = grams(fetus.weight.grams) if fetus.weight else None
    if weight and WEIGHT in fetus.ranks:
        weight += f", centile {centile_text(fetus.ranks[WEIGHT].centile)}"
    return {
        "Age by size": age_with_spread(age) if age else None,
        "Age by dates": weeks_and_days(by_dates) if by_dates else None,
        "Due date": f"{exam.dating.due_date}, by the {exam.dating.source}" if exam.dating else None,
        "Weight": weight,
    }
