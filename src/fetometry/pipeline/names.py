"""Output names: they mirror the inputs, and no two inputs ever share one."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.pipeline.inputs import Input
from fetometry.results.folder import locked, read_owners, write_owners
from fetometry.scans.reader import without_extension
from fetometry.tables import comparable

_FRAME = re.compile(r"(.+)\.frames/(\d+)")


@dataclass(frozen=True, slots=True)
class OutputName:
    stem: str

    def picture(self, folder: Path, frame: int | None = None) -> Path:
        """`NAME.png`, or `NAME.frames/0007.png` for one frame of a cine loop."""
        return folder / (
            f"{self.stem}.png" if frame is None else f"{self.stem}.frames/{frame:04d}.png"
        )


def split_frame(stem: str) -> tuple[str, int]:
    match = _FRAME.fullmatch(stem)
    return (match[1], int(match[2])) if match else (stem, 0)


def claim_names(inputs: Sequence[Input], folder: Path, kinds: Sequence[str]) -> list[OutputName]:
    """Name each input's pictures in the sub-folders `kinds`, around those of earlier runs."""
    with locked(folder, "names"):
        owners = read_owners(folder)
        names = _assign(inputs, owners, [folder / kind for kind in kinds])
        write_owners(folder, owners)
    return names


def _assign(
    inputs: Sequence[Input], owners: dict[str, str], folders: list[Path]
) -> list[OutputName]:
    stems = Counter(comparable(without_extension(item.relative)) for item in inputs)
    names = []
    for item in inputs:
        for stem in _candidates(item, stems):
            owner = owners.get(comparable(stem))
            # The name of an input that has gone is free again, as when an archive has moved.
            if owner in (None, item.absolute) or not os.path.lexists(str(owner)):
                break
        name = OutputName(stem)
        for picture in (name.picture(folder) for folder in folders if owner is None):
            if picture.exists():
                raise UsageError(
                    f"{picture} was not made by fetometry and would be lost; choose another folder."
                )
        owners[comparable(stem)] = item.absolute
        names.append(name)
    return names


def _candidates(item: Input, stems: Counter[str]) -> Iterator[str]:
    stem = without_extension(item.relative)
    if stems[comparable(stem)] == 1:
        yield stem
    yield item.relative
    yield from (f"{item.relative}~{number}" for number in count(2))
