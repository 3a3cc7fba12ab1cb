"""The state behind Check: records as they arrive, and decisions as they are made."""

import logging
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fetometry.anatomy.calipers import as_points
from fetometry.anatomy.catalogue import STRUCTURES
from fetometry.anatomy.views import View
from fetometry.biometry.decision import RULER, Decision
from fetometry.biometry.locate import LOCATED_IN, LOCATORS
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record, Status, Verdict
from fetometry.errors import FetometryError
from fetometry.export.exam_table import exam_row
from fetometry.export.pictures import png_bytes
from fetometry.obstetrics.pregnancy import follow
from fetometry.obstetrics.visit import Visit
from fetometry.pipeline.archive import measure_into
from fetometry.pipeline.inputs import Inputs
from fetometry.pipeline.workers import Workers
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.reader import read
from fetometry.scans.scan import Scan
from fetometry.store.exports import export_results
from fetometry.store.store import Store

Key = tuple[int, int]
Json = dict[str, Any]
MAX_EXAM_IMAGES = 300
EXPORT_DELAY_S = 0.5
ROWS_PER_REPLY = 2000

logger = logging.getLogger(__name__)


def catalogue_for_the_page() -> Json:
    structures = [
        {
            "name": structure.name,
            "view": structure.view,
            "is_ellipse": structure.shape.IS_CLOSED,
            "is_automatic": structure in LOCATORS,
            "hint": structure.hint,
        }
        for structure in STRUCTURES.values()
    ]
    return {"views": list(View), "structures": structures}


class Checking:
    """A scan's key is (input, panel). Nothing from a request is ever used as a path."""

    def __init__(self, inputs: Inputs, store: Store) -> None:
        self._found = inputs
        self._inputs = list(inputs)
        self._store = store
        self._decisions = store.decisions
        self._records: dict[Key, Record] = {}
        self._exams: dict[str | None, list[Key]] = defaultdict(list)
        self._changes: list[Key] = []
        self._done = 0
        self._error = ""
        self._stopping = threading.Event()
        self._decided = threading.Event()
        self.scan = lru_cache(maxsize=8)(self._read)

    def work(self, options: Mapping[str, object]) -> None:
        """Measure behind the page, and then keep results.csv in step with the decisions."""
        try:
            self._measure(options)
            while not self._stopping.wait(EXPORT_DELAY_S):
                self._export()
            self._export()
        except (FetometryError, OSError) as error:
            self._error = str(error)
            logger.error("%s", error)

    def _measure(self, options: Mapping[str, object]) -> None:
        workers = Workers(background=True)
        outcomes = measure_into(
            self._store, self._found, Measurer(), workers, overlays=False, options=options
        )
        with closing(outcomes):
            for index, outcome in enumerate(outcomes):
                for record in outcome.automatic:
                    key = index, record.panel
                    self._records[key] = record
                    self._exams[record.exam_code].append(key)
                    self._changes.append(key)
                self._done += 1
                if self._stopping.is_set():
                    break

    def stop(self) -> None:
        self._stopping.set()

    def _export(self) -> None:
        if self._decided.is_set():
            self._decided.clear()
            export_results(self._store)

    def _read(self, index: int, frame: int) -> Scan:
        item = self._inputs[index]
        return read(item.path, frame=frame).given(item.scale)

    def picture(self, index: int, frame: int, *, margins: bool) -> bytes:
        scan = self.scan(index, frame)
        grey = scan.pixels if margins else blank_outside_field(scan)
        return png_bytes(grey if scan.colour is None else scan.colour * (grey > 0)[..., None])

    def changes(self, since: int) -> Json:
        progress = {"done": self._done, "total": len(self._inputs), "error": self._error}
        keys = self._changes[since : since + ROWS_PER_REPLY]
        with self._store.database.reading():
            rows = [self._row(key) for key in keys]
        return progress | {"rows": rows, "next": since + len(keys)}

    def _row(self, key: Key) -> Json:
        index, panel = key
        record = self._store.in_force(self._records[key])
        values = (f"{name} {m.value:.1f} {m.unit}" for name, m in record.measurements.items())
        name = self._inputs[index].relative
        return {
            "index": index,
            "panel": panel,
            "name": f"{name} (panel {panel + 1})" if panel else name,
            "status": record.status,
            "summary": " · ".join(filter(None, (record.view, next(values, record.status)))),
            "review": record.review,
            "doubt": _doubt(self._records[key]),
        }

    def detail(self, key: Key, decision: Decision | None = None) -> Json:
        """The scan as it stands, or as it would under `decision`."""
        automatic = self._records[key]
        record = self._store.in_force(automatic)
        if decision:
            record = self._store.site.apply(decision.apply(automatic))
        detail = {
            "row": self._row(key),
            "record": record.to_json(),
            "automatic": automatic.to_json(),
        }
        if automatic.status == Status.FAILED:
            return detail
        scan = self.scan(key[0], record.frame)
        return detail | {
            "size": scan.pixels.shape[::-1],
            "frames": scan.frame_count,
            "draft": _draft(record, decision or self._decisions.get(automatic) or automatic),
            "alone": _worksheet([record]),
            "exam": self._exam_worksheet(key, record),
        }

    def _exam_worksheet(self, key: Key, record: Record) -> Json | None:
        keys = self._exams[record.exam_code]
        if len(keys) > MAX_EXAM_IMAGES:
            return None
        with self._store.database.reading():
            others = [self._store.in_force(self._records[each]) for each in keys if each != key]
        return _worksheet([record, *others])

    def decision(self, key: Key, draft: Json) -> Decision:
        record = self._records[key]
        if record.status == Status.FAILED:
            raise FetometryError("This file was not read, so there is nothing to decide.")
        frame = self.scan(key[0], int(draft["frame"])).frame
        ruler = draft["ruler_mm_per_px"]
        return Decision.on(
            record,
            reject=bool(draft["reject"]),
            view=View(draft["view"]),
            frame=frame,
            points={name: as_points(ends) for name, ends in dict(draft["points"]).items()},
            ruler_mm_per_px=None if ruler is None else float(ruler),
        )

    def decide(self, key: Key, draft: Json | None) -> Json:
        decision = None if draft is None else self.decision(key, draft)
        self._decisions.save(self._records[key], decision)
        self._changes.append(key)
        self._decided.set()
        return self.detail(key)

    def suggest(self, key: Key, view: str, frame: int) -> Json:
        index, panel = key
        scan = self.scan(index, frame)
        alone = replace(scan, panels=(scan.panels[panel],))
        (record,) = Measurer(View(view), any_head_plane=True).measure([alone])
        return {"points": record.points, "reason": record.reason}


def _draft(record: Record, calipers_from: Decision | Record) -> Json:
    """What the page edits. A rejected record has no calipers, but its decision keeps them."""
    size = record.scale.mm_per_px
    return {
        "reject": record.review == Verdict.REJECTED,
        "view": record.view,
        "frame": record.frame,
        "points": calipers_from.points,
        "ruler_mm_per_px": size[0] if size and record.scale.source == RULER else None,
    }


def _doubt(record: Record) -> float:
    """Standard planes that were declined come first, then the widest intervals, then other views."""
    if record.measurements:
        return record.relative_half_width
    if record.status == Status.FAILED:
        return -1.0
    return 1.0 if record.view in LOCATED_IN else 0.0


def _worksheet(records: list[Record]) -> Json:
    (exam,) = follow([Visit(tuple(records))])
    row = exam_row(exam, {})
    flags = [f"{name} is in doubt, and left out" for name, s in exam.sizes.items() if s.in_doubt]
    return {name: row[name] for name in ("age", "age_spread_days", "age_source", "efw_g")} | {
        "reasons": [note.sentence for note in exam.notes],
        "flags": [*flags, f"Adjusted to {exam.visit.site}"] if exam.visit.site else flags,
    }
