"""On a tablet or a phone, with no keyboard."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import save, simulated
from tests.review.driving import badge, on_screen, settle, touch, value, visit

END, OTHER_END = simulated("femur").calipers


def width_of(page, selector):
    return page.locator(selector).bounding_box()["width"]


def test_a_pinch_zooms_and_one_finger_edits(tablet, serve, exam, out):
    visit(tablet, serve(exam[0] / "femur.png", "-o", out)[1], 1)
    automatic = value(tablet)
    fitted = width_of(tablet, "#image")
    (end,) = on_screen(tablet, [END])
    slid = end + 20
    apart = np.array([0, 80])
    touch(tablet, [end], [slid], [slid, slid + apart], [slid - apart / 2, slid + 1.5 * apart])
    assert width_of(tablet, "#image") == pytest.approx(2 * fitted, rel=0.02)
    assert (value(tablet), badge(tablet)) == (automatic, "Automatic, not yet checked")

    tablet.get_by_role("button", name="Fit").tap()
    settle(tablet)
    beside, beyond = on_screen(tablet, [END, END + 0.2 * (END - OTHER_END)]) + np.array([0, 18])
    touch(tablet, [beside], [beyond])
    assert value(tablet) == pytest.approx(1.2 * automatic, rel=0.02)
    tablet.get_by_role("button", name="Remove").tap()
    expect(tablet.locator(".handle")).to_have_count(0)


def test_the_scan_is_large_on_any_screen_and_the_list_scrolls(tablet, serve, tmp_path, out):
    for number in range(30):
        save(tmp_path / f"in/{number:02}.png", np.full((540, 800), number, np.uint8))
    tablet.goto(serve(tmp_path / "in", "-o", out)[1])
    expect(tablet.locator("#tally")).to_have_text("0 of 30 done")
    expect(tablet.locator("#name")).to_have_text("00.png")
    for width, height, least in ((1024, 768, 700), (390, 844, 390), (768, 1024, 768)):
        tablet.set_viewport_size({"width": width, "height": height})
        assert width_of(tablet, "#stage") >= least
        assert tablet.evaluate("document.documentElement.scrollWidth") == width
        expect(tablet.locator("#accept")).to_be_in_viewport(ratio=1)

    tablet.get_by_role("button", name="Scans").tap()
    settle(tablet)
    tablet.get_by_title("05.png").tap()
    expect(tablet.locator("#name")).to_have_text("05.png")
    expect(tablet.locator("#scans")).to_be_hidden()
    tablet.get_by_role("button", name="Scans").tap()
    settle(tablet)
    touch(tablet, *([(100, y)] for y in (900, 800, 600, 400)))
    expect(tablet.get_by_title("00.png")).to_have_count(0)
    expect(tablet.locator("#name")).to_have_text("05.png")
