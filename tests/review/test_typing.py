"""What is typed goes into its box, and is never a shortcut."""

import string

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import dicom, save_dicom, simulated
from tests.review.driving import Held, choose_in, drag, press, settle, stored, type_in, visit

EVERY_KEY = string.ascii_lowercase + string.digits + "+-=[]/? R"
EDITING_KEYS = ["Home", "Delete", "ArrowRight", "Shift+ArrowLeft", "ArrowUp", "Control+z"]


@pytest.fixture
def out(page, serve, exam, tmp_path):
    """The output folder of the exam that the page shows."""
    visit(page, serve(exam[0], "-o", tmp_path / "out", "--scale-table", exam[1])[1], 4)
    return tmp_path / "out"


def shown(page):
    return page.locator("main").inner_html(), page.locator(".panel.teach .pair").inner_html()


def type_everything(page, selector):
    before = shown(page)
    box = page.locator(selector)
    held = box.input_value()
    type_in(box, EVERY_KEY)
    for key in EDITING_KEYS:
        page.keyboard.press(key)
    expect(box).to_be_focused()
    for key in ("ControlOrMeta+a", "Backspace", *held):
        page.keyboard.press(key)
    expect(box).to_have_value(held)
    assert shown(page) == before


def test_no_key_in_a_box_is_a_shortcut(page, out):
    def check(selector):
        type_everything(page, selector)
        press(page, "Enter")
        expect(page.locator(selector)).not_to_be_focused()
        expect(page.locator("#name")).to_have_text("abdomen.png")

    for selector in ("#search", "#scan_date", "#lmp", "#edd"):
        check(selector)
    press(page, "s")
    drag(page, (20, 100), (20, 300))
    expect(page.locator("#ruler-mm")).to_be_focused()
    type_everything(page, "#ruler-mm")
    press(page, "Escape")
    page.locator("#mode-teach").click()
    settle(page)
    check(".class input")
    assert not any(record.review for record in stored(out).values())
    assert not list(out.glob("taught/masks/*"))


def test_a_search_begins_at_once_while_the_page_is_busy(page, out):
    pictures = Held(page, "**/pictures/**")
    page.keyboard.press("ArrowDown")
    pictures.wait_for_one()
    page.keyboard.type("/other")
    pictures.release()
    expect(page.locator("#search")).to_have_value("other")
    expect(page.locator("#name")).to_have_text("other.png")
    expect(page.locator(".row")).to_have_count(1)


def test_a_menu_keeps_the_keys_until_enter(page, out):
    page.keyboard.press("/")
    page.keyboard.press("Tab")
    page.keyboard.type("Open")
    menu = page.locator("#filter")
    expect(menu).to_have_value("open")
    expect(menu).to_be_focused()
    press(page, "Enter", "ArrowDown")
    expect(page.locator("#name")).to_have_text("femur.png")
    expect(page.locator("#tally")).to_have_text("0 of 4 done")
    choose_in(menu, "All scans")
    expect(menu).not_to_be_focused()


def test_the_sliders_and_frame_marks_follow_the_pointer(page, serve, tmp_path):
    save_dicom(tmp_path / "in/loop", dicom(np.stack([simulated("head").pixels] * 3), 0.2))
    visit(page, serve(tmp_path / "in", "-o", tmp_path / "out")[1], 1)
    for name in ("#brightness", "#frame"):
        page.locator(name).drag_to(page.locator("#exam-title"))
    expect(page.locator("#image")).to_have_css("filter", "brightness(3)")
    expect(page.locator("#frame-number")).to_contain_text("Frame 2")
    page.locator("#frame-marks button").click()
    expect(page.locator("#frame-number")).to_contain_text("Frame 0")
