"""The docs' pictures, from simulated scans: `python -m benchmarks.pictures`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import fetometry
from benchmarks.page import BROWSER_FLAGS
from benchmarks.review_pictures import review_pictures
from fetometry.export.overlay import tinted
from fetometry.export.sheet import titled
from fetometry.labels.legend import read_labels
from fetometry.pipeline.demo import CLINIC, run_demo

DOCS = Path("docs")


def review_page(folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        for name, picture in review_pictures(browser, folder).items():
            picture.save(DOCS / name, optimize=True)


def screenshot(page_file: Path, name: str, height: int) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        page = browser.new_page(viewport={"width": 1140, "height": height})
        page.goto(page_file.as_uri())
        page.screenshot(path=DOCS / name)


def report_and_audit(folder: Path) -> None:
    rows = fetometry.report(folder / CLINIC, folder / "out")
    small = next(row for row in rows if "below-3rd" in row["flags"])
    screenshot(folder / "out" / small["report"], "report.png", 1052)
    fetometry.audit(folder / CLINIC, folder / "out")
    screenshot(folder / "out/audit.html", "audit.png", 988)


def taught(folder: Path) -> None:
    """The demo's two outlines, and a new scan."""
    model = fetometry.train(folder / "train/images", folder / "train/masks")
    tiles = []
    for image in sorted((folder / "train/images").iterdir()):
        labels = read_labels(folder / "train/masks" / image.name)
        tiles.append(titled(tinted(fetometry.read(image), labels), "Outlined"))
    scan = fetometry.read(folder / "scans/simulated-fetus.png")
    tiles.append(titled(tinted(scan, model.segment(scan).labels), "Found in a new scan"))
    Image.fromarray(np.hstack(tiles)).quantize(128).save(DOCS / "taught.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        run_demo(Path(temporary))
        review_page(Path(temporary))
        report_and_audit(Path(temporary))
        taught(Path(temporary))
        sheet = Image.open(Path(temporary) / "sheet.png").reduce(2)
        sheet.save(DOCS / "sheet.png", optimize=True)
