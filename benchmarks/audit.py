"""The site file on real heads, and the time of a large audit: `python -m benchmarks.audit`."""

import csv
import tempfile
from pathlib import Path

import fetometry
from benchmarks.common import mean_with_interval, print_table, share_with_interval, watched
from benchmarks.stored_exams import store_exams
from training.data import Row, load_rows

EXAMS = 10_000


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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        header = ["Site file", "HC bias", "Inside the interval"]
        print_table("Barcelona's test heads", header, site_rows(Path(temporary)))
    with tempfile.TemporaryDirectory() as temporary:
        store_exams(Path(temporary), EXAMS)
        run = watched("audit", Path(temporary) / "in", "-o", Path(temporary) / "out")
        print(f"\n{EXAMS:,} measured exams: {run.seconds:.1f} s, {run.main_mb:.0f} MB")
