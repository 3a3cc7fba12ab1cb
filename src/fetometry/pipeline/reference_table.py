"""The table of a department's own sizes, by file or by exam."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fetometry.anatomy.catalogue import REFERENCED
from fetometry.auditing.settings import ReferenceRow
from fetometry.pipeline.table_rows import read_rows
from fetometry.tables.file_index import FileIndex
from fetometry.tables.matching import KEY_COLUMNS, ExamKey, RowIndex
from fetometry.tables.reading import comparable, name_unused_rows

_VALUES = *REFERENCED, "operator", "scanner", "pregnancy", "patient"
_HEADINGS = {"patient": r"patient(id|number|no)?|mrn"}


class ReferenceTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._table = read_rows(
            path,
            ["file", *KEY_COLUMNS],
            _VALUES,
            needs_one_of=REFERENCED,
            example="accession,hc_mm,ac_mm",
            headings=_HEADINGS,
        )
        self._rows = {row.number: reference_row(row.values) for row in self._table.rows}
        self._by_file: dict[str | None, list[int]] = defaultdict(list)
        self._by_exam = RowIndex()
        for row in self._table.rows:
            if row.key is None:
                problem = "nothing is named; give a file, accession number or study UID."
                raise self._table.refusal(row.number, problem)
            if row.key.column == "file":
                self._by_file[row.key.text].append(row.number)
            else:
                self._by_exam.add(row.key, row.number)

    def match(
        self, exams: Sequence[ExamKey], files: Sequence[str]
    ) -> tuple[list[list[ReferenceRow]], list[list[ReferenceRow]]]:
        """Return the rows of each exam, and of each file."""
        index = FileIndex(filter(None, self._by_file), table_folder=self._table.folder)
        of_files = [self._by_file.get(match.name, []) for match in index.match(files, "")]
        of_exams = self._by_exam.rows_of(exams)
        used: set[int] = set()
        for numbers in (*of_exams, *of_files):
            if again := used.intersection(numbers):
                problem = "this fits several exams or files; give a longer path, or the study UID."
                raise self._table.refusal(min(again), problem)
            used.update(numbers)
        name_unused_rows(self.path, self._rows.keys() - used)
        return self._looked_up(of_exams), self._looked_up(of_files)

    def _looked_up(self, found: list[list[int]]) -> list[list[ReferenceRow]]:
        return [[self._rows[number] for number in numbers] for numbers in found]


def reference_row(values: dict[str, Any]) -> ReferenceRow:
    label = " ".join(filter(None, (values.get("patient"), values.get("pregnancy"))))
    sizes_mm = {name: values[name] for name in REFERENCED if name in values}
    return ReferenceRow(
        sizes_mm, values.get("operator"), values.get("scanner"), comparable(label) or None
    )
