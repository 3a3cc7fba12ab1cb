"""The flags, the site file and the time: `python -m benchmarks.audit [flags] [site] [time]`."""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np

import fetometry
from benchmarks.common import mean_with_interval, print_table, share_with_interval, watched
from benchmarks.departments import USUAL_SD, Department
from benchmarks.stored_exams import store_exams
from fetometry.auditing.comparison import Fault
from training.data import Row, load_rows

EXAMS = 10_000
RUNS = 500
OTHERS = 10, 15, 25, 40, 60, 100, 200
DEPARTMENTS = {
    "8 operators, 40; normal errors": Department((40,) * 8, is_rough=False),
    "8 operators, 12": Department((12, *OTHERS)),
    "8 operators, 40": Department((40, *OTHERS)),
    "8 operators, 100": Department((100, *OTHERS)),
    "3 operators, 12": Department((12, 12, 12)),
    "2 operators, 40": Department((40, 15)),
    "30 operators, 40": Department((40, 20, *OTHERS * 4)),
}
PLANTED = {
    "SD 7%": (Fault.SCATTER, {"scatters": dict.fromkeys(USUAL_SD, 7)}),
    "SD 12%": (Fault.SCATTER, {"scatters": dict.fromkeys(USUAL_SD, 12)}),
    "AC alone, SD 7%": (Fault.SCATTER, {"scatters": {"AC": 7}}),
    "AC alone, SD 12%": (Fault.SCATTER, {"scatters": {"AC": 12}}),
    "AC, bias 3%": (Fault.BIAS, {"biases": {"AC": 3}}),
}


def flag_row(department: Department) -> list[str]:
    """Return how often a sound department has any flag, and how often each fault is found."""
    rng = np.random.default_rng(1)
    shares = [np.mean([bool(department.flags(rng)) for _ in range(RUNS)])]
    for fault, planted in PLANTED.values():
        audits = (department.flags(rng, **planted) for _ in range(RUNS))
        shares.append(np.mean([(0, fault) in {(f.group, f.fault) for f in a} for a in audits]))
    return [f"{shares[0]:.1%}", *(f"{share:.0%}" for share in shares[1:])]


def barcelona_heads(split: str) -> list[Row]:
    heads = (row for row in load_rows(split) if row.kind == "head" and row.source == "barcelona")
    return [row for row in heads if row.calipers is not None and row.mm_per_px]


def site_rows(folder: Path) -> list[list[str]]:
    rows = barcelona_heads("train")
    table = folder / "heads.csv"
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "mm_per_px", "hc_mm", "patient_id"])
        for row in rows:
            writer.writerow(
                [row.image, row.mm_per_px, row.circumference_px * row.mm_per_px, row.group]
            )
    fetometry.audit([row.image for row in rows], folder / "out", scale_table=table, reference=table)
    lines = []
    for title, site in (("Without", None), ("With", folder / "out/site.json")):
        pairs = [
            (record.measurements["HC"], row.circumference_px)
            for row in barcelona_heads("test")
            for record in fetometry.measure(row.image, site=site)
            if "HC" in record.measurements
        ]
        differences = [
            200 * (theirs - ours.value) / (theirs + ours.value) for ours, theirs in pairs
        ]
        hits = [ours.low <= theirs <= ours.high for ours, theirs in pairs]
        lines.append([title, mean_with_interval(differences, unit="%"), share_with_interval(hits)])
    return lines


def flags() -> None:
    rows = ([title, *flag_row(department)] for title, department in DEPARTMENTS.items())
    print_table(f"Of {RUNS:,} audits", ["Department", "Any false flag", *PLANTED], rows)


def site() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        header = ["Site file", "HC bias", "Inside the interval"]
        print_table("Barcelona's test heads", header, site_rows(Path(temporary)))


def time() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        store_exams(Path(temporary), EXAMS)
        run = watched("audit", Path(temporary) / "in", "-o", Path(temporary) / "out")
        print(f"\n{EXAMS:,} measured exams: {run.seconds:.1f} s, {run.main_mb:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (flags, site, time)}
    for name in sys.argv[1:] or parts:
        parts[name]()
