"""The sizes of taught masks, on the page and in structures.csv."""

import threading
import time
from dataclasses import replace

import numpy as np

from fetometry.biometry.decision import RULER
from fetometry.errors import UsageError
from fetometry.export.structures import (
    export_structures,
    remove_structure_rows,
    save_structure_rows,
    taught_structure_rows,
)
from fetometry.export.table import Row, structure_row
from fetometry.learning.region_properties import RegionProperties, region_properties
from fetometry.review.scans import Key, Scans
from fetometry.review.taught_masks import TaughtMasks
from fetometry.scans.scan import Scale
from fetometry.store.history import History, calipers_part, picture_key
from fetometry.store.layout import STRUCTURES_CSV
from fetometry.store.store import Store

RETRY_S = 1.0
_BEHIND = f"{STRUCTURES_CSV} is out of date, though every mask is saved. Close it in any program."
_EDITED = f"{STRUCTURES_CSV} is not as fetometry wrote it; rename it to get the masks' sizes."


class TaughtSizes:
    """The table follows `scans.changes`, so it takes in a new mask, a new scale and a new run alike."""

    def __init__(self, scans: Scans, store: Store, masks: TaughtMasks) -> None:
        self._scans = scans
        self._store = store
        self._masks = masks
        self._drafts = History(store.database, "calipers")
        self._lock = threading.Lock()
        self._seen = 0
        self._is_due = False
        self._next_try = 0.0
        self.problem = ""

    def of(self, number: int, frame: int, labels: np.ndarray) -> list[RegionProperties]:
        panels = [
            replace(panel, scale=self._scale(Key(number, place)) or panel.scale)
            for place, panel in enumerate(self._scans.scan(number, frame).panels)
        ]
        return region_properties(labels, self._masks.classes.names, panels)

    def _scale(self, key: Key) -> Scale | None:
        """The one that a reviewer gave in Check. Where there is no other, it need not be accepted."""
        automatic = self._scans.records.get(key)
        if automatic is None or automatic.panel != key.place:
            return None
        scale = self._store.in_force(automatic).scale
        if scale.mm_per_px:
            return scale if scale != automatic.scale else None
        state = self._drafts.latest(picture_key(automatic), calipers_part(automatic)).state
        size = (state.get("draft") or {}).get("ruler_mm_per_px")
        return Scale.square(size, RULER).on_pixels_of(automatic.aspect) if size else None

    def rename(self, names: dict[str, str]) -> None:
        """Give rows their classes' new names, and drop the rest, even for scans that are not here."""
        with self._lock, self._store.database.writing():
            for file, rows in taught_structure_rows(self._store).items():
                kept = (row for row in rows if row["class"] in names)
                renamed = [row | {"class": names[str(row["class"])]} for row in kept]
                save_structure_rows(self._store, file, renamed)
                self._is_due = True

    def catch_up(self) -> bool:
        """Bring the table up to date, and return whether there was anything to do."""
        with self._lock:
            changed = self._scans.changes[self._seen :]
            numbers = {key.number for key in changed if isinstance(key, Key)}
            if taught := sorted(filter(self._masks.has_had_any, numbers)):
                self._store_rows(taught)
            self._seen += len(changed)
            if self._is_due and time.monotonic() >= self._next_try:
                self._export()
        return bool(taught)

    def _store_rows(self, numbers: list[int]) -> None:
        # A run that was killed may have stored rows, and not written them.
        self._is_due = True
        fresh: dict[str, list[Row]] = {}
        for number in numbers:
            for frame in [] if self._scans.problem(number) else self._masks.frames(number):
                state = self._masks.latest(number, frame).state
                if state.get("accepted"):
                    sizes = self.of(number, frame, self._masks.unpacked(state["accepted"]))
                    file = self._scans.inputs[number].file
                    fresh[state["file"]] = [structure_row(file, frame, s, "teach") for s in sizes]
        with self._store.database.writing():
            standing = self._masks.files()
            for file in taught_structure_rows(self._store).keys() - standing:
                remove_structure_rows(self._store, file)
            for file in fresh.keys() & standing:
                save_structure_rows(self._store, file, fresh[file])

    def _export(self) -> None:
        try:
            self._store.outputs.refuse_to_lose(STRUCTURES_CSV)
            export_structures(self._store)
        except (UsageError, OSError) as error:
            self.problem = _BEHIND if isinstance(error, OSError) else _EDITED
            self._next_try = time.monotonic() + RETRY_S
        else:
            self.problem = ""
            self._is_due = False
