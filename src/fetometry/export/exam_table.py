"""An exam as a row of exams.csv."""

from pathlib import Path

from fetometry.biometry.record import ALL_MEASURES
from fetometry.export.table import Row, printable
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.exam import Exam


def exam_row(exam: Exam) -> Row:
    first, age = exam.records[0], next(iter(exam.ages), None)
    row: Row = {
        "exam_code": exam.code,
        "study_uid": first.header.study_uid,
        "accession": first.header.accession,
        "folder": str(Path(first.file or "").parent),
        "scan_date": exam.dates.scan_date,
        "images": len(exam.records),
    }
    sizes = {name: found.value_mm for name, found in exam.biometry.items()} | {"CRL": exam.crl_mm}
    row |= {f"{name.lower()}_mm": _rounded(sizes.get(name), 1) for name in ALL_MEASURES}
    row |= {
        "age_days": age and round(age.days, 1),
        "age": age and weeks_and_days(age.days),
        "age_spread_days": age and round(age.spread_days, 1),
        "age_source": age and age.method,
        "edd": exam.due_date(age.days if age else None),
        "intergrowth_age_days": next(
            (round(a.days, 1) for a in exam.ages if a.method.startswith("INTERGROWTH")), None
        ),
        "dates_age_days": exam.age_by_dates_days,
        "dates_source": exam.dates.source,
        "dates_edd": exam.due_date(exam.age_by_dates_days),
        "efw_g": exam.weight_g and round(exam.weight_g),
        "efw_formula": exam.weight_formula,
    }
    for name in (*ALL_MEASURES, "EFW"):
        rank = exam.ranks.get(name)
        row |= {
            f"{name.lower()}_centile": rank and round(rank.centile, 1),
            f"{name.lower()}_z": rank and round(rank.z, 2),
        }
    outliers = (
        f"{name} {record.image_code}"
        for name, found in exam.biometry.items()
        for record, why in found.left_out
        if why == "outlier"
    )
    return row | {
        "charts": ", ".join(dict.fromkeys(rank.chart.name for rank in exam.ranks.values())),
        "reviewed": " ".join(name for name, found in exam.biometry.items() if found.reviewed),
        "outliers": ", ".join(outliers),
        "redating": exam.redating,
        "reasons": " ".join(exam.reasons),
    }


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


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
