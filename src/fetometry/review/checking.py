"""The state behind Check: records as they arrive, and decisions as they are made."""

import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record, as_points
from fetometry.errors import FetometryError
from fetometry.export.exam_table import exam_row
from fetometry.export.pictures import png_bytes
from fetometry.obstetrics.exam import summarise
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.measuring import measure_into
from fetometry.pipeline.workers import Workers
from fetometry.results.decisions import RULER, Decision, Decisions
from fetometry.results.folder import locked
from fetometry.results.store import Store
from fetometry.scans.field import blank_outside_field
from fetometry.scans.reader import read
from fetometry.scans.scan import Scan

Key = tuple[int, int]
Json = dict[str, Any]
MAX_EXAM_IMAGES = 300
CSV_DELAY_S = 0.5
ROWS_PER_REPLY = 2000


class Checking:
    """A scan's key is (input, panel). Nothing from a request is ever used as a path."""

    def __init__(self, inputs: list[Input], folder: Path) -> None:
        self.inputs, self._folder = inputs, folder
        self._decisions = Decisions(folder)
        self._records: dict[Key, Record] = {}
        self._exams: dict[str | None, list[Key]] = defaultdict(list)
        self._changes: list[Key] = []
        self._done, self._error = 0, ""
        self._stopping, self._csv_stale = threading.Event(), threading.Event()
        self.scan = lru_cache(maxsize=8)(self._read)

    def work(self, options: Mapping[str, object]) -> None:
        """Measure behind the page, and then keep results.csv in step with the decisions."""
        try:
            outcomes = measure_into(
                self._folder,
                self.inputs,
                Measurer(),
                Workers(background=True),
                overlays=False,
                options=options,
            )
            with closing(outcomes):
                for index, outcome in enumerate(outcomes):
                    for record in outcome.records:
                        self._records[index, record.panel] = record
                        self._exams[record.exam_code].append((index, record.panel))
                        self._changes.append((index, record.panel))
                    self._done += 1
                    if self._stopping.is_set():
                        break
            while not self._stopping.wait(CSV_DELAY_S):
                self._refresh_csv()
            self._refresh_csv()
        except (FetometryError, OSError) as error:
            self._error = str(error)
            print(error, file=sys.stderr)

    def stop(self) -> None:
        self._stopping.set()

    def _refresh_csv(self) -> None:
        if self._csv_stale.is_set():
            # While another run holds the folder, the next turn tries again.
            with suppress(FetometryError), locked(self._folder):
                self._csv_stale.clear()
                Store(self._folder).save_csv()

    def _read(self, index: int, frame: int) -> Scan:
        item = self.inputs[index]
        return read(item.path, frame=frame).with_fallback_scale(item.scale)

    def picture(self, index: int, frame: int, *, margins: bool) -> bytes:
        scan = self.scan(index, frame)
        records = [self._records.get((index, panel)) for panel in range(len(scan.panels))]
        calipers = [record.calipers for record in records if record and record.frame == frame]
        grey = scan.pixels if margins else blank_outside_field(scan, calipers)
        return png_bytes(grey if scan.colour is None else scan.colour * (grey > 0)[..., None])

    def changes(self, since: int) -> Json:
        keys = self._changes[since : since + ROWS_PER_REPLY]
        progress = {"done": self._done, "total": len(self.inputs), "error": self._error}
        return progress | {"rows": [self._row(key) for key in keys], "next": since + len(keys)}

    def _row(self, key: Key) -> Json:
        record = self._decisions.applied(self._records[key])
        first = next(
            (f"{name} {m.value:.1f} {m.unit}" for name, m in record.measurements.items()),
            record.status,
        )
        return {
            "index": key[0],
            "panel": key[1],
            "name": self.inputs[key[0]].relative + f" (panel {key[1] + 1})" * bool(key[1]),
            "status": record.status,
            "summary": " · ".join(filter(None, (record.view, first))),
            "review": record.review,
            "doubt": _doubt(self._records[key]),
        }

    def detail(self, key: Key, decision: Decision | None = None) -> Json:
        """The scan as it stands, or as it would under `decision`."""
        automatic = self._records[key]
        decision = decision or self._decisions.get(automatic)
        record = decision.apply(automatic) if decision else automatic
        detail = {
            "row": self._row(key),
            "record": record.to_json(),
            "automatic": automatic.to_json(),
        }
        if automatic.status == "failed":
            return detail
        scan, keys = self.scan(key[0], record.frame), self._exams[record.exam_code]
        exam = None
        if len(keys) <= MAX_EXAM_IMAGES:
            others = (
                self._decisions.applied(self._records[other]) for other in keys if other != key
            )
            exam = _worksheet([record, *others])
        return detail | {
            "size": scan.pixels.shape[::-1],
            "frames": scan.frame_count,
            "draft": {
                "reject": record.review == "rejected",
                "view": record.view,
                "frame": record.frame,
                "points": decision.points if decision else record.calipers,
                "ruler_mm_per_px": record.scale.mm_per_px[0]
                if record.scale.mm_per_px and record.scale.source == RULER
                else None,
            },
            "alone": _worksheet([record]),
            "exam": exam,
        }

    def decision(self, key: Key, draft: Json) -> Decision:
        record, ruler = self._records[key], draft["ruler_mm_per_px"]
        if record.status == "failed":
            raise FetometryError("This file was not read, so there is nothing to decide.")
        self.scan(key[0], int(draft["frame"]))
        return Decision.on(
            record,
            reject=bool(draft["reject"]),
            view=str(draft["view"]),
            frame=int(draft["frame"]),
            points=as_points(draft["points"]),
            ruler_mm_per_px=None if ruler is None else float(ruler),
        )

    def decide(self, key: Key, draft: Json | None) -> Json:
        self._decisions.save(
            self._records[key], None if draft is None else self.decision(key, draft)
        )
        self._changes.append(key)
        self._csv_stale.set()
        return self.detail(key)

    def suggest(self, key: Key, view: str, frame: int) -> Json:
        scan = self.scan(key[0], frame)
        (record,) = Measurer(view, any_head_plane=True).measure(
            [replace(scan, panels=(scan.panels[key[1]],))]
        )
        return {"points": record.calipers, "reason": record.reason}


def _doubt(record: Record) -> float:
    """Standard planes that were declined come first, then the widest intervals, then other views."""
    if record.measurements:
        return record.relative_half_width
    return 1.0 if record.view in ("head", "abdomen", "femur") else 0.0 if record.view else -1.0


def _worksheet(records: list[Record]) -> Json:
    exam = summarise(records)
    row = exam_row(exam)
    flags = [
        f"{name} is left out: {found.flag}" for name, found in exam.biometry.items() if found.flag
    ]
    return {name: row[name] for name in ("age", "age_spread_days", "age_source", "efw_g")} | {
        "reasons": exam.reasons,
        "flags": flags,
    }
