"""The docs' pictures, from simulated scans: `python -m benchmarks.pictures`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

import fetometry
from benchmarks.common import COMMAND
from benchmarks.page import BROWSER_FLAGS
from fetometry.export.pictures import save_png
from fetometry.pipeline.demo import CLINIC, run_demo
from fetometry.scans.simulate import simulate

DOCS = Path("docs")


def review_page(folder: Path) -> None:
    table = "file,mm_per_px\n"
    for seed, view in enumerate(("head", "abdomen", "femur", "other") * 2):
        scan, name = simulate(view, seed=seed), f"simulated-{seed + 1:02d}.png"
        save_png(folder / "exam" / name, scan.pixels)
        table += f"{name},{scan.mm_per_px}\n"
    (folder / "scales.csv").write_text(table)
    command = [COMMAND, *"review exam -o out --scale-table scales.csv --no-browser".split()]
    with (
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
            )
            page = browser.new_page(viewport={"width": 1280, "height": 640})
            page.goto(server.stdout.readline())
            expect(page.locator(".row")).to_have_count(8, timeout=30_000)
            for _ in range(4):
                page.keyboard.press("Enter")
            expect(page.locator("#tally")).to_have_text("4 of 8 done")
            page.wait_for_timeout(500)
            page.screenshot(path=DOCS / "review.png")
        finally:
            server.terminate()


def audit_page(folder: Path) -> None:
    fetometry.audit(folder / CLINIC, folder / "audited")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        page = browser.new_page(viewport={"width": 1140, "height": 1010})
        page.goto((folder / "audited/audit.html").as_uri())
        page.screenshot(path=DOCS / "audit.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        review_page(Path(temporary))
        run_demo(Path(temporary))
        audit_page(Path(temporary))
        sheet = Image.open(Path(temporary) / "sheet.png").reduce(2)
        sheet.save(DOCS / "sheet.png", optimize=True)
