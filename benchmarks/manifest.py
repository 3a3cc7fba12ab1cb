"""Seconds to read a long manifest and match its rows to files, by each way of naming them."""

import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.common import print_table
from fetometry.pipeline.manifest import Manifest

ROWS = 100_000
ROOT = "/study/scans"
# The key column, its cell, and the file that it names.
WAYS = {
    "A name": ("file", "{0:06d}.png", "{0:06d}.png"),
    "A path, with no extension": ("file", "{0:06d}/head", "{0:06d}/head.png"),
    "A folder": ("folder", "{0:06d}", "{0:06d}/head.png"),
    "A pattern": ("file", "{0:06d}_*.png", "{0:06d}_head.png"),
}


def seconds(table: Path, column: str, cell: str, file: str) -> tuple[float, float]:
    lines = [f"{column},participant,scan_date,lmp,mm_per_px,arm"]
    for number in range(ROWS):
        lmp = date(2020, 1, 1) + timedelta(number // 9 % 2000)
        day = lmp + timedelta(140 + 40 * (number // 3 % 3))
        lines.append(f"{cell.format(number)},P{number // 9},{day},{lmp},{0.1 + number / 1e6},a")
    table.write_text("\n".join(lines))
    paths = [f"{ROOT}/{file.format(number)}" for number in range(ROWS)]
    start = time.perf_counter()
    manifest = Manifest.read(table)
    read = time.perf_counter()
    fits = manifest.fits_by_path(paths, ROOT)
    end = time.perf_counter()
    assert all(fit.row.number == number for number, (fit,) in enumerate(fits, 2))
    return read - start, end - read


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [(name, *seconds(Path(folder, "m.csv"), *way)) for name, way in WAYS.items()]
    print_table(f"{ROWS:,} rows and as many files", ("Each row has", "Read", "Match"), rows)


if __name__ == "__main__":
    main()
