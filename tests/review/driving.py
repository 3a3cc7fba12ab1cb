"""Using the page as a reviewer does."""

from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from fetometry.store.images import StoredImage
from fetometry.store.store import Store
from tests.helpers import wait_until

expect.set_options(timeout=30_000)
GLANCE_MS = 270


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def press(page, *keys):
    """Each after a glance at what the last one showed."""
    for key in keys:
        if key in ("Enter", "r"):
            page.wait_for_timeout(GLANCE_MS)
        page.keyboard.press(key)
        settle(page)


def type_in(box, text):
    """Key by key, over what the box held."""
    box.click()
    box.page.keyboard.press("ControlOrMeta+a")
    box.page.keyboard.type(text)
    expect(box).to_have_value(text)


def choose_in(menu, label):
    """The open menu is outside the page, where only keys reach."""
    menu.click()
    place = menu.locator("option:enabled").all_text_contents().index(label)
    for key in ("Home", *["ArrowDown"] * place, "Enter"):
        menu.page.keyboard.press(key)
    expect(menu.locator("option:checked")).to_have_text(label)


def visit(page, link, count):
    page.goto(link)
    expect(page.locator(".row")).to_have_count(count)
    expect(page.locator("#progress")).to_be_empty()
    expect(page.locator(".row[aria-selected=true]")).to_have_count(1)
    settle(page)


def pick(page, name):
    page.locator(".row").and_(page.get_by_title(name, exact=True)).first.click()
    settle(page)
    expect(page.locator("#name")).to_have_text(name)


def on_screen(page, points):
    """From the pixels of an 800x540 scan."""
    box = page.locator("#image").bounding_box()
    return np.array([box["x"], box["y"]]) + (np.array(points) + 0.5) * box["width"] / 800


def touch(page, *moments):
    """Each moment is the place on the screen of every finger that is down. Then they all lift."""
    session = page.context.new_cdp_session(page)
    down = 0
    for places in (*moments, []):
        kind = "touchStart" if len(places) > down else "touchMove" if len(places) else "touchEnd"
        fingers = [{"id": at, "x": float(x), "y": float(y)} for at, (x, y) in enumerate(places)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        down = len(places)
    settle(page)


def drag(page, *points, before_release=None, wait=True):
    """Through points in the pixels of an 800x540 scan."""
    first, *rest = on_screen(page, points).tolist()
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=4)
    if before_release:
        page.keyboard.press(before_release)
    page.mouse.up()
    if wait:
        settle(page)


def value(page):
    return float(page.locator(".value b").first.inner_text().split()[0])


def badge(page):
    return page.locator("#badge").inner_text()


def slow_saves(page, milliseconds):
    """Each save's answer comes this much later."""
    page.add_init_script(f"""const real = fetch;
    window.fetch = async (url, options) => {{
      const reply = await real(url, options);
      if (String(url).endsWith("/act")) await new Promise((wake) => setTimeout(wake, {milliseconds}));
      return reply;
    }};""")


class Held:
    """Keeps the page's requests that fit a pattern from the server, until they are released."""

    def __init__(self, page, pattern):
        self.page = page
        self.waiting = []
        self.is_holding = True
        page.route(pattern, self.take)

    def take(self, route):
        if self.is_holding:
            self.waiting.append(route)
        else:
            route.continue_()

    def wait_for_one(self):
        # Playwright hands over requests only while it is being called.
        wait_until(lambda: self.page.wait_for_timeout(10) or self.waiting)

    def release(self):
        self.is_holding = False
        for route in self.waiting:
            route.continue_()


def stored(out):
    """By file name and panel, each record as it stands in the store."""
    with Store(out) as store:
        images = map(StoredImage.of, store.database.rows("SELECT * FROM images"))
        records = [store.in_force(record) for image in images for record in image.records]
    return {Path(each.file).name + "'" * each.panel: each for each in records}
