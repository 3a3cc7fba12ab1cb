"""The scans under review: their records as they arrive, their pictures, and what has changed."""

from functools import lru_cache
from typing import NamedTuple

from fetometry.biometry.record import Record, Status
from fetometry.errors import FetometryError, UnreadableError
from fetometry.export.pictures import png_bytes
from fetometry.files import file_state
from fetometry.pipeline.inputs import Input, Inputs
from fetometry.pipeline.outcomes import Outcome
from fetometry.review.requests import BadRequestError
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.reader import read
from fetometry.scans.scaling import rulers_of
from fetometry.scans.scan import Scan

_GONE = "This file has been moved or changed since it was measured; start the review again."


class Key(NamedTuple):
    """A scan is known to the page by its input's number. Nothing from a request is ever a path.

    `place` counts the input's panels, and then the further planes of a cine loop.
    """

    number: int
    place: int


class Scans:
    """`changes` lists each scan, and each exam's id, whenever its row has to be sent again."""

    def __init__(self, inputs: Inputs) -> None:
        self.found = inputs
        self.inputs: list[Input] = list(inputs)
        self.records: dict[Key, Record] = {}
        self.changes: list[Key | int] = []
        self.done = 0
        self._states: dict[int, str] = {}
        self._cached = lru_cache(maxsize=8)(self._read)
        self.ticks = lru_cache(maxsize=8)(self._ticks)

    def add(self, outcome: Outcome) -> None:
        """Outcomes come in the order of the inputs."""
        # A manifest's scales are known only once the run has begun.
        self.inputs[self.done] = outcome.input
        self._states[self.done] = file_state(outcome.input.absolute)
        records = sorted(outcome.automatic, key=lambda record: not record.is_first_of_panel)
        for place, record in enumerate(records):
            key = Key(self.done, place)
            self.records[key] = record
            self.changes.append(key)
        self.done += 1

    @property
    def is_complete(self) -> bool:
        return self.done == len(self.inputs)

    def record(self, number: int, place: int = 0) -> Record:
        """Return the automatic record that a request names."""
        if Key(number, place) not in self.records:
            raise BadRequestError
        return self.records[Key(number, place)]

    def problem(self, number: int) -> str | None:
        """Why a scan cannot be shown, if it cannot."""
        record = self.record(number)
        if record.status == Status.FAILED:
            return record.reason
        if file_state(self.inputs[number].absolute) != self._states[number]:
            return _GONE
        try:
            self._cached(number, record.frame)
        except UnreadableError as error:
            return error.problem
        return None

    def scan(self, number: int, frame: int) -> Scan:
        if problem := self.problem(number):
            raise FetometryError(problem)
        return self._cached(number, frame)

    def _read(self, number: int, frame: int) -> Scan:
        item = self.inputs[number]
        return item.scaling.one(read(item.path, frame=frame))

    def _ticks(self, number: int, frame: int, panel: int) -> dict[str, list[tuple[int, float]]]:
        """Return the ruler's `ticks`, and the `line` between two of them that setting a scale starts from."""
        scan = self._cached(number, frame)
        is_fixed = scan.panels[panel].scale.source == "dicom-region"
        rulers = [] if is_fixed else rulers_of(scan, panel)
        line = []
        if len(rulers) == 1:
            (ruler,) = rulers
            has_two_long = ruler.period and len(ruler.long_rows) > 1
            ends = ruler.long_rows[:2] if has_two_long else (ruler.rows[0], ruler.rows[-1])
            line = [(ruler.column, row) for row in ends]
        return {"ticks": [(each.column, row) for each in rulers for row in each.rows], "line": line}

    def picture(self, number: int, frame: int, margins: int) -> bytes:
        scan = self.scan(number, frame)
        grey = scan.pixels if margins else blank_outside_field(scan)
        return png_bytes(grey if scan.colour is None else scan.colour * (grey > 0)[..., None])
