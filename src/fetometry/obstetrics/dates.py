"""Dates that come from outside the scan: typed ones, and the table that gives many exams theirs."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.obstetrics.dating import TERM_DAYS
from fetometry.scans.scan import REAL_YEARS
from fetometry.tables import TableRow, comparable, path_endings, read_table

_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_TIME = re.compile(r"[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z)?$", re.IGNORECASE)
_KEYS = ("study_uid", "accession", "folder", "exam")
_COLUMNS = {
    "study_uid": r"study(instance)?(uid)?",
    "accession": r"accession(number|no|nr)?",
    "folder": r"folder(name)?|directory|path",
    "exam": r"exam|key|id",
    "lmp": r"(lmp|lastmenstrual(period)?)(date)?",
    "edd": r"(edd|(estimated)?due)(date)?",
    "scan_date": r"(scan|exam|study)date|dateofscan",
}


class DateSource(StrEnum):
    DUE_DATE = "due date"
    LMP = "LMP"
    HEADER_LMP = "LMP in the DICOM header"


@dataclass(frozen=True)
class Dates:
    """A due date is kept as the LMP that it implies; `source` says which was given."""

    lmp: date | None = None
    source: DateSource | None = None
    scan_date: date | None = None

    @classmethod
    def parse(
        cls,
        *,
        lmp: str | date | None = None,
        edd: str | date | None = None,
        scan_date: str | date | None = None,
    ) -> "Dates":
        scanned = parse_date(scan_date) if scan_date else None
        if edd:
            implied = parse_date(edd) - timedelta(TERM_DAYS)
            if lmp and parse_date(lmp) != implied:
                raise UsageError(
                    "The LMP and the due date disagree; give only the one to count from."
                )
            return cls(implied, DateSource.DUE_DATE, scanned)
        return cls(parse_date(lmp), DateSource.LMP, scanned) if lmp else cls(scan_date=scanned)


def parse_date(given: str | date) -> date:
    """Any spelling that can be read only one way.

    >>> parse_date("25.03.2026") == parse_date("Mar 25, 2026") == parse_date("2026-03-25")
    True
    """
    text = str(given)
    bare = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _TIME.sub("", text.strip()).casefold())
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", bare))
    orders: tuple[str, ...] = (
        ("ymd",) if parts and len(parts[0]) == 4 and parts[0].isdigit() else ("dmy", "mdy", "ymd")
    )
    if any(part.isalpha() for part in parts):
        orders = orders[:2]
    readings = set()
    for order in orders:
        with suppress(ValueError, OverflowError):
            readings.add(_date_from(dict(zip(order, parts, strict=True))))
    if not readings:
        raise UsageError(f"'{text}' is not a date; write it as YYYY-MM-DD.")
    if len(readings) > 1:
        choices = " or ".join(sorted(reading.isoformat() for reading in readings))
        raise UsageError(f"'{text}' is ambiguous: it could be {choices}; write it as YYYY-MM-DD.")
    return readings.pop()


def _date_from(parts: dict[str, str]) -> date:
    named = [
        number
        for number, name in enumerate(_MONTHS, 1)
        if len(parts["m"]) > 2 and name.startswith(parts["m"])
    ]
    year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
    if year not in REAL_YEARS:
        raise ValueError
    return date(year, named[0] if named else int(parts["m"]), int(parts["d"]))


_Entry = tuple[int, Dates]


class DatesTable:
    """Rows name an exam by study UID, accession number or folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows: dict[tuple[str, str], tuple[int, Dates]] = {}
        rows = read_table(
            path,
            _COLUMNS,
            enough=lambda found: bool(found & set(_KEYS) and found & {"lmp", "edd"}),
            example="accession,lmp",
        )
        for row in rows:
            self._add(row)
        if not self._rows:
            raise UsageError(f"{path} has no rows; add one for each exam.")
        self.unused_rows: list[int] = []

    def _add(self, row: TableRow) -> None:
        try:
            dates = Dates.parse(
                **{name: text for name, text in row.cells.items() if name not in _KEYS}
            )
        except UsageError as error:
            raise row.refusal(str(error)) from None
        keys = [
            (kind, comparable(row.cells[kind]).rstrip("/")) for kind in _KEYS if row.cells.get(kind)
        ]
        if not keys:
            raise row.refusal("no exam is named; give its study UID, accession number or folder.")
        # Only the most exact key counts: many studies can share one folder.
        number, earlier = self._rows.setdefault(keys[0], (row.number, dates))
        if earlier != dates:
            raise row.refusal(f"row {number} gives this exam other dates; keep one.")

    def for_exams(self, exams: list[tuple[str | None, str | None, Path]]) -> list[Dates]:
        """The dates of each (study UID, accession number, folder). No row may serve two exams."""
        # A folder's row serves the studies below it only if it names no exam outright.
        outright = {entry[0] for exam in exams for entry in self._entries(*exam)}
        found = [self._find(*exam, outright) for exam in exams]
        used: set[int] = set()
        for number, _ in filter(None, found):
            if number in used:
                raise UsageError(
                    f"{self.path}, row {number}: this fits several exams; give a longer path or the study UID."
                )
            used.add(number)
        self.unused_rows = sorted({number for number, _ in self._rows.values()} - used)
        return [entry[1] if entry else Dates() for entry in found]

    def _entries(self, study_uid: str | None, accession: str | None, folder: Path) -> list[_Entry]:
        keys = [("study_uid", study_uid), ("accession", accession)]
        keys += [("folder", ending) for ending in path_endings(folder)]
        entries = (
            self._rows.get((column, comparable(key)))
            for kind, key in keys
            if key
            for column in (kind, "exam")
        )
        return list(filter(None, entries))

    def _find(
        self, study_uid: str | None, accession: str | None, folder: Path, outright: set[int]
    ) -> _Entry | None:
        fitting = self._entries(study_uid, accession, folder)
        # A study's files often lie in series folders, below the one that people call its own.
        for above in folder.parents if study_uid else ():
            fitting += [
                each for each in self._entries(None, None, above) if each[0] not in outright
            ]
        for number, dates in fitting:
            if dates != fitting[0][1]:
                rows = " and ".join(map(str, sorted((fitting[0][0], number))))
                raise UsageError(
                    f"{self.path}, rows {rows}: both fit the exam in {folder}, with different "
                    "dates; give longer paths, or study UIDs."
                )
        return next(iter(fitting), None)
