"""The model that Teach proposes masks with, which goes by the classes' present names."""

import json
import threading
from dataclasses import replace

import numpy as np

from fetometry.biometry.record import Record
from fetometry.errors import FetometryError
from fetometry.learning.model import Model
from fetometry.learning.model_file import load_model, save_model
from fetometry.review.taught_classes import TaughtClasses
from fetometry.store.layout import TAUGHT_MODEL
from fetometry.store.store import Store
from fetometry.store.taught_model import note_pictures_of_model

_SLOTS = "taught model's classes"


class TaughtModel:
    """`current` is the last one trained here, or one that was `given`, whose file is never changed.

    `edition` rises with each new one.
    """

    def __init__(self, store: Store, classes: TaughtClasses, given: Model | None) -> None:
        self._store = store
        self._classes = classes
        self._is_given = given is not None
        self._unreadable: str | None = None
        self._lock = threading.RLock()
        self.path = store.folder / TAUGHT_MODEL
        self.current = given
        self.edition = 0
        if given is None and self.path.exists():
            try:
                self.current = load_model(self.path)
            except FetometryError as error:
                self._unreadable = f"{error} The masks are kept, so Train makes a new one."
        count = len(self.current.names) if self.current else 0
        stored = json.loads(store.database.fact(_SLOTS) or "[]") or range(1, count + 1)
        # The slot of each of its classes, and 0 for one that is not taught here.
        self._slots = [*(classes.slots if given else stored), *[0] * count][:count]

    @property
    def problem(self) -> str | None:
        with self._lock:
            names = self.current.names if self.current and not self._is_given else ()
            live = self._classes.slots
            gone = [
                name for name, slot in zip(names, self._slots, strict=False) if slot not in live
            ]
        return (
            f"The model still finds {', '.join(gone)}; train again." if gone else self._unreadable
        )

    def install(self, model: Model, slots: list[int], records: list[Record]) -> None:
        """Save a model that was trained on these classes' slots and these pictures, and propose with it."""
        with self._lock:
            if self._unreadable:
                self.path.replace(self.path.with_suffix(".unreadable"))
            model = self._named(model, slots)
            save_model(model, self.path)
            with self._store.database.writing():
                self._store.database.set_fact(_SLOTS, json.dumps(slots))
                note_pictures_of_model(self._store.database, records)
            self.current = model
            self._slots = slots
            self._is_given = False
            self._unreadable = None
            self.edition += 1

    def follow_names(self) -> None:
        with self._lock:
            if self.current is None:
                return
            model = self._named(self.current, self._slots)
            if model.names != self.current.names and not self._is_given:
                save_model(model, self.path)
            self.current = model

    def numbered(self, labels: np.ndarray) -> np.ndarray:
        """Return its outline in the numbers of the classes as they now are."""
        return self._classes.numbered(np.array([0, *self._slots], np.uint8)[labels])

    def _named(self, model: Model, slots: list[int]) -> Model:
        names = self._classes.by_slot
        classes = []
        for each, slot in zip(model.classes, slots, strict=True):
            former = f"former {each.name}" if each.name in names.values() else each.name
            classes.append(replace(each, name=names.get(slot, former)))
        return replace(model, classes=tuple(classes))
