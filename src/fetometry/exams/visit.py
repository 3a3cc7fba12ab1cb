"""All that is known of one exam by itself, before its pregnancy is dated."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from statistics import median

from fetometry.anatomy.fetus_labels import LETTERS
from fetometry.anatomy.observations import OBSERVATIONS
from fetometry.biometry.record import Record
from fetometry.exams.facts import RecordKey, record_key
from fetometry.exams.fetus_facts import FetusFacts
from fetometry.exams.proportions import COMPARED
from fetometry.exams.sizes import Sizes, usable_values
from fetometry.exams.supplied import Supplied
from fetometry.formulas.age import TERM_DAYS, ages_implied_by
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport, count_implied_by


@dataclass(frozen=True)
class Visit:
    """`scanner_report` is what all of the scanner's reports say. `number` is the exam's id.

    `assigned` has the fetus that each image was said to show. A scan after `latest_day` has not
    happened yet. `settled_count` is the number of fetuses, where other visits have changed it.
    """

    records: tuple[Record, ...] = ()
    scanner_report: ScannerReport | None = None
    supplied: Supplied = field(default_factory=Supplied)
    number: int = 0
    assigned: Mapping[RecordKey, str] = field(default_factory=dict)
    latest_day: date = date.max
    settled_count: int | None = None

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
    def stated_scan_date(self) -> date | None:
        # A report can be sent days after the scan, so it has a say only where no image has.
        of_images = {record.header.scan_date for record in self.records} - {None}
        if self.supplied.scan_date or len(of_images) != 1:
            return self.supplied.scan_date or self.agreed_date("scan_date")
        return date.fromisoformat(str(of_images.pop()))

    @cached_property
    def scan_date(self) -> date | None:
        stated = self.stated_scan_date
        return stated if stated and stated <= self.latest_day else None

    @cached_property
    def is_obstetric(self) -> bool:
        """False only where its headers name another body part or procedure, and no pregnancy."""
        subjects = self.stated("subject")
        return "obstetric" in subjects or "other" not in subjects

    @property
    def site(self) -> str | None:
        """The ID of the site file that adjusted any of its values."""
        return next((record.site for record in self.records if record.site), None)

    def fetus_of(self, record: Record) -> str | None:
        return self.assigned.get(record_key(record)) if self.assigned else None

    @cached_property
    def counted_fetuses(self) -> int | None:
        """By the scanner's count and by labels, not by words. One label alone counts nothing."""
        labels = [*filter(None, map(self.fetus_of, self.records)), *self._lettered_values]
        by_labels = count_implied_by(filter(None, labels))
        by_scanner = self.scanner_report and self.scanner_report.fetus_count
        return max(by_labels if by_labels > 1 else 0, by_scanner or 0) or None

    @cached_property
    def own_count(self) -> int:
        """The number of fetuses that this visit alone suggests."""
        by_words = 2 if any(header.twins for header in self.headers) else 1
        return self.supplied.fetuses or max(self.counted_fetuses or 1, by_words)

    @property
    def fetus_count(self) -> int:
        return self.settled_count or self.own_count

    @property
    def is_multiple(self) -> bool:
        return self.fetus_count > 1

    @cached_property
    def fetuses(self) -> list[FetusFacts]:
        """One with no label stands for all, where nothing is known to be any one's."""
        if not self.is_multiple:
            return [self._as_singleton]
        by_letter = self._lettered_values
        shared = {
            name: value
            for values in by_letter.values()
            for name, value in values.items()
            if name in OBSERVATIONS and OBSERVATIONS[name].is_shared
        }
        letters = {*filter(None, by_letter), *filter(None, map(self.fetus_of, self.records))}
        if not letters:
            return [FetusFacts(scanner_values=shared)]
        # After a loss, the survivors keep their letters.
        spare = [letter for letter in LETTERS if letter not in letters]
        letters.update(spare[: max(self.fetus_count - len(letters), 0)])
        return [
            FetusFacts(
                letter,
                tuple(record for record in self._fetal_records if self.fetus_of(record) == letter),
                shared | by_letter.get(letter, {}),
            )
            for letter in sorted(letters)
        ]

    @cached_property
    def dating_fetus(self) -> FetusFacts:
        """The fetus whose sizes may date the pregnancy: of several, the largest."""
        is_told_apart = bool(self.fetuses[0].label)
        if not self.is_multiple or (self.own_count == 1 and not is_told_apart):
            return self._as_singleton
        if self.supplied.crl_mm:
            return FetusFacts(crl_mm=self.supplied.crl_mm)
        return max(self.fetuses, key=_size_for_dating)

    @property
    def rough_sizes(self) -> Sizes:
        """Sizes that tell one pregnancy from the next, for which either twin's are near enough."""
        return self.dating_fetus.undated_sizes or self._as_singleton.undated_sizes

    @property
    def _fetal_records(self) -> tuple[Record, ...]:
        of_fetus = (record for record in self.records if record.header.subject != "other")
        return tuple(of_fetus) if self.is_obstetric else self.records

    @cached_property
    def _as_singleton(self) -> FetusFacts:
        by_letter = self._lettered_values
        labelled = [values for letter, values in by_letter.items() if letter and values]
        values = by_letter.get("", {}) | (labelled[0] if len(labelled) == 1 else {})
        return FetusFacts("", self._fetal_records, values, self.supplied.crl_mm)

    @cached_property
    def _lettered_values(self) -> dict[str, dict[str, float]]:
        """The scanner's values. A label that is no letter takes the first one that is free."""
        values = self.scanner_report.values if self.scanner_report else {}
        free = (letter for letter in LETTERS if letter not in values)
        renamed = dict(zip(sorted(each for each in values if len(each) > 1), free, strict=False))
        lettered = {renamed.get(label, label): values[label] for label in values}
        return {letter: lettered[letter] for letter in sorted(lettered) if len(letter) < 2}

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
        ages = ages_implied_by(usable_values(self.rough_sizes), measures)
        if self.scan_date is None or not ages:
            return None
        return self.scan_date - timedelta(round(median(ages.values())))


def _size_for_dating(fetus: FetusFacts) -> tuple[float, ...]:
    values = usable_values(fetus.undated_sizes)
    return tuple(values.get(name, 0) for name in ("CRL", *COMPARED))
