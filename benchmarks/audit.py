"""The site file on real heads, and the time of a large audit: `python -m benchmarks.audit`."""

import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import fetometry
from benchmarks.common import mean_with_interval, print_table, share_with_interval, watched
from fetometry.files import file_state
from fetometry.pipeline.demo_clinic import write_clinic
from fetometry.scans.reader import read_scanner_report
from fetometry.scans.scan import Patient
from fetometry.store.filing import Filing
from fetometry.store.images import Sighting
from fetometry.store.store import Store
from training.data import Row, load_rows

EXAMS = 10_000
VISITS = 3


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


def measured_archive(folder: Path) -> None:
    """Links to one simulated exam, stored under other studies and patients as if measured."""
    write_clinic(folder / "clinic")
    exams = (path.parent for path in sorted((folder / "clinic").rglob("*")) if path.is_file())
    files = max((sorted(exam.iterdir()) for exam in exams), key=len)
    fetometry.measure(files, output=folder / "out", overlays=False)
    records = {file: fetometry.measure([file]) for file in files}
    worksheets = {file: read_scanner_report(file) for file in files if not records[file]}
    rng = np.random.default_rng(0)
    with Store(folder / "out") as store, store.database.writing():
        stamp = store.database.value("SELECT stamp FROM images")
        filing = Filing(store.database, lambda path: True)
        for number in range(EXAMS):
            exam = folder / f"in/{number:05d}"
            exam.mkdir(parents=True)
            study = {"study_uid": f"1.2.{number}", "operator": f"operator {number % 20}"}
            sightings = []
            for place, file in enumerate(files):
                (exam / file.name).symlink_to(file)
                sheet = worksheets.get(file)
                source = sheet or records[file][0]
                header = replace(source.header, **study, instance_uid=f"1.2.{number}.{place}")
                if sheet:
                    sizes = {name: mm * rng.normal(1, 0.02) for name, mm in sheet.sizes_mm.items()}
                    sheet = replace(sheet, header=header, sizes_mm=sizes)
                path = str(exam / file.name)
                own = [replace(each, file=path, header=header) for each in records[file]]
                owner = store.pseudonyms.owner(Patient(id=f"P{number // VISITS}"), header)
                sightings.append(Sighting(path, file_state(path), stamp, owner, own, sheet))
            filing.file(sightings)
    fetometry.measure(files, output=folder / "out", overlays=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        header = ["Site file", "HC bias", "Inside the interval"]
        print_table("Barcelona's test heads", header, site_rows(Path(temporary)))
    with tempfile.TemporaryDirectory() as temporary:
        measured_archive(Path(temporary))
        run = watched("audit", Path(temporary) / "in", "-o", Path(temporary) / "out")
        print(f"\n{EXAMS:,} measured exams: {run.seconds:.1f} s, {run.main_mb:.0f} MB")
