"""Finding the scans among files and folders, and giving each its scale."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.results.folder import PICTURE_FOLDERS, RUN_FILE
from fetometry.scans.reader import looks_like_scan
from fetometry.scans.scale_table import ScaleTable
from fetometry.scans.scan import Scale


@dataclass(frozen=True, slots=True)
class Input:
    """`file` is as the user spelt it, `absolute` is its full path, and `relative` is below the root."""

    file: str
    absolute: str
    relative: str
    scale: Scale | None = None

    @property
    def path(self) -> Path:
        return Path(self.absolute)


@dataclass(frozen=True)
class Found:
    inputs: list[Input]
    passed_over: int


def find_inputs(
    given: Sequence[Path], *, mm_per_px: float | None = None, scale_table: Path | None = None
) -> Found:
    """Search folders at every depth. A file that is named outright is always an input."""
    if mm_per_px is not None and scale_table is not None:
        raise UsageError("Give either --mm-per-px or --scale-table, not both.")
    root = os.path.commonpath(
        [os.path.abspath(path if path.is_dir() else path.parent) for path in given]
    )
    files: dict[str, str] = {}
    passed_over = 0
    for path in given:
        for file, is_scan in _search(str(path), set()) if path.is_dir() else [(str(path), True)]:
            passed_over += not is_scan
            if is_scan:
                files.setdefault(os.path.abspath(file), file)
    if not files:
        raise UsageError(
            f"There is no image, video or DICOM file in {', '.join(map(str, given))}; check the path."
        )
    scales: Sequence[Scale | None] = [None] * len(files)
    if scale_table is not None:
        scales = ScaleTable(scale_table).scales(list(files))
    elif mm_per_px is not None:
        if len(files) > 1:
            raise UsageError(
                "Zoom differs from image to image, so --mm-per-px takes one file; use --scale-table."
            )
        scales = [Scale.square(mm_per_px, "mm-per-px")]
    inputs = [
        Input(file, absolute, absolute[len(root) :].lstrip(os.sep).replace(os.sep, "/"), scale)
        for (absolute, file), scale in zip(files.items(), scales, strict=True)
    ]
    return Found(inputs, passed_over)


def _search(folder: str, visited: set[str]) -> Iterator[tuple[str, bool]]:
    """Each file and whether it is a scan. Links are followed, but no folder is entered twice."""
    real = os.path.realpath(folder)
    if real in visited:
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder, True  # It may hold scans, so it must show up as a failure.
        return
    generated = PICTURE_FOLDERS if any(entry.name == RUN_FILE for entry in entries) else ()
    for entry in entries:
        if entry.is_dir():
            if entry.name not in generated:
                yield from _search(entry.path, visited)
        else:
            # macOS leaves "._NAME" beside each file on a shared drive; reading a pipe would block.
            ordinary = not entry.name.startswith("._") and (
                entry.is_file() or not os.path.exists(entry.path)
            )
            yield entry.path, ordinary and looks_like_scan(entry.path)
