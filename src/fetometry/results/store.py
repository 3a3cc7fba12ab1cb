"""The records of a results folder. Only an index is held in memory."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from fetometry.biometry.record import Record
from fetometry.export.table import csv_file, record_row
from fetometry.files import replacing
from fetometry.results.decisions import Decisions
from fetometry.results.journal import append_to_journal, read_journal


class _Entry(NamedTuple):
    stamp: str
    number: int
    start: int
    end: int


def exam_key(path: Path, record: Record) -> str:
    """An exam is a DICOM study, or a folder of plain images."""
    return record.header.study_uid or str(path.parent)


class Store:
    """`results.jsonl`, by absolute path. A `stamp` stands for the file's state and the options.

    Hold the folder's lock from opening a store until the last `append` or `compact`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "results.jsonl"
        self._index: dict[str, _Entry] = {}
        self._exams: dict[str, str] = {}
        self._last_image = self._last_exam = 0
        group: list[tuple[dict[str, Any], int]] = []
        for line, start, end in read_journal(self._path):
            if line is None or line["panel"] == 0:
                group = []
            if line is not None:
                group.append((line, start))
                # A file counts only once all of its panels are there.
                if len(group) == line["input"]["records"]:
                    self._enter(line, group[0][1], end)

    def _enter(self, line: dict[str, Any], start: int, end: int) -> None:
        source = line["input"]
        self._index[source["path"]] = _Entry(source["stamp"], source["number"], start, end)
        self._last_image = max(self._last_image, source["number"])
        self._exams[source["exam"]] = line["exam_code"]
        self._last_exam = max(self._last_exam, int(line["exam_code"].removeprefix("exam-")))

    def holds(self, path: Path, stamp: str) -> bool:
        entry = self._index.get(str(path))
        return entry is not None and entry.stamp == stamp

    def records(self, path: Path | str) -> list[Record]:
        entry = self._index[str(path)]
        with self._path.open("rb") as file:
            file.seek(entry.start)
            return [
                Record.from_json(json.loads(line))
                for line in file.read(entry.end - entry.start).splitlines()
            ]

    def append(self, path: Path, stamp: str, records: list[Record]) -> list[Record]:
        """Store one file's records in place of any earlier ones, and give them their neutral codes."""
        earlier, exam = self._index.get(str(path)), exam_key(path, records[0])
        number = earlier.number if earlier else self._last_image + 1
        exam_code = self._exams.get(exam, f"exam-{self._last_exam + 1:04d}")
        records = [
            replace(
                record,
                image_code=f"image-{number:04d}" + f"-{record.panel + 1}" * bool(record.panel),
                exam_code=exam_code,
            )
            for record in records
        ]
        source = {
            "path": str(path),
            "stamp": stamp,
            "records": len(records),
            "number": number,
            "exam": exam,
        }
        lines = [record.to_json() | {"input": source} for record in records]
        self._enter(lines[0], *append_to_journal(self._path, lines))
        return records

    def compact(self) -> None:
        """Drop the lines that were replaced or torn."""
        if (
            not self._path.exists()
            or sum(e.end - e.start for e in self._index.values()) == self._path.stat().st_size
        ):
            return
        moved = {}
        with replacing(self._path, durable=True) as new, self._path.open("rb") as old:
            for path, entry in self._index.items():
                old.seek(entry.start)
                start = new.tell()
                new.write(old.read(entry.end - entry.start))
                moved[path] = entry._replace(start=start, end=new.tell())
        self._index = moved

    def __iter__(self) -> Iterator[Record]:
        return (record for path in self._index for record in self.records(path))

    def save_csv(self) -> None:
        """Write `results.csv`, with the reviewers' decisions applied."""
        decisions = Decisions(self.folder)
        with csv_file(self.folder / "results.csv") as add_row:
            for record in self:
                add_row(record_row(decisions.applied(record)))
