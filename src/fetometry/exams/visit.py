"""All that is known of one exam by itself, before its pregnancy is dated."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from statistics import median

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record
from fetometry.exams.consensus import Size
from fetometry.exams.proportions import COMPARED
from fetometry.exams.sizes import Sizes, sizes_of, usable_values
from fetometry.exams.supplied import Supplied
from fetometry.formulas.age import TERM_DAYS, ages_implied_by
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport


@dataclass(frozen=True)
class Visit:
    """`scanner_report` is what all of the scanner's reports say. `number` is the exam's id."""

    records: tuple[Record, ...] = ()
    scanner_report: ScannerReport | None = None
    supplied: Supplied = field(default_factory=Supplied)
    number: int = 0

    @cached_property
    def headers(self) -> list[Header]:
        images = [record.header for record in self.records]
        return [*images, self.scanner_report.header] if self.scanner_report else images

    @property
    def tie_break(self) -> list[str]:
        """What orders the visits of one day, however they came."""
        digests = [record.digest or "" for record in self.records]
        return [header.instance_uid or "" for header in self.headers] + digests

    def stated(self, name: str) -> Counter[str]:
        """How many of its headers give each value of this field."""
        return Counter(filter(None, (getattr(header, name) for header in self.headers)))

    def most_stated(self, name: str) -> str | None:
        return next((value for value, _ in self.stated(name).most_common(1)), None)

    def agreed_date(self, name: str) -> date | None:
        stated = self.stated(name)
        return date.fromisoformat(*stated) if len(stated) == 1 else None

    @cached_property
    def scan_date(self) -> date | None:
        # A report can be sent days after the scan, so it has a say only where no image has.
        of_images = {record.header.scan_date for record in self.records} - {None}
        if self.supplied.scan_date or len(of_images) != 1:
            return self.supplied.scan_date or self.agreed_date("scan_date")
        return date.fromisoformat(str(of_images.pop()))

    @property
    def is_multiple(self) -> bool:
        return any(header.twins for header in self.headers)

    @cached_property
    def is_obstetric(self) -> bool:
        """False only where its headers name another body part or procedure, and no pregnancy."""
        subjects = self.stated("subject")
        return "obstetric" in subjects or "other" not in subjects

    @property
    def site(self) -> str | None:
        """The ID of the site file that adjusted any of its values."""
        return next((record.site for record in self.records if record.site), None)

    @property
    def sonographer_mm(self) -> dict[str, float]:
        return self.scanner_report.sizes_mm if self.scanner_report else {}

    @cached_property
    def undated_sizes(self) -> Sizes:
        return self._sizes(None)

    def sizes(self, age_by_dates_days: int | None) -> Sizes:
        is_settled = len(usable_values(self.undated_sizes)) == len(self.undated_sizes)
        return self.undated_sizes if is_settled else self._sizes(age_by_dates_days)

    def _sizes(self, age_by_dates_days: int | None) -> Sizes:
        """The sonographer's stand in only for CRL, or where no image gave any size."""
        records = [record for record in self.records if record.header.subject != "other"]
        sizes = sizes_of(records if self.is_obstetric else self.records, age_by_dates_days)
        # The scanner's BPD may be outer to inner or outer to outer, and its code does not say.
        taken = ["CRL"] if sizes else [name for name in self.sonographer_mm if name != "BPD"]
        for name in taken:
            if name in self.sonographer_mm:
                sizes.setdefault(name, Size(name, self.sonographer_mm[name], Origin.SCANNER))
        if self.supplied.crl_mm:
            sizes["CRL"] = Size("CRL", self.supplied.crl_mm, Origin.USER)
        return {name: sizes[name] for name in MEASURES if name in sizes}

    @cached_property
    def apparent_start(self) -> date | None:
        """Roughly when its pregnancy began, by size if it can be, to tell it from her next."""
        if by_size := self.start_implied_by(*COMPARED, "CRL"):
            return by_size
        if self.scanner_report and self.scanner_report.edd and not self.supplied.start:
            return date.fromisoformat(self.scanner_report.edd) - timedelta(TERM_DAYS)
        return self.supplied.start or self.agreed_date("lmp")

    def start_implied_by(self, *measures: str) -> date | None:
        """Return the day on which the pregnancy began, by the median age that these sizes give."""
        ages = ages_implied_by(usable_values(self.undated_sizes), measures)
        if self.scan_date is None or not ages:
            return None
        return self.scan_date - timedelta(round(median(ages.values())))
