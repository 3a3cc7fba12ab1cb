"""A simulated study: one flat folder of pictures, and its manifest."""

from datetime import date, timedelta
from itertools import product
from pathlib import Path

from fetometry.biometry.locate import LOCATORS
from fetometry.export.pictures import save_png
from fetometry.export.table import Row, csv_bytes
from fetometry.files import write_whole
from fetometry.formulas.published_charts import SIZE_CHARTS
from fetometry.scans.simulate import simulate

# Each participant's arm, last period, and the z-score of her fetus's size at each week.
_PARTICIPANTS = {
    "007": ("control", date(2026, 1, 5), {20: 0.1, 32: 0.2}),
    "012": ("treated", date(2026, 1, 19), {20: -0.3, 32: -2.2}),
}


def write_cohort(folder: Path, manifest: Path) -> None:
    """The scale is what makes a picture the size that is wanted."""
    rows: list[Row] = []
    for seed, (participant, (arm, lmp, visits)) in enumerate(_PARTICIPANTS.items()):
        scans = {structure: simulate(structure.view, seed=seed) for structure in LOCATORS}
        for (week, z), (structure, scan) in product(visits.items(), scans.items()):
            chart = SIZE_CHARTS["intergrowth"][structure.measures[0].name]
            length_px = structure.shape.from_points(scan.calipers).length
            name = f"{len(rows) + 1:04d}.png"
            save_png(folder / name, scan.pixels)
            rows.append(
                {
                    "file": name,
                    "participant": participant,
                    "scan_date": lmp + timedelta(weeks=week),
                    "lmp": lmp,
                    "mm_per_px": round(chart.value(z, age_days=7 * week) / length_px, 5),
                    "arm": arm,
                }
            )
    write_whole(manifest, csv_bytes(rows[0], rows))
