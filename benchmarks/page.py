"""How quickly the review page answers, in Chromium: `python -m benchmarks.page`."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.common import COMMAND, linked_archive, print_table

EXAMS = 5000
EXAM_SIZE = 3
REPEATS = 30
# The page ignores a decision that comes sooner than this after the last.
GLANCE_MS = 300
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
# From an input event until the page is idle again and has painted.
STOPWATCH = """(kind) => { window.lap = new Promise((done) => addEventListener(kind, (event) => {
  const watch = new MutationObserver(() => {
    if (document.body.ariaBusy !== "false") return;
    watch.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - event.timeStamp)));
  });
  watch.observe(document.body, { attributes: true });
}, { once: true, capture: true })); }"""


def laps(page: Page, action: str) -> list[str]:
    times = []
    for repeat in range(REPEATS):
        if action == "stroke":
            page.keyboard.press("b" if repeat % 2 else "f")
            page.mouse.move(500, 220 + 10 * repeat)
            page.mouse.down()
            page.mouse.move(700, 240 + 12 * repeat, steps=5)
        page.wait_for_timeout(GLANCE_MS)
        page.evaluate(STOPWATCH, "pointerup" if action == "stroke" else "keydown")
        page.mouse.up() if action == "stroke" else page.keyboard.press(action)
        times.append(page.evaluate("window.lap"))
    return [f"{np.median(times):.0f}", f"{np.percentile(times, 95):.0f}"]


def rows(page: Page, folder: Path) -> Iterator[list[str]]:
    command = [
        COMMAND,
        "review",
        linked_archive(folder / "in", EXAMS * EXAM_SIZE, EXAM_SIZE),
        "-o",
        folder / "out",
        "--no-browser",
    ]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline()
            yield ["The link is printed", f"{1000 * (time.perf_counter() - started):.0f}", ""]
            page.goto(link)
            page.wait_for_selector(".row[aria-selected=true]")
            yield [
                f"The first scan of {EXAMS:,} exams shows",
                f"{1000 * (time.perf_counter() - started):.0f}",
                "",
            ]
            page.locator("#name").click()
            page.wait_for_timeout(2000)
            yield ["Next scan, while the rest are measured", *laps(page, "ArrowDown")]
            page.wait_for_selector("#progress:empty", state="attached", timeout=600_000)
            yield ["Next scan", *laps(page, "ArrowDown")]
            yield ["Accept and next", *laps(page, "Enter")]
            page.get_by_role("button", name="Teach").click()
            page.wait_for_timeout(1000)
            yield ["A stroke's mask", *laps(page, "stroke")]
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        opened = browser.new_page(viewport={"width": 1366, "height": 768})
        print_table(
            "Review page", ["", "Median, ms", "95th percentile, ms"], rows(opened, Path(temporary))
        )
