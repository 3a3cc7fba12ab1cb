"""An audit as the rows of its CSV files, and in brief for the terminal."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from fetometry.auditing.audit import Audit, Result
from fetometry.auditing.comparison import Fault
from fetometry.export.table import Row
from fetometry.text import printable

AUDIT_COLUMNS = (
    *("group", "measure", "n", "bias_percent", "bias_low", "bias_high", "limit_low", "limit_high"),
    *("flagged", "pregnancies", "within_interval_percent", "note"),
    *("scatter_percent", "flagged_for"),
)
TREND_COLUMNS = (
    *("operator", "measure", "month", "n", "pregnancies"),
    *("bias_percent", "scatter_percent"),
)
OPERATOR_COLUMNS = "operator_code", "operator"
DISAGREEMENT_COLUMNS = (
    *("image_code", "exam_code", "file", "measure", "automatic_mm", "reference_mm"),
    *("difference_percent", "outer_to_inner_mm"),
)


def audit_rows(audit: Audit) -> list[Row]:
    faults = defaultdict(list)
    for each in audit.departures:
        faults[each.group, each.measure].append(each.fault)
    return [_result_row(result, []) for result in audit.overall] + [
        _result_row(result, faults[result.group, result.measure]) for result in audit.by_group
    ]


def _result_row(result: Result, faults: list[Fault]) -> Row:
    notes = {
        "too few pregnancies to compare": result.is_too_small,
        "converted from outer to inner": any(pair.inner_mm for pair in result.pairs),
    }
    row: Row = dict.fromkeys(AUDIT_COLUMNS)
    row |= {
        "group": result.group,
        "measure": result.measure,
        "n": len(result.pairs),
        "flagged": "yes" if faults else "no",
        "pregnancies": result.sample.pregnancies,
        "note": "; ".join(note for note, applies in notes.items() if applies) or None,
        "scatter_percent": _rounded(result.scatter, 2),
        "flagged_for": " and ".join(sorted(faults)) or None,
    }
    if result.agreement and result.coverage:
        figures = {
            "bias_percent": result.agreement.bias.value,
            "bias_low": result.agreement.bias.low,
            "bias_high": result.agreement.bias.high,
            "limit_low": result.agreement.lower_limit.value,
            "limit_high": result.agreement.upper_limit.value,
            "within_interval_percent": result.coverage.value,
        }
        row |= {column: round(figure, 2) for column, figure in figures.items()}
    return row


def trend_rows(audit: Audit) -> list[Row]:
    return [
        {
            "operator": result.group,
            "measure": result.measure,
            "month": month,
            "n": len(result.pairs),
            "pregnancies": result.sample.pregnancies,
            "bias_percent": round(result.sample.bias, 2),
            "scatter_percent": _rounded(result.scatter, 2),
        }
        for months in audit.trends.values()
        for month, result in months.items()
    ]


def _rounded(figure: float | None, digits: int) -> float | None:
    return None if figure is None else round(figure, digits)


def operator_rows(audit: Audit) -> list[Row]:
    return [{"operator_code": code, "operator": name} for name, code in audit.operators.items()]


def disagreement_rows(audit: Audit, paths: Mapping[str | None, Path]) -> list[Row]:
    return [
        {
            "image_code": pair.ours.record.image_code,
            "exam_code": pair.setting.exam_code,
            "file": str(paths[pair.ours.record.image_code]),
            "measure": pair.measure,
            "automatic_mm": round(pair.ours.value_mm, 1),
            "reference_mm": round(pair.reference_mm, 1),
            "difference_percent": round(pair.difference, 1),
            "outer_to_inner_mm": _rounded(pair.inner_mm, 1),
        }
        for pair in audit.largest
    ]


def audit_line(row: Row) -> str:
    parts = [f"{row['group']}  {row['measure']}  n {row['n']}"]
    if row["bias_percent"] is not None:
        parts.append(f"bias {row['bias_percent']:+.1f}%")
    if row["scatter_percent"] is not None:
        parts.append(f"scatter {row['scatter_percent']:.1f}%")
    if row["flagged_for"]:
        parts.append(f"stands apart in {row['flagged_for']}")
    if row["note"]:
        parts.append(f"({row['note']})")
    return printable("  ".join(parts))
