"""What the store costs a run, and how a large one resumes: `python -m benchmarks.store`."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import fetometry
from benchmarks.common import linked_archive, print_table, watched
from fetometry.exams.identity import Identity
from fetometry.files import file_state
from fetometry.store.filing import Filing
from fetometry.store.images import MeasuredFile
from fetometry.store.store import Store

RUN_SCANS = 3_000
ROUNDS = 3
RESUMED_SCANS = 10_000, 100_000


def cost_rows(folder: Path) -> Iterator[list[str]]:
    scans = linked_archive(folder / "run", RUN_SCANS)
    without, with_store = [], []
    for _ in range(ROUNDS):
        shutil.rmtree(folder / "out", ignore_errors=True)
        without.append(watched("measure", scans).seconds)
        with_store.append(watched("measure", scans, "-o", folder / "out", "--no-overlays").seconds)
    plain = statistics.median(without)
    stored = statistics.median(with_store)
    yield [f"`measure`, {RUN_SCANS:,} scans of all views", f"{plain:.1f}", ""]
    yield [f"The same with `-o`: {stored / plain - 1:+.1%}", f"{stored:.1f}", ""]


def interrupted_run(scans: Path, out: Path) -> None:
    """Leave `out` as a run that was killed before its last folder would, in a fraction of the time."""
    first, *middle, _ = sorted(scans.iterdir())
    records = fetometry.measure(first, output=out, overlays=False)
    with Store(out) as store, store.database.writing():
        stamp = store.database.value("SELECT stamp FROM images")
        filing = Filing(store.database, lambda path: True)
        for exam in middle:
            files = [
                MeasuredFile(
                    file, file_state(file), stamp, Identity(), [replace(record, file=file)]
                )
                for file, record in zip(map(str, sorted(exam.iterdir())), records, strict=True)
            ]
            filing.file(files)


def resume_rows(folder: Path) -> Iterator[list[str]]:
    for count in RESUMED_SCANS:
        scans = linked_archive(folder / f"in{count}", count)
        out = folder / f"out{count}"
        interrupted_run(scans, out)
        for what in ("resumed for the last 50, and exported", "all done already"):
            run = watched("measure", scans, "-o", out, "--no-overlays")
            yield [f"{count:,} records, {what}", f"{run.seconds:.1f}", f"{run.main_mb:.0f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        rows = [*cost_rows(Path(temporary)), *resume_rows(Path(temporary))]
        print_table("The store", ["", "Seconds", "Main process, MB"], rows)
