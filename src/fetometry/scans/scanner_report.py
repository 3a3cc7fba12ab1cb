"""What a scanner's own OB-GYN report says."""

from dataclasses import dataclass, field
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
    def from_json(cls, stored: dict[str, Any]) -> ScannerReport:
        fields: dict[str, Any] = stored | {"header": Header(**stored["header"])}
        return cls(**fields)
