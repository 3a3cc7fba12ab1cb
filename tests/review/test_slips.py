"""Ordinary slips in Check, none of which may save what the reviewer did not mean."""

import random

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import csv_rows, dicom, region, save, save_dicom, simulated, wait_until
from tests.review.driving import (
    GLANCE_MS,
    Held,
    badge,
    drag,
    pick,
    press,
    settle,
    slow_saves,
    stored,
    type_in,
    value,
    visit,
)

END, OTHER_END = simulated("femur").calipers
STEP = 0.05 * (END - OTHER_END)
SPLIT = np.hstack([simulated(view).pixels[:, ::2] for view in ("head", "femur")])


@pytest.fixture
def link(serve, exam, out):
    return serve(exam[0], "-o", out, "--scale-table", exam[1])[1]


def reviews(out):
    return {name: record.review for name, record in stored(out).items() if record.review}


def choose(page, structure):
    page.locator("#structures").get_by_text(structure).click()
    settle(page)
    if page.locator("#place").get_attribute("aria-pressed") == "false":
        press(page, "c")


def test_calipers_belong_to_the_half_that_they_lie_in(page, serve, tmp_path, out):
    halves = [region((0, 0, 400, 540), (0.42, 0.21)), region((400, 0, 800, 540), (0.1, 0.05))]
    save_dicom(tmp_path / "in/split", dicom(SPLIT, regions=halves))
    visit(page, serve(tmp_path / "in", "-o", out)[1], 2)
    expect(page.locator(".other-panel")).to_have_count(1)
    choose(page, "Femur")
    drag(page, (450, 150), (750, 150))
    expect(page.locator("#name")).to_have_text("split (panel 2)")
    press(page, "Enter")
    records = stored(out)
    assert records["split'"].measurements["FL"].value == pytest.approx(30, abs=0.3)
    assert ("HC" in records["split"].measurements, records["split"].review) == (True, None)


def test_a_split_picture_keeps_both_and_calipers_stay_in_it(page, serve, tmp_path, out):
    save(tmp_path / "in/split.png", SPLIT)
    visit(page, serve(tmp_path / "in", "-o", out)[1], 1)
    choose(page, "Head")
    drag(page, (100, 270), (300, 270))
    choose(page, "Femur")
    drag(page, (500, 300), (700, 300))
    drag(page, (700, 300), (840, 300))
    press(page, "Enter")
    points = stored(out)["split.png"].points
    assert (list(points), points["femur"][1][0]) == (["head", "femur"], pytest.approx(799, abs=0.1))


def test_only_the_frame_on_screen_can_be_signed(page, serve, tmp_path, out):
    save_dicom(tmp_path / "in/loop", dicom(np.stack([simulated("head").pixels] * 3), 0.2))
    visit(page, serve(tmp_path / "in", "-o", out)[1], 1)
    press(page, "ArrowRight", "Enter")
    expect(page.locator("#toast")).to_contain_text("on frame 0")
    expect(page.locator("#frame-marks")).to_have_text("Measured: 0")
    press(page, "Home", "h", "Enter")
    assert not reviews(out)
    press(page, "Enter")
    assert reviews(out) == {"loop": "accepted"}


def test_enter_before_letting_go_signs_that_scan(page, link, out):
    visit(page, link, 4)
    pick(page, "femur.png")
    automatic = value(page)
    drag(page, END, END + STEP, before_release="Enter")
    assert reviews(out) == {"femur.png": "corrected"}
    assert stored(out)["femur.png"].measurements["FL"].value == pytest.approx(
        1.05 * automatic, rel=0.01
    )


def test_a_scale_a_suggestion_or_a_view_leaves_the_scan_open(page, link, out):
    visit(page, link, 4)
    pick(page, "head.png")
    press(page, "s")
    drag(page, (20, 100), (20, 300))
    type_in(page.locator("#ruler-mm"), "40 mm")
    press(page, "Enter")
    expect(page.locator("#scale")).to_contain_text("0.2000 mm")
    pick(page, "femur.png")
    press(page, "1")
    pick(page, "other.png")
    press(page, "g")
    expect(page.locator("#reason")).to_contain_text("Doubtful")
    expect(page.locator(".doubtful .outline")).to_have_count(1)
    expect(page.locator(".row.edited")).to_have_count(3)
    assert not reviews(out)
    assert "FL" in stored(out)["femur.png"].measurements


def test_one_action_makes_one_decision(page, link, out):
    visit(page, link, 4)
    press(page, "r")
    visit(page, link, 4)
    expect(page.locator("#name")).to_have_text("femur.png")
    pick(page, "abdomen.png")
    press(page, "Enter")
    page.wait_for_timeout(GLANCE_MS)
    page.locator("#accept").dblclick(delay=GLANCE_MS)
    settle(page)
    page.wait_for_timeout(GLANCE_MS)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    settle(page)
    decided = {"abdomen.png": "rejected", "femur.png": "accepted", "head.png": "accepted"}
    assert reviews(out) == decided


def test_a_second_tab_cannot_overwrite_a_correction(page, browser, link, out):
    second = browser.new_page()
    for each in (page, second):
        visit(each, link, 4)
        pick(each, "femur.png")
    Held(second, "**/changes/*").wait_for_one()
    drag(page, END, END + STEP)
    corrected = value(page)
    press(page, "Enter")
    press(second, "r")
    expect(second.locator("#toast")).to_contain_text("another window")
    assert (value(second), reviews(out)) == (corrected, {"femur.png": "corrected"})
    second.close()


@pytest.mark.parametrize(("scale", "status"), [(0.23, "measured"), (1.9, "declined")])
def test_a_new_scale_opens_the_scan_again(page, serve, exam, out, scale, status):
    arguments = exam[0] / "head.png", "-o", out, "--scale-table", exam[1]
    visit(page, serve(*arguments)[1], 1)
    press(page, "Enter")
    exam[1].write_text(f"file,mm_per_px\nhead.png,{scale}")
    visit(page, serve(*arguments)[1], 1)
    assert "Scale changed" in badge(page)
    assert (stored(out)["head.png"].status, reviews(out)) == (status, {})
    press(page, "Enter")
    assert bool(reviews(out)) == (status == "measured")


def test_edits_are_kept_and_undone_across_a_reload(page, link, out):
    slow_saves(page, 300)
    visit(page, link, 4)
    pick(page, "other.png")
    choose(page, "Abdomen")
    drag(page, (250, 270), (550, 270))
    placed = value(page)
    pick(page, "femur.png")
    automatic = value(page)
    drag(page, END, END + STEP, wait=False)
    drag(page, END + STEP, END + 2 * STEP)
    assert value(page) == pytest.approx(1.1 * automatic, rel=0.01)
    press(page, "Enter")

    visit(page, link, 4)
    pick(page, "other.png")
    assert (value(page), badge(page)) == (placed, "Edited, not yet accepted")
    press(page, "z")
    expect(page.locator("#name")).to_have_text("femur.png")
    assert not reviews(out)
    visit(page, link, 4)
    press(page, "y")
    assert reviews(out) == {"femur.png": "corrected"}
    press(page, "w")
    assert (value(page), reviews(out)) == (automatic, {})


def test_results_that_cannot_be_replaced_are_named_and_catch_up(page, link, out):
    visit(page, link, 4)
    table = out / "results.csv"
    wait_until(table.exists)
    table.unlink()
    table.mkdir()
    press(page, "Enter")
    expect(page.locator("#warning")).to_contain_text("results.csv is out of date")
    table.rmdir()
    expect(page.locator("#warning")).to_be_hidden()
    assert csv_rows(table)[0]["review"] == "reviewed: accepted"


def test_a_scan_whose_file_has_gone_can_be_passed(page, link, exam, out):
    visit(page, link, 4)
    (exam[0] / "femur.png").unlink()
    press(page, "ArrowDown")
    expect(page.locator("#problem")).to_contain_text("moved or changed")
    press(page, "g", "c", "r")
    expect(page.locator("#name")).to_have_text("head.png")
    assert not reviews(out)


@pytest.mark.parametrize("seed", range(2))
def test_the_store_holds_just_what_the_page_showed_as_saved(page, link, out, seed):
    rng = random.Random(seed)
    slow_saves(page, 60)
    visit(page, link, 4)
    keys = "Enter Enter Enter r w z z y g c 1 2 3 Delete ArrowDown ArrowDown ArrowUp".split()
    for _ in range(60):
        kind = rng.random()
        box = page.evaluate("document.querySelector('.handle')?.getBoundingClientRect()")
        if kind < 0.25 and box:
            x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            page.mouse.move(x, y)
            page.mouse.down()
            page.mouse.move(x + rng.uniform(-20, 20), y + rng.uniform(-20, 20), steps=2)
            if rng.random() < 0.3:
                page.keyboard.press(rng.choice(keys))
            page.mouse.up()
        elif kind < 0.3:
            page.wait_for_timeout(200)
            visit(page, link, 4)
        else:
            page.keyboard.press(rng.choice(keys))
        page.wait_for_timeout(rng.choice([0, 0, 30, GLANCE_MS]))
        if rng.random() < 0.3:
            assert_shown_as_stored(page, out)
    settle(page)
    marks = {
        row.get_attribute("title"): set(row.get_attribute("class").split())
        for row in page.locator(".row").all()
    }
    for name, record in stored(out).items():
        verdicts = marks[name] & {"accepted", "corrected", "rejected"}
        assert "edited" in marks[name] or verdicts == {record.review} - {None}


def assert_shown_as_stored(page, out):
    settle(page)
    if badge(page).startswith("Edited"):
        return
    record = stored(out)[page.locator("#name").inner_text()]
    values = [float(text.split()[0]) for text in page.locator(".value b").all_inner_texts()]
    assert (badge(page).partition("Reviewed: ")[2] or None) == record.review
    assert values == pytest.approx([each.value for each in record.measurements.values()], abs=0.06)
