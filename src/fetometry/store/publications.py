"""What was last published of each exam. Nothing is ever assessed from it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from fetometry.store.database import Database

ROWS_PER_READ = 1000


@dataclass(frozen=True)
class ReportReference:
    """One of our structured reports, and the one that it replaced.

    `content_uid` stands for what it says, and `revision` counts the exam's reports from 1. One for
    the PACS has the `release` that made it, and a hash of its `calipers`.
    """

    content_uid: str
    instance_uid: str
    series_uid: str
    predecessor: ReportReference | None = None
    revision: int = 1
    release: str | None = None
    calipers: str | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> ReportReference | None:
        if stored is None:
            return None
        fields: dict[str, Any] = stored | {"predecessor": cls.from_json(stored["predecessor"])}
        return cls(**fields)


@dataclass(frozen=True)
class Publication:
    """An exam's `rows` of exams.csv, and its `files` below the results folder.

    `mark` is that of the change which it followed. `has_own_pictures` is for a page from a release
    that kept no crops, whose pictures may be in no other place. `is_partial` is for output that
    lacks a picture or a header.
    """

    mark: int = 0
    rows: list[dict[str, Any]] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    structured_report: ReportReference | None = None
    has_own_pictures: bool = False
    is_partial: bool = False


class Publications:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, exam: int) -> Publication:
        for row in self._database.rows("SELECT * FROM publications WHERE exam = ?", exam):
            return Publication(
                row["mark"],
                json.loads(row["rows"]),
                json.loads(row["files"]),
                ReportReference.from_json(json.loads(row["structured_report"])),
                bool(row["has_own_pictures"]),
                bool(row["is_partial"]),
            )
        return Publication()

    def put(self, exam: int, publication: Publication) -> None:
        """Store it in the place of the last. One with no rows is removed."""
        self._database.revise("publications")
        if not publication.rows:
            self._database.rows("DELETE FROM publications WHERE exam = ?", exam)
            return
        report = publication.structured_report
        self._database.insert(
            "publications",
            exam=exam,
            mark=publication.mark,
            rows=json.dumps(publication.rows, default=str),
            files=json.dumps(publication.files),
            structured_report=json.dumps(report and asdict(report)),
            has_own_pictures=publication.has_own_pictures,
            is_partial=publication.is_partial,
        )

    def all_rows(self) -> Iterator[dict[str, Any]]:
        """Yield every exam's rows, in the order of their codes."""
        statement = "SELECT exam, rows FROM publications WHERE exam > ? ORDER BY exam LIMIT ?"
        last = 0
        while some := self._database.rows(statement, last, ROWS_PER_READ):
            last = some[-1]["exam"]
            for row in some:
                yield from json.loads(row["rows"])
