"""How quickly the index of 10,000 named exams answers: `python -m benchmarks.index_page`."""

import shutil
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.common import print_table
from benchmarks.page import BROWSER_FLAGS
from fetometry.export.exam_index import Entry, index_entry, render_index
from fetometry.scans.scan import Patient

EXAMS = 10_000
VISITS = 3
REPEATS = 5
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def entry(number: int, rng: np.random.Generator) -> Entry:
    woman, visit = divmod(number, VISITS)
    centile = round(rng.uniform(0, 100), 1)
    code = f"exam-{number:04d}"
    row = {
        "exam_code": code,
        "pregnancy_code": f"pregnancy-{woman:04d}",
        "visit": visit + 1,
        "scan_date": str(date(2025, 1, 1) + timedelta(number % 365)),
        "accession": f"A{number:07d}",
        "report": f"reports/{code}.html",
        "flags": "below-10th" if centile < 10 else "",
    }
    row |= dict.fromkeys(("dates_age_days", "age_days"), 140 + 50 * visit)
    row |= {"efw_g": int(rng.integers(300, 3500)), "efw_centile": centile, "ac_centile": centile}
    return index_entry(row, {code: Patient(f"P{woman:06d}", f"SIMULATED^{woman}")})


def laps_ms(page: Page, link: str) -> dict[str, float]:
    actions = {
        "Open": lambda: page.goto(link),
        "Type a letter of a name": lambda: page.locator("#search").press("s"),
        "Sort by patient": lambda: page.locator("th button").first.click(),
    }
    laps = {}
    for name, action in actions.items():
        start = time.perf_counter()
        action()
        page.evaluate(PAINTED)
        laps[name] = 1000 * (time.perf_counter() - start)
    return laps


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "index.html"
        path.write_text(render_index([entry(number, rng) for number in range(EXAMS)]), "utf-8")
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        runs = [laps_ms(browser.new_page(), path.as_uri()) for _ in range(REPEATS)]
    rows = [[name, f"{np.median([run[name] for run in runs]):.0f}"] for name in runs[0]]
    print_table(f"The index of {EXAMS:,} exams", ["", "Median ms"], rows)
