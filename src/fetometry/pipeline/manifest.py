"""A manifest: the one table that says all that is known of each file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from fetometry.anatomy.catalogue import REFERENCED
from fetometry.biometry.record import Record
from fetometry.errors import UsageError
from fetometry.exams.supplied import Supplied
from fetometry.export.table import record_row
from fetometry.pipeline.dates_table import contradict, supplied_in
from fetometry.pipeline.table_rows import DATES, Row, Table, read_rows
from fetometry.scans.scan import Header, Scale
from fetometry.store.listings import PARTICIPANT, Listing
from fetometry.tables.file_index import FileIndex, fixed_characters
from fetometry.tables.matching import RowKey
from fetometry.tables.reading import TableSource, comparable

SCALE_SOURCE = "manifest"
_KEYS = "file", "study_uid", "accession", "folder"
_REFERENCE = *REFERENCED, "operator", "scanner"
# A study's own columns are often called `study` and `scale`.
_HEADINGS = {
    "study_uid": r"study(instance)?uid",
    "mm_per_px": r"(scale)?mm(per)?(px|pixel)|(pixel|px)(size|spacing)((in)?mm((per)?(px|pixel))?)?",
}


@dataclass(frozen=True, slots=True)
class Fit:
    """A row that fits a file. `folder` is the one that it named, if it names one."""

    row: Row
    key: RowKey
    is_files_own: bool = False
    folder: str | None = None

    @property
    def pinned_key(self) -> RowKey:
        """With a folder's whole path, so that the row fits no other of that name."""
        return RowKey("folder", comparable(self.folder)) if self.folder else self.key


class Manifest:
    """`source` tells it from other manifests. `unclear` are rows that fit several files or folders."""

    def __init__(self, table: Table, source: str) -> None:
        self.table = table
        self.source = source
        self.rows = {row.key: row for row in table.rows if row.key}
        files, folders = (
            [key.text for key in self.rows if key.column == column] for column in ("file", "folder")
        )
        self._index = FileIndex(files, folders, table_folder=table.folder)
        self.names_studies = any(key.column in ("accession", "study_uid") for key in self.rows)

    @classmethod
    def read(cls, source: TableSource) -> Manifest:
        """Return it, or refuse one that cannot be right whatever the files are."""
        values = PARTICIPANT, *DATES, "mm_per_px", "fetus", *_REFERENCE
        example = "file,participant,scan_date"
        table = read_rows(
            source, _KEYS, values, example=example, headings=_HEADINGS, keeps_others=True
        )
        _refuse_clashing_columns(table)
        _refuse_contradictions(table)
        return cls(table, os.path.abspath(source) if isinstance(source, Path) else table.name)

    @property
    def unclear(self) -> set[RowKey]:
        return {key for key in self.rows if key.text in self._index.unclear}

    def without(self, keys: set[RowKey], pinned: dict[RowKey, RowKey]) -> Manifest:
        """Return it less these rows, and with each `pinned` folder as its whole path."""
        rows = [
            replace(row, key=pinned[key]) if key in pinned else row
            for key, row in self.rows.items()
            if key not in keys
        ]
        return Manifest(replace(self.table, rows=rows), self.source)

    def fits_by_path(self, paths: Sequence[str], root: str) -> list[list[Fit]]:
        """Return the rows that fit each file, from the least exact to the most."""
        found = []
        for match in self._index.match(paths, root):
            fits = self._of_patterns(match.patterns) if match.patterns else []
            for text, folder in reversed(match.folders):
                key = RowKey("folder", text)
                fits.append(Fit(self.rows[key], key, folder=folder))
            if match.name:
                key = RowKey("file", match.name)
                fits.append(Fit(self.rows[key], key, is_files_own=True))
            found.append([fit for fit in fits if fit.key.text not in self._index.unclear])
        return found

    def scales(self, paths: Sequence[str], root: str) -> list[Scale | None]:
        """Return the scale of each file, for a run that stores nothing."""
        return [scale_in(self.listing(fits, 0)) for fits in self.fits_by_path(paths, root)]

    def _of_patterns(self, patterns: Sequence[str]) -> list[Fit]:
        """Two that are equally exact, and differ in what they both say, serve neither."""
        rows = {text: self.rows[RowKey("file", text)] for text in reversed(patterns)}
        return [
            Fit(row, RowKey("file", text))
            for text, row in rows.items()
            if not any(
                fixed_characters(text) == fixed_characters(other) and _differ(row, rows[other])
                for other in rows
            )
        ]

    def with_study(self, fits: list[Fit], header: Header) -> list[Fit]:
        """Return them with the rows for the file's study, which only its own row beats."""
        named = ("accession", header.accession), ("study_uid", header.study_uid)
        keys = (RowKey(column, comparable(text)) for column, text in named if text)
        of_study = [Fit(self.rows[key], key) for key in keys if key in self.rows]
        return sorted([*fits, *of_study], key=lambda fit: fit.is_files_own)

    def listing(self, fits: list[Fit], turn: int) -> Listing | None:
        """Return what the rows say together. A more exact row's filled cells stand."""
        if not fits:
            return None
        values: dict[str, Any] = {}
        cells: dict[str, str] = {}
        references: dict[bool, dict[str, Any]] = {True: {}, False: {}}
        for fit in fits:
            if fit.row.values.keys() & {"lmp", "edd"}:
                values = {
                    name: value for name, value in values.items() if name not in ("lmp", "edd")
                }
            values |= fit.row.values
            cells |= {heading: text or cells.get(heading, "") for heading, text in fit.row.others}
            references[fit.is_files_own] |= _only(_REFERENCE, fit.row.values)
        return Listing(
            cells=_only([PARTICIPANT], values) | cells,
            dates=_only(DATES, values),
            mm_per_px=values.get("mm_per_px"),
            fetus=values.get("fetus"),
            image_reference=references[True],
            exam_reference=references[False],
            source=self.source,
            keys=[stored_key(fit.pinned_key) for fit in fits if not fit.is_files_own],
            turn=turn,
        )


def stored_key(key: RowKey) -> str:
    return " ".join(key)


def remembered_manifest(rows: dict[str, Any], source: str, folder: str) -> Manifest:
    """Return one from its rows as `stored_row` gave them, by their stored keys."""
    listed = [
        Row(number, RowKey(*key.split(" ", 1)), values, tuple(map(tuple, others)))
        for key, (number, values, others) in rows.items()
    ]
    return Manifest(Table(source, folder, listed), source)


def stored_row(row: Row) -> object:
    return row.number, row.values, row.others


def scale_in(listing: Listing | None) -> Scale | None:
    return Scale.square(listing.mm_per_px, SCALE_SOURCE) if listing and listing.mm_per_px else None


def _only(names: Sequence[str], values: dict[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _differ(one: Row, other: Row) -> bool:
    return any(other.values.get(name, value) != value for name, value in one.values.items())


@cache
def _our_columns() -> set[str]:
    from fetometry.export.exam_table import (
        COLUMNS,  # A run with no manifest starts sooner without it.
    )

    return {name.casefold() for name in (*COLUMNS, *record_row(Record()))}


def _refuse_clashing_columns(table: Table) -> None:
    seen = set()
    for heading, _ in table.rows[0].others:
        if heading.casefold() in _our_columns():
            raise UsageError(
                f"{table.name}: fetometry writes a column '{heading}' of its own; "
                f"rename yours, such as to 'study_{heading}'."
            )
        if heading.casefold() in seen:
            raise UsageError(f"{table.name} has two columns '{heading}'; rename one.")
        seen.add(heading.casefold())


def _refuse_contradictions(table: Table) -> None:
    by_key: dict[RowKey, Row] = {}
    by_visit: dict[tuple[str, str], list[tuple[Row, Supplied]]] = {}
    for row in table.rows:
        if row.key and "mm_per_px" in row.values and row.key.column not in ("file", "folder"):
            raise table.refusal(row.number, "a scale is for a file or a folder; name one.")
        earlier = by_key.setdefault(row.key, row) if row.key else row
        if (earlier.values, earlier.others) != (row.values, row.others):
            problem = f"row {earlier.number} names the same files, and they differ; keep one."
            raise table.refusal(row.number, problem)
        visit = row.values.get(PARTICIPANT, ""), row.values.get("scan_date", "")
        said = by_visit.setdefault(visit, []) if all(visit) else []
        dates = _only(DATES, row.values)
        if any(_only(DATES, other.values) == dates for other, _ in said):
            continue
        supplied = supplied_in(table, replace(row, values=dates))
        for other, others_dates in said:
            is_other_twin = other.values.get("fetus") != row.values.get("fetus")
            if contradict(
                replace(supplied, crl_mm=None) if is_other_twin else supplied, others_dates
            ):
                problem = (
                    f"row {other.number} gives this participant's visit other dates; keep one."
                )
                raise table.refusal(row.number, problem)
        said.append((row, supplied))
