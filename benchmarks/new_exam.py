"""One more exam in a folder of 10,000: `python -m benchmarks.new_exam`."""

import tempfile
from pathlib import Path

from benchmarks.common import Run, print_table, watched
from benchmarks.stored_exams import store_exams

EXAMS = 10_000
ROUNDS = 5


def timed_runs(folder: Path) -> dict[str, Run]:
    """Return each run by its title. Where there were several, it is the median one."""
    out = folder / "out"
    runs = {f"`report -o`, publishing {EXAMS:,} stored exams": watched("report", "-o", out)}
    new_exams = (
        exam for exam in sorted((folder / "clinic").iterdir()) if (exam / "head.dcm").exists()
    )
    for title, options in (
        ("`report`, one new exam among them", []),
        ("The same with `--dicom`", ["--dicom"]),
    ):
        rounds = [watched("report", next(new_exams), "-o", out, *options) for _ in range(ROUNDS)]
        runs[title] = sorted(rounds)[ROUNDS // 2]
    runs["`report -o`, with nothing stale"] = watched("report", "-o", out)
    runs["`forget`, one exam among them"] = watched("forget", "-o", out, "--exam", "exam-0002")
    return runs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store_exams(Path(temporary), EXAMS)
        rows = [
            [title, f"{run.seconds:.1f}", f"{run.main_mb:.0f}", f"{run.worker_mb:.0f}"]
            for title, run in timed_runs(Path(temporary)).items()
        ]
    print_table("A large folder", ["", "Seconds", "Main process, MB", "Largest worker, MB"], rows)
