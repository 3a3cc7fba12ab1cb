"""The pictures of the review page, which `benchmarks.pictures` draws with the others."""

import io
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page, expect

from benchmarks.common import COMMAND
from fetometry.labels.legend import read_labels
from fetometry.pipeline.demo import CLINIC

LAPTOP = {"viewport": {"width": 1280, "height": 760}}
TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True, "is_mobile": True}
PHONE = TABLET | {"viewport": {"width": 390, "height": 844}}
GAP_PX = 32
WAIT_MS = 120_000


@contextmanager
def _served(folder: Path, *arguments: str) -> Iterator[str]:
    command = [COMMAND, "review", *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline()
        finally:
            server.terminate()


def _opened(browser: Browser, link: str, screen: dict) -> Page:
    page = browser.new_page(**screen)
    page.goto(link)
    expect(page.locator("#name")).not_to_have_text("Measuring…", timeout=WAIT_MS)
    expect(page.locator("#progress")).to_be_empty(timeout=WAIT_MS)
    return _at_rest(page)


def _at_rest(page: Page) -> Page:
    page.wait_for_timeout(1000)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=WAIT_MS)
    return page


def _shot(page: Page) -> Image.Image:
    return Image.open(io.BytesIO(_at_rest(page).screenshot())).convert("RGB")


def _checking(browser: Browser, link: str, screen: dict) -> Image.Image:
    page = _opened(browser, link, screen)
    page.keyboard.type("/SIM02")
    _at_rest(page).get_by_title("SIM02W34/abdomen.dcm").click()
    if screen is LAPTOP:
        _at_rest(page).keyboard.press("Enter")
    return _shot(page)


def _teaching(browser: Browser, link: str, screen: dict, outline: np.ndarray | None) -> Image.Image:
    page = _opened(browser, link, screen)
    page.locator("#mode-teach").click()
    if outline is not None:
        _at_rest(page).locator(".class input").fill("fetus")
        box = page.locator("#image").bounding_box()
        (border,), _ = cv2.findContours(outline, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        ring = border[::20, 0] * box["width"] / outline.shape[1] + (box["x"], box["y"])
        page.mouse.move(*ring[0])
        page.mouse.down()
        for point in ring[1:]:
            page.mouse.move(*point)
        page.mouse.up()
    return _shot(page)


def review_pictures(browser: Browser, demo: Path) -> dict[str, Image.Image]:
    """By file name, from the folder that the demo made."""
    with _served(demo, CLINIC, "-o", "reviewed") as link:
        tablet = _checking(browser, link, TABLET)
        laptop = _checking(browser, link, LAPTOP)
    outline = read_labels(min((demo / "train/masks").iterdir())).astype(np.uint8)
    with _served(demo, "train/images", "-o", "outlined") as link:
        teach = _teaching(browser, link, LAPTOP, outline)
        phone = _teaching(browser, link, PHONE, None)
    touch = Image.new("RGB", (tablet.width + GAP_PX + phone.width, tablet.height), "white")
    touch.paste(tablet)
    touch.paste(phone, (tablet.width + GAP_PX, 0))
    return {"review.png": laptop, "teach.png": teach, "review-touch.png": touch}
