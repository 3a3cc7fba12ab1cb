"""The classes that are being taught: their names, and their numbers in stored masks."""

import numpy as np

from fetometry.errors import FetometryError
from fetometry.labels.values import DEFAULT_NAME
from fetometry.store.database import Database

_NAMES = "taught classes"
_SLOTS = 256


class TaughtClasses:
    """A stored mask holds each class's slot, which it keeps for good. The page and files count 1, 2, 3.

    So removing a class only empties its slot, and every earlier step still reads as it should.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def _lines(self) -> list[str]:
        return str(self._database.fact(_NAMES) or DEFAULT_NAME).split("\n")

    @property
    def by_slot(self) -> dict[int, str]:
        return {slot: name for slot, name in enumerate(self._lines, 1) if name}

    @property
    def names(self) -> list[str]:
        return list(self.by_slot.values())

    @property
    def slots(self) -> list[int]:
        return list(self.by_slot)

    @property
    def removed_count(self) -> int:
        return self._lines.count("")

    def rename(self, names: list[str]) -> None:
        """Name the classes in their order. Further names are new classes, and any left over go."""
        remaining = iter(names)
        lines = [next(remaining, "") if line else "" for line in self._lines]
        lines += remaining
        if len(lines) >= _SLOTS:
            raise FetometryError("Too many classes have been removed here; rename one instead.")
        self._database.set_fact(_NAMES, "\n".join(lines))

    def remove(self, place: int) -> None:
        lines = self._lines
        lines[self.slots[place] - 1] = ""
        self._database.set_fact(_NAMES, "\n".join(lines))

    def numbered(self, in_slots: np.ndarray) -> np.ndarray:
        """Return a stored mask as class numbers. A removed class is background."""
        numbers = np.zeros(_SLOTS, np.uint8)
        slots = self.slots
        numbers[slots] = range(1, len(slots) + 1)
        return np.asarray(numbers[in_slots])

    def in_slots(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(np.array([0, *self.slots], np.uint8)[labels])
