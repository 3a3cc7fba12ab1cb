"""What a scanner's own OB-GYN report says."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fetometry.scans.scan import Header


@dataclass(frozen=True)
class ScannerReport:
    """`sizes_mm` are the sonographer's, by measure. Dates, and the time `written`, are ISO 8601.

    The header's `lmp`, `twins` and `operator` take in what the report's content says of them.
    `problem` says what could not be understood, and so was left out.
    """

    header: Header
    sizes_mm: dict[str, float] = field(default_factory=dict)
    edd: str | None = None
    written: str = ""
    problem: str | None = None

    @classmethod
    def merged(cls, reports: Sequence[ScannerReport]) -> ScannerReport | None:
        """Return what an exam's reports say together. Of two values, the later report's stands."""
        if len(reports) < 2:
            return next(iter(reports), None)
        in_order = sorted(reports, key=lambda report: report.written)
        stated = {
            name: value
            for report in in_order
            for name, value in vars(report.header).items()
            if value
        }
        if any(report.header.subject == "obstetric" for report in reports):
            stated["subject"] = "obstetric"
        header = replace(in_order[-1].header, **stated)
        sizes_mm = {name: mm for report in in_order for name, mm in report.sizes_mm.items()}
        problems = dict.fromkeys(report.problem for report in in_order if report.problem)
        return cls(
            header=header,
            sizes_mm={} if header.twins else sizes_mm,
            edd=next(filter(None, (report.edd for report in reversed(in_order))), None),
            written=in_order[-1].written,
            problem="; ".join(problems) or None,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> ScannerReport:
        fields: dict[str, Any] = stored | {"header": Header(**stored["header"])}
        return cls(**fields)
