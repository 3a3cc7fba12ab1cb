"""Time and memory as archives and cine loops grow: `python -m benchmarks.scaling`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import linked_archive, print_table, watched
from tests.helpers import dicom, save_dicom
from training.data import load_rows


def timed(*arguments: object) -> list[str]:
    run = watched(*arguments)
    return [f"{run.seconds:.1f}", f"{run.main_mb:.0f}", f"{run.worker_mb:.0f}"]


def rows(folder: Path) -> Iterator[list[str]]:
    for count in (1_000, 10_000):
        arguments = (
            "measure",
            linked_archive(folder / f"in{count}", count),
            "-o",
            folder / f"out{count}",
            "--no-overlays",
        )
        yield [f"`measure -o`, {count:,} scans of all views", *timed(*arguments)]
    heads = [row for row in load_rows("train") if row.source == "hc18"]
    for count in (100, 1_000):
        path = save_dicom(
            folder / "cine.dcm", dicom(np.stack([heads[0].grey()] * count), heads[0].mm_per_px)
        )
        yield [f"`measure`, a DICOM cine of {count:,} frames", *timed("measure", path)]
    for row in heads:
        for kind, file in (("images", row.image), ("masks", row.mask)):
            (folder / kind).mkdir(exist_ok=True)
            (folder / kind / file.name).symlink_to(file)
    for features in ("wavelet", "learned"):
        arguments = (
            "train",
            folder / "images",
            folder / "masks",
            "-o",
            folder / "model",
            "--features",
            features,
        )
        yield [f"`train --features {features}`, {len(heads)} heads", *timed(*arguments)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print_table(
            "Scaling",
            ["", "Seconds", "Main process, MB", "Largest worker, MB"],
            rows(Path(temporary)),
        )
