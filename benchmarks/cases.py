"""Real scans beside what fetometry made of them. Values are in pixels."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.networks.network import Network
from fetometry.scans.scan import Scan
from fetometry.store.version_1 import record_of_version_1
from training.data import Row


@dataclass(frozen=True)
class Case:
    row: Row
    record: Record

    @property
    def is_measured(self) -> bool:
        return bool(self.record.measurements)

    @property
    def is_wrongly_measured(self) -> bool:
        return self.is_measured and (self.record.view != self.row.view or self.row.is_off_plane)

    @property
    def scored_measures(self) -> list[str]:
        """Those with an expert's value, on a biometry plane."""
        names = [] if self.row.is_off_plane else self.row.references_px
        return [name for name in names if name in self.record.measurements]

    def error_px(self, name: str) -> float:
        return self.record.measurements[name].value - self.row.references_px[name]

    def error_mm(self, name: str) -> float:
        """Only HC18's scales are exact."""
        assert self.row.source == "hc18"
        return self.error_px(name) * self.row.mm_per_px

    def percent(self, name: str) -> float:
        return 100 * self.error_px(name) / self.row.references_px[name]

    def covered(self, name: str) -> bool:
        found = self.record.measurements[name]
        return found.low <= self.row.references_px[name] <= found.high


def measured_by(network: Network, rows: list[Row]) -> list[Case]:
    measurer = Measurer(network=network)
    return [Case(row, measurer.measure([Scan.from_array(row.grey())])[0]) for row in rows]


def measured_by_command(command: Path, rows: list[Row]) -> list[Case]:
    """`command` is the `fetometry` of another release."""
    arguments = [command, "measure", "--format", "jsonl", *(row.image for row in rows)]
    lines = subprocess.run(arguments, capture_output=True, check=True).stdout.splitlines()
    records = {line["file"]: _record(line) for line in map(json.loads, lines)}
    return [Case(row, records[str(row.image)]) for row in rows]


def _record(line: dict[str, Any]) -> Record:
    return Record.from_json(line) if "reason_code" in line else record_of_version_1(line)


def scored(cases: list[Case], name: str, *, any_convention: bool = False) -> list[Case]:
    return [
        case
        for case in cases
        if name in case.scored_measures and (any_convention or case.row.follows_convention)
    ]
