"""An audit as the rows of its CSV files, and in brief for the terminal."""

from collections.abc import Mapping
from pathlib import Path

from fetometry.auditing.audit import Audit, Result
from fetometry.export.table import Row
from fetometry.text import printable

AUDIT_COLUMNS = (
    *("group", "measure", "n", "bias_percent", "bias_low", "bias_high", "limit_low", "limit_high"),
    *("flagged", "pregnancies", "within_interval_percent", "note"),
)
OPERATOR_COLUMNS = "operator_code", "operator"
DISAGREEMENT_COLUMNS = (
    *("image_code", "exam_code", "file", "measure", "automatic_mm", "reference_mm"),
    "difference_percent",
)


def audit_rows(audit: Audit) -> list[Row]:
    return [_result_row(result) for result in (*audit.overall, *audit.by_group)]


def _result_row(result: Result) -> Row:
    row: Row = dict.fromkeys(AUDIT_COLUMNS)
    row |= {
        "group": result.group,
        "measure": result.measure,
        "n": len(result.pairs),
        "flagged": "no" if result.gap is None else "yes",
        "pregnancies": len({pair.setting.pregnancy for pair in result.pairs}),
        "note": "too few pregnancies to compare" if result.is_too_small else None,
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
        }
        for pair in audit.largest
    ]


def audit_line(row: Row) -> str:
    bias = row["note"] if row["bias_percent"] is None else f"bias {row['bias_percent']:+}%"
    flag = "  stands apart" if row["flagged"] == "yes" else ""
    return printable(f"{row['group']}  {row['measure']}  n {row['n']}  {bias}{flag}")
