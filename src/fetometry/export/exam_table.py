"""An exam as rows of exams.csv."""

from datetime import date
from pathlib import Path

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.observations import OBSERVATIONS
from fetometry.biometry.measurements import Origin
from fetometry.exams.consensus import LeftOut
from fetometry.exams.exam import Exam, Fetus
from fetometry.exams.notes import Why
from fetometry.exams.visit import Visit
from fetometry.export.figures import NOT_ASSESSED
from fetometry.export.table import Row
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.citations import Formula
from fetometry.formulas.published_charts import DEFAULT_CHARTS
from fetometry.formulas.ranges import weeks_and_days
from fetometry.text import printable

_INTERGROWTH_AGES = Formula.INTERGROWTH_AGE, Formula.INTERGROWTH_CRL_AGE
_RANKED = [name for name in MEASURES if name in DEFAULT_CHARTS.charts]
# A report never names an option, but whoever reads the terminal can use one.
_REMEDIES = {Why.NO_SCAN_DATE: "--scan-date", Why.NO_DATES: "--lmp, --edd or --dates"}


def exam_rows(exam: Exam, folder: str) -> list[Row]:
    """Return a row for each fetus. `folder` is where the exam's files were last seen."""
    return [_row(exam, fetus, folder) for fetus in exam.fetuses]


def _row(exam: Exam, fetus: Fetus, folder: str) -> Row:
    visit = exam.visit
    row: Row = {
        "exam_code": exam.code,
        "pregnancy_code": exam.pregnancy_code,
        "visit": exam.pregnancy_code and exam.place,
        "fetus": fetus.label or None,
        "flags": ";".join(fetus.flags),
        "assessed": " ".join(fetus.assessed) or NOT_ASSESSED,
        "study_uid": visit.most_stated("study_uid"),
        "accession": visit.most_stated("accession"),
        "folder": folder,
        "scan_date": _iso(visit.scan_date),
        "operator": visit.most_stated("operator"),
        "scanner": visit.most_stated("scanner"),
        "images": len(visit.records),
    }
    row |= _sizes(fetus) | _age_and_weight(exam, fetus)
    for name in (*_RANKED, WEIGHT):
        rank = fetus.ranks.get(name)
        row[f"{name.lower()}_centile"] = rank and round(rank.centile, 1)
        row[f"{name.lower()}_z"] = rank and round(rank.z, 2)
    row["discordance_percent"] = exam.discordance_percent
    observations = fetus.facts.observations
    row |= {name: observations.get(name) for name in OBSERVATIONS}
    row["items_not_understood"] = visit.scanner_report and visit.scanner_report.unread_count
    outliers = [
        f"{name} {record.image_code}"
        for name, size in fetus.sizes.items()
        for record, why in size.left_out
        if why == LeftOut.OUTLIER
    ]
    return row | {
        "charts": ", ".join(dict.fromkeys(rank.chart.name for rank in fetus.ranks.values())),
        "reviewed": " ".join(name for name, size in fetus.sizes.items() if size.reviewed),
        "outliers": ", ".join(outliers),
        "site": visit.site,
        "findings": " ".join(finding.sentence for finding in fetus.findings),
        "redating": fetus.redating,
        "reasons": " ".join(note.sentence for note in fetus.notes),
        "reason_codes": ";".join(dict.fromkeys(note.code for note in fetus.notes)),
    }


def _sizes(fetus: Fetus) -> Row:
    """The sonographer's are never repeated as ours, so the two can be compared. CRL is anyone's."""
    ours: Row = {}
    theirs: Row = {}
    for name in MEASURES:
        size = fetus.sizes.get(name)
        is_ours = size is not None and (size.origin != Origin.SCANNER or name == "CRL")
        value_mm = size.value_mm if size and is_ours else None
        ours[f"{name.lower()}_mm"] = value_mm and round(value_mm, 1)
        theirs[f"sonographer_{name.lower()}_mm"] = fetus.sonographer_mm.get(name)
    used = (name for name, size in fetus.sizes.items() if size.origin == Origin.SCANNER)
    return ours | theirs | {"from_sonographer": " ".join(used)}


def _age_and_weight(exam: Exam, fetus: Fetus) -> Row:
    age = fetus.age
    rival = exam.dating and exam.dating.rival
    intergrowth = next((each for each in fetus.ages if each.formula in _INTERGROWTH_AGES), None)
    return {
        "age_days": age and round(age.days, 1),
        "age": age and weeks_and_days(age.days),
        "age_spread_days": age and round(age.spread_days, 1),
        "age_source": age and age.method,
        "edd_by_this_scans_size": _iso(exam.due_date_by_size(fetus)),
        "intergrowth_age_days": intergrowth and round(intergrowth.days, 1),
        "dates_age_days": exam.age_by_dates_days,
        "dates_source": exam.dating and exam.dating.source.value,
        "dates_edd": exam.dating and _iso(exam.dating.due_date),
        "early_scan_edd": _iso(rival.due_date) if rival else None,
        "efw_g": fetus.weight and round(fetus.weight.grams),
        "efw_formula": fetus.weight and fetus.weight.method,
    }


def _iso(day: date | None) -> str | None:
    return day.isoformat() if day else None


# `report` and `dicom_files` are added as an exam is published.
COLUMNS = (
    *_row(Exam(Visit(), DEFAULT_CHARTS, None, 1, None), Fetus({}), ""),
    "report",
    "dicom_files",
)
_DATE_COLUMNS = "scan_date", "edd_by_this_scans_size", "dates_edd", "early_scan_edd"


def with_dates(row: Row) -> Row:
    """Return a stored row as Python callers get it."""
    return row | {
        name: date.fromisoformat(str(row[name])) for name in _DATE_COLUMNS if row.get(name)
    }


def exam_line(row: Row, folder: Path) -> str:
    """The row in brief, for the terminal."""
    codes = str(row["reason_codes"]).split(";")
    remedies = [options for why, options in _REMEDIES.items() if why in codes]
    parts = [
        str(folder / str(row["report"] or row["exam_code"])),
        row.get("fetus") and f"fetus {row['fetus']}",
        row["flags"] and f"[{row['flags']}]",
        row.get("assessed") == NOT_ASSESSED and NOT_ASSESSED,
        f"age {row['age']} by {row['age_source']}" if row["age"] else "no age",
        f"weight {row['efw_g']} g" if row["efw_g"] else "no weight",
        row["redating"],
        row["reasons"],
        remedies and f"Give {', and '.join(remedies)}.",
    ]
    return printable("  ".join(str(part) for part in parts if part))
