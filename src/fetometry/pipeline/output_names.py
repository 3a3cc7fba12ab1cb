"""Output names: they mirror the inputs, and no two inputs ever share one."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from fetometry.errors import UsageError
from fetometry.files import is_present
from fetometry.pipeline.inputs import Input, Inputs
from fetometry.scans.reader import without_extension
from fetometry.store.store import Store
from fetometry.tables.reading import comparable

CLAIMS_PER_TRANSACTION = 2000
_FRAME = re.compile(r"(.+)\.frames/(\d+)")


@dataclass(frozen=True, slots=True)
class OutputName:
    stem: str

    def picture(self, folder: str, frame: int | None = None) -> str:
        """`FOLDER/NAME.png`, or `FOLDER/NAME.frames/0007.png` for one frame of a cine loop."""
        ending = ".png" if frame is None else f".frames/{frame:04d}.png"
        return f"{folder}/{self.stem}{ending}"


def split_frame(stem: str) -> tuple[str, int]:
    match = _FRAME.fullmatch(stem)
    return (match[1], int(match[2])) if match else (stem, 0)


class OutputNames:
    """Names each input's pictures in the sub-folders `kinds`, around those of earlier runs."""

    def __init__(self, inputs: Inputs, store: Store, kinds: Sequence[str]) -> None:
        self._store = store
        self._kinds = kinds
        self._unusual: dict[str, str] = {}
        stems = np.fromiter((_stem_hash(item) for item in inputs), np.int64, len(inputs))
        hashes, counts = np.unique(stems, return_counts=True)
        self._shared = set(hashes[counts > 1].tolist())
        remaining = iter(inputs)
        while some := list(islice(remaining, CLAIMS_PER_TRANSACTION)):
            with store.database.writing():
                for item in some:
                    self._claim(item)

    def of(self, item: Input) -> OutputName:
        return OutputName(self._unusual.get(item.absolute) or without_extension(item.relative))

    def _claim(self, item: Input) -> None:
        database = self._store.database
        claimant = os.fsencode(item.absolute)
        for stem in self._candidates(item):
            key = os.fsencode(comparable(stem))
            owner = database.value("SELECT owner FROM output_names WHERE name = ?", key)
            # The name of an input that has gone is free again, as when an archive has moved.
            if owner in (None, claimant) or not is_present(owner):
                break
        if stem != without_extension(item.relative):
            self._unusual[item.absolute] = stem
        if owner != claimant:
            database.insert("output_names", name=key, owner=claimant)
        for picture in map(OutputName(stem).picture, self._kinds):
            if self._store.outputs.is_foreign(picture):
                raise UsageError(
                    f"{self._store.folder / picture} was not made by fetometry and would be lost; "
                    "choose another folder."
                )

    def _candidates(self, item: Input) -> Iterator[str]:
        if not self._shared or _stem_hash(item) not in self._shared:
            yield without_extension(item.relative)
        yield item.relative
        yield from (f"{item.relative}~{number}" for number in count(2))


def _stem_hash(item: Input) -> int:
    return hash(comparable(without_extension(item.relative)))
