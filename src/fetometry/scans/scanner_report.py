"""What a scanner's own OB-GYN report says."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.fetus_labels import LETTERS
from fetometry.scans.scan import Header


@dataclass(frozen=True)
class ScannerReport:
    """`values` has the sonographer's sizes and observations by name, under each fetus's label.

    A label is a letter, a hash of some other name, or empty for values that name no fetus.
    Dates, and the time `written`, are ISO 8601. The header's `lmp`, `twins` and `operator` take in
    what the report's content says of them. `is_in_step` says whether its age by the period is the
    time from that period to its study. `problem` says what was left out and why, and `unread`
    counts the items of each unknown code.
    """

    header: Header
    values: dict[str, dict[str, float]] = field(default_factory=dict)
    edd: str | None = None
    written: str = ""
    problem: str | None = None
    stated_fetuses: int | None = None
    is_in_step: bool | None = None
    unread: dict[str, int] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return sorted(filter(None, self.values))

    @property
    def fetus_count(self) -> int | None:
        """By its count or its labels. A second fetus's label alone means several."""
        by_labels = count_implied_by(self.labels)
        return max(self.stated_fetuses or 0, by_labels if by_labels > 1 else 0) or None

    @property
    def unread_count(self) -> int:
        return sum(self.unread.values())

    @property
    def sizes_mm(self) -> dict[str, float]:
        """A singleton's sizes, whether or not it has a label."""
        if (self.fetus_count or 1) > 1:
            return {}
        stated = (pair for label in sorted(self.values) for pair in self.values[label].items())
        return {name: mm for name, mm in stated if name in MEASURES}

    @classmethod
    def merged(cls, reports: Sequence[ScannerReport]) -> ScannerReport | None:
        """Return what an exam's reports say together. Of two values, the later report's stands."""
        if len(reports) < 2:
            return next(iter(reports), None)
        in_order = sorted(reports, key=lambda report: report.written)
        values: dict[str, dict[str, float]] = {}
        for report in in_order:
            for label, own in report.values.items():
                values[label] = values.get(label, {}) | own
        labels = set(filter(None, values))
        counts = [report.stated_fetuses or 0 for report in reports]
        if len(labels) == 1 and max(*counts, count_implied_by(labels)) == 1:
            # A singleton's revision may drop its label, or gain one.
            own_values = (each for report in in_order for each in report.values.values())
            values[labels.pop()] = {name: mm for each in own_values for name, mm in each.items()}
        steps = [report.is_in_step for report in in_order if report.header.lmp]
        problems = dict.fromkeys(report.problem for report in in_order if report.problem)
        return cls(
            header=_merged_header([report.header for report in in_order]),
            values=values,
            edd=next(filter(None, (report.edd for report in reversed(in_order))), None),
            written=in_order[-1].written,
            problem="; ".join(problems) or None,
            stated_fetuses=max(counts) or None,
            is_in_step=next((each for each in reversed(steps) if each is not None), None),
            unread={code: count for report in in_order for code, count in report.unread.items()},
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> ScannerReport:
        fields: dict[str, Any] = stored | {"header": Header(**stored["header"])}
        # Stores of versions 2 and 3 kept only a singleton's sizes.
        if sizes_mm := fields.pop("sizes_mm", None):
            fields["values"] = {"": sizes_mm}
        return cls(**fields)


def count_implied_by(labels: Iterable[str]) -> int:
    """Return how many fetuses there must be for these labels.

    >>> count_implied_by("A"), count_implied_by("B"), count_implied_by(["3f2a", "91c0"])
    (1, 2, 2)
    """
    distinct = set(labels)
    places = [LETTERS.index(label) + 1 for label in distinct if len(label) == 1]
    return min(max([len(distinct), *places]), len(LETTERS))


def _merged_header(in_order: list[Header]) -> Header:
    stated = {name: value for header in in_order for name, value in vars(header).items() if value}
    if any(header.subject == "obstetric" for header in in_order):
        stated["subject"] = "obstetric"
    if any(header.twins and not header.twins_in_question for header in in_order):
        stated["twins_in_question"] = False
    return replace(in_order[-1], **stated)
