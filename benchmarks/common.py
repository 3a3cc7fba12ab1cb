"""What the benchmarks share: tables, confidence intervals and timing."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from scipy import stats

from training.data import load_rows

RUNS = Path("runs/benchmarks")
COMMAND = Path(sys.executable).with_name("fetometry")
EXAM_SIZE = 50


def linked_archive(folder: Path, count: int, exam_size: int = EXAM_SIZE) -> Path:
    """Links to the test scans, shuffled and repeated, in folders the size of an exam."""
    rows = load_rows("test")
    for number, index in enumerate(
        np.resize(np.random.default_rng(0).permutation(len(rows)), count)
    ):
        link = folder / f"{number // exam_size:04d}/{number:06d}{rows[index].image.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(rows[index].image)
    return folder


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    print(f"\n{title}\n")
    for line in (header, ["---"] * len(header)):
        print("| " + " | ".join(line) + " |")
    for row in rows:
        print(
            "| "
            + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
            + " |",
            flush=True,
        )


def mean_with_interval(values: Sequence[float], digits: int = 2, unit: str = "") -> str:
    """The mean and its 95% bootstrap interval."""
    if not len(values):
        return ""
    means = np.random.default_rng(0).choice(values, (2000, len(values))).mean(1)
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{np.mean(values):.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f})"


def share_with_interval(hits: Sequence[bool]) -> str:
    """The share and its 95% Wilson interval."""
    if not len(hits):
        return ""
    low, high = stats.binomtest(int(sum(hits)), len(hits)).proportion_ci(method="wilson")
    return f"{np.mean(hits):.1%}, {sum(hits)} of {len(hits)} ({100 * low:.0f} to {100 * high:.0f})"


class Run(NamedTuple):
    """The peak resident sizes are of the main process and of its largest worker."""

    seconds: float
    main_mb: float
    worker_mb: float


def watched(*arguments: object) -> Run:
    """Run the command with these arguments."""
    started = time.perf_counter()
    peaks: dict[int, float] = {}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([COMMAND, *map(str, arguments)], **quiet) as main:
        while main.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                for process in (main, *main.children(recursive=True)):
                    megabytes = process.memory_info().rss / 1e6
                    peaks[process.pid] = max(peaks.get(process.pid, 0), megabytes)
                main.wait(0.1)
    assert main.returncode == 0
    return Run(time.perf_counter() - started, peaks.pop(main.pid), max(peaks.values(), default=0))


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
