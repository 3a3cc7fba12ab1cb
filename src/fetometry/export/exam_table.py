"""An exam as a row of exams.csv."""

from pathlib import Path

from fetometry.anatomy.catalogue import MEASURES
from fetometry.export.table import Row
from fetometry.obstetrics.consensus import LeftOut
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.exam import WEIGHT, Exam
from fetometry.obstetrics.formulas import Formula
from fetometry.obstetrics.growth import SIZE_CHARTS
from fetometry.text import printable

_INTERGROWTH_AGES = Formula.INTERGROWTH_AGE, Formula.INTERGROWTH_CRL_AGE
_RANKED = [name for name in MEASURES if any(name in charts for charts in SIZE_CHARTS.values())]


def exam_row(exam: Exam) -> Row:
    first = exam.records[0]
    row: Row = {
        "exam_code": exam.code,
        "study_uid": first.header.study_uid,
        "accession": first.header.accession,
        "folder": str(Path(first.file or "").parent),
        "scan_date": exam.dates.scan_date,
        "images": len(exam.records),
    }
    for name in MEASURES:
        size = exam.sizes.get(name)
        row[f"{name.lower()}_mm"] = size and size.value_mm and round(size.value_mm, 1)
    row |= _age_and_weight(exam)
    for name in (*_RANKED, WEIGHT):
        rank = exam.ranks.get(name)
        row[f"{name.lower()}_centile"] = rank and round(rank.centile, 1)
        row[f"{name.lower()}_z"] = rank and round(rank.z, 2)
    outliers = [
        f"{name} {record.image_code}"
        for name, size in exam.sizes.items()
        for record, why in size.left_out
        if why == LeftOut.OUTLIER
    ]
    return row | {
        "charts": ", ".join(dict.fromkeys(rank.chart.name for rank in exam.ranks.values())),
        "reviewed": " ".join(name for name, size in exam.sizes.items() if size.reviewed),
        "outliers": ", ".join(outliers),
        "redating": exam.redating,
        "reasons": " ".join(note.sentence for note in exam.notes),
        "reason_codes": ";".join(dict.fromkeys(note.code for note in exam.notes)),
    }


def _age_and_weight(exam: Exam) -> Row:
    age = exam.age
    intergrowth = next((each for each in exam.ages if each.formula in _INTERGROWTH_AGES), None)
    return {
        "age_days": age and round(age.days, 1),
        "age": age and weeks_and_days(age.days),
        "age_spread_days": age and round(age.spread_days, 1),
        "age_source": age and age.method,
        "edd": exam.due_date(age.days if age else None),
        "intergrowth_age_days": intergrowth and round(intergrowth.days, 1),
        "dates_age_days": exam.age_by_dates_days,
        "dates_source": exam.dates.source and exam.dates.source.value,
        "dates_edd": exam.due_date(exam.age_by_dates_days),
        "efw_g": exam.weight and round(exam.weight.grams),
        "efw_formula": exam.weight and exam.weight.method,
    }


def exam_line(row: Row, folder: Path) -> str:
    """The row in brief, for the terminal."""
    parts = [
        str(folder / str(row["report"] or row["exam_code"])),
        f"age {row['age']} by {row['age_source']}" if row["age"] else "no age",
        f"weight {row['efw_g']} g" if row["efw_g"] else "no weight",
        row["redating"],
        row["reasons"],
    ]
    return printable("  ".join(str(part) for part in parts if part))
