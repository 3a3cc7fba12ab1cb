"""Time and memory as archives and cine loops grow: `python -m benchmarks.scaling`."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import COMMAND, linked_archive, print_table
from tests.helpers import dicom, save_dicom
from training.data import load_rows


def watched(*arguments: object) -> list[str]:
    """Seconds, and the peak resident megabytes of the main process and of its largest worker."""
    started, peaks = time.perf_counter(), {}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([COMMAND, *map(str, arguments)], **quiet) as main:
        while main.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for process in (main, *main.children(recursive=True)):
                    peaks[process.pid] = max(
                        peaks.get(process.pid, 0), process.memory_info().rss / 1e6
                    )
            time.sleep(0.1)
    assert main.returncode == 0
    return [
        f"{time.perf_counter() - started:.1f}",
        f"{peaks.pop(main.pid):.0f}",
        f"{max(peaks.values(), default=0):.0f}",
    ]


def rows(folder: Path) -> Iterator[list[str]]:
    for count in (2_000, 20_000):
        arguments = (
            "measure",
            linked_archive(folder / f"in{count}", count),
            "-o",
            folder / f"out{count}",
            "--no-overlays",
        )
        yield [f"`measure -o`, {count:,} scans of all views", *watched(*arguments)]
    yield ["The same 20,000 again, all done already", *watched(*arguments)]
    heads = [row for row in load_rows("train") if row.source == "hc18"]
    for count in (100, 1_000):
        path = save_dicom(
            folder / "cine.dcm", dicom(np.stack([heads[0].grey()] * count), heads[0].mm_per_px)
        )
        yield [f"`measure`, a DICOM cine of {count:,} frames", *watched("measure", path)]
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
        yield [f"`train --features {features}`, {len(heads)} heads", *watched(*arguments)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print_table(
            "Scaling",
            ["", "Seconds", "Main process, MB", "Largest worker, MB"],
            rows(Path(temporary)),
        )
