"""Finding the scans among files and folders, and giving each its scale."""

import logging
import os
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from fetometry.errors import UnreadableError, UsageError
from fetometry.files import is_zip
from fetometry.pipeline.scale_table import ScaleTable
from fetometry.scans.reader import decoding, looks_like_scan
from fetometry.scans.scaling import UNSCALED, Scaling
from fetometry.scans.scan import Scale
from fetometry.store import layout
from fetometry.tables.reading import comparable

if TYPE_CHECKING:
    from fetometry.pipeline.manifest import Manifest

PATHS_PER_BLOCK = 1000

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Input:
    """`file` is as the user spelt it, `absolute` is its full path, and `relative` is below the root."""

    file: str
    absolute: str
    relative: str
    scaling: Scaling = UNSCALED

    @property
    def path(self) -> Path:
        return Path(self.absolute)


class Inputs:
    """The files of one run. Their paths are kept compressed, at a few bytes each."""

    def __init__(
        self, given: Sequence[Path], *, is_wanted: Callable[[str], bool] = looks_like_scan
    ) -> None:
        """Search folders at every depth. A file that is named outright is always an input."""
        self.passed_over = 0
        self.is_shortlist = False
        self._is_wanted = is_wanted
        self.scales: Sequence[Scale | None] | None = None
        self.manifest: Manifest | None = None
        self.ruler_mm: float | None = None
        self._working_folder = os.getcwd()
        folders = (path if path.is_dir() or is_zip(path) else path.parent for path in given)
        self.root = common_root([os.path.abspath(folder) for folder in folders])
        self._hold(self._files(given))

    def _hold(self, files: Iterator[str]) -> None:
        self._count = 0
        self._blocks: list[bytes] = []
        while block := list(islice(files, PATHS_PER_BLOCK)):
            self._count += len(block)
            self._blocks.append(zlib.compress(os.fsencode("\0".join(block)), 1))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Input]:
        blocks = (os.fsdecode(zlib.decompress(block)) for block in self._blocks)
        files = (file for block in blocks for file in block.split("\0"))
        scales: Iterable[Scale | None] = self.scales or repeat(None)
        for file, scale in zip(files, scales, strict=False):
            absolute = os.path.normpath(os.path.join(self._working_folder, file))
            yield Input(
                file, absolute, name_below(self.root, absolute), Scaling(scale, self.ruler_mm)
            )

    def keep_only(self, absolutes: Container[str | None]) -> None:
        self.is_shortlist = True
        kept = [item for item in self if item.absolute in absolutes]
        self._hold(item.file for item in kept)
        self.scales = self.scales and [item.scaling.scale for item in kept]

    def fill_in_scales(self, scales: Sequence[Scale | None]) -> None:
        """Give each input its own of these, unless an option has given it a pixel size."""
        given = self.scales or [None] * len(scales)
        self.scales = [
            first if first and first.mm_per_px else other or first
            for first, other in zip(given, scales, strict=True)
        ]

    def includes(self, absolute: str) -> bool:
        return absolute in self._absolutes

    @cached_property
    def _absolutes(self) -> set[str]:
        return {item.absolute for item in self}

    def _files(self, given: Sequence[Path]) -> Iterator[str]:
        seen = set()
        for path in given:
            for file, is_scan in _files_at(path, self._is_wanted):
                if not is_scan:
                    self.passed_over += 1
                elif len(given) == 1:
                    yield file
                elif os.path.abspath(file) not in seen:
                    seen.add(os.path.abspath(file))
                    yield file


def common_root(folders: list[str]) -> str:
    """Empty for folders on several of Windows' drives."""
    drives = {os.path.normcase(os.path.splitdrive(folder)[0]) for folder in folders}
    return os.path.commonpath(folders) if len(drives) == 1 else ""


def name_below(root: str, absolute: str) -> str:
    """With forward slashes. Where there is no root, the drive is the first folder."""
    below = absolute[len(root) :] if root else absolute.replace(":", "")
    below = below or os.path.basename(absolute)  # A ZIP that could not be searched.
    return below.lstrip(os.path.sep).replace(os.path.sep, "/")


def find_inputs(
    given: Sequence[Path],
    *,
    mm_per_px: float | None = None,
    scale_table: Path | None = None,
    ruler: float | None = None,
) -> Inputs:
    if mm_per_px is not None and scale_table is not None:
        raise UsageError("Give either --mm-per-px or --scale-table, not both.")
    for_all = Scaling.of_options(mm_per_px, ruler)
    inputs = Inputs(given)
    inputs.ruler_mm = for_all.ruler_mm
    if not len(inputs):
        places = ", ".join(map(str, given))
        raise UsageError(f"There is no image, video or DICOM file in {places}; check the path.")
    if scale_table is not None:
        inputs.scales = ScaleTable(scale_table).scales(
            [item.absolute for item in inputs], inputs.root
        )
    elif scale := for_all.scale:
        if len(inputs) > 1:
            raise UsageError(
                "Zoom differs from image to image, so --mm-per-px takes one file; use --scale-table."
            )
        inputs.scales = [scale]
    return inputs


def holds_several(path: Path) -> bool:
    """Whether it is a folder, a ZIP, or the DICOMDIR that lists a disc's files."""
    return path.is_dir() or is_zip(path) or path.name.casefold() == "dicomdir"


def _files_at(path: Path, is_wanted: Callable[[str], bool]) -> Iterable[tuple[str, bool]]:
    if path.is_dir():
        return _search(str(path), is_wanted, set())
    if is_zip(path):
        return _search_zip(str(path), is_wanted)
    return _listed_in(path) if holds_several(path) else [(str(path), True)]


def _listed_in(dicomdir: Path) -> Iterator[tuple[str, bool]]:
    """Only files below its own folder count. A disc may be mounted with its names in lower case."""
    from fetometry.scans.dicom import files_in_dicomdir  # pydicom takes 0.15 s to import.

    if not dicomdir.is_file():
        raise UsageError(f"{dicomdir} cannot be opened; check the path.")
    with decoding(dicomdir):
        names = files_in_dicomdir(dicomdir)
    folder = str(dicomdir.parent)
    present = {
        comparable(os.path.relpath(file, folder)): file
        for file, _ in _search(folder, looks_like_scan, set())
    }
    for name in dict.fromkeys(names):
        if comparable(name) in present:
            yield present[comparable(name)], True
        else:
            logger.warning("%s lists %s, which is not there.", dicomdir, name)


def _search(
    folder: str, is_wanted: Callable[[str], bool], visited: set[str], below: str | None = None
) -> Iterator[tuple[str, bool]]:
    """Each file and whether it is wanted. Links are followed, but no folder is entered twice.

    `below` is this folder's path within a results folder, whose own files are left out.
    """
    real = os.path.realpath(folder)
    if real in visited:
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder, True  # It may hold scans, so it must show up as a failure.
        return
    if layout.is_results_folder([entry.name for entry in entries]):
        below = ""
    for entry in entries:
        if below is not None and layout.is_generated(below + entry.name):
            continue
        if entry.is_dir():
            yield from _search(
                entry.path, is_wanted, visited, f"{entry.name}/" if below == "" else None
            )
        elif is_zip(entry.path) and _is_ordinary(entry):
            yield from _search_zip(entry.path, is_wanted)
        else:
            yield entry.path, _is_ordinary(entry) and is_wanted(entry.path)


def _search_zip(path: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bool]]:
    """A ZIP that cannot be searched may hold scans, so it must show up as a failure."""
    from fetometry.zips import files_in

    try:
        files = files_in(path)
    except UnreadableError:
        files = [path]
    for file in files:
        is_ordinary = not os.path.basename(file).startswith("._")
        yield file, is_ordinary and (is_zip(file) or is_wanted(file))


def _is_ordinary(entry: os.DirEntry[str]) -> bool:
    """macOS leaves "._NAME" beside each file on a shared drive, and reading a pipe would block."""
    if entry.name.startswith("._"):
        return False
    # A broken link may have been a scan, so it must show up as a failure.
    return entry.is_file() or not os.path.exists(entry.path)
