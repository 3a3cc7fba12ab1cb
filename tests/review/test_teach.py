"""Teach, in the browser."""

import shutil

import cv2
import numpy as np
from playwright.sync_api import expect

from fetometry.labels.legend import read_labels
from fetometry.segmentation.scores import dice
from tests.helpers import cli, csv_rows, dicom, save, save_dicom, simulated, wait_until
from tests.review.driving import (
    Held,
    choose_in,
    drag,
    on_screen,
    pick,
    press,
    settle,
    touch,
    type_in,
    visit,
)

FETUS = simulated("sagittal")


def switch_to_teach(page):
    page.get_by_role("button", name="Teach").click()
    settle(page)


def teach(page, link, count):
    visit(page, link, count)
    switch_to_teach(page)


def mask(out, name):
    return read_labels(out / f"taught/masks/{name}.png")


def ring_round(truth):
    (border,), _ = cv2.findContours(truth.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return border[:: len(border) // 14, 0]


def test_two_masks_train_a_model_for_the_command_line(page, serve, labelled, out, tmp_path):
    images = labelled[0]
    save(images / "blank.png", np.full((540, 800), 40, np.uint8))
    teach(page, serve(images, "-o", out)[1], 4)
    for seed in range(2):
        pick(page, f"{seed}.png")
        drag(page, *ring_round(simulated("sagittal", seed).mask))
        press(page, "Enter")
        assert dice(mask(out, seed) > 0, simulated("sagittal", seed).mask) > 0.85
    press(page, "t", "u")
    expect(page.locator("#outlook")).to_contain_text("Trained on 2 images")
    pick(page, "2.png")
    press(page, "Enter")
    expect(page.locator("#name")).to_have_text("blank.png")
    expect(page.locator("#hint")).to_contain_text("only the likeliest place")
    expect(page.locator(".row").first).to_contain_text("blank.png")
    cli("segment", images, "--model", out / "taught/taught.model", "-o", tmp_path / "again")
    assert np.array_equal(read_labels(tmp_path / "again/masks/2.png"), mask(out, 2))
    done = cli("train", images, out / "taught/masks", "-o", tmp_path / "a", "--features", "wavelet")
    assert "Trained on 3 images" in done.stdout


def test_a_stroke_is_kept_while_the_page_catches_up_with_the_measuring(page, serve, labelled, out):
    visit(page, serve(labelled[0], "-o", out)[1], 3)
    polls = Held(page, "**/changes/*")
    polls.wait_for_one()
    switch_to_teach(page)
    pick(page, "0.png")
    press(page, "p")
    reloads = Held(page, "**/view")
    polls.release()
    reloads.wait_for_one()
    drag(page, (300, 400), (400, 400), wait=False)
    reloads.release()
    settle(page)
    press(page, "Enter")
    assert mask(out, 0)[400, 350]


def test_the_next_tool_draws_while_the_last_stroke_is_on_its_way(page, serve, labelled, out):
    teach(page, serve(labelled[0], "-o", out)[1], 3)
    pick(page, "0.png")
    press(page, "p")
    saves = Held(page, "**/act")
    drag(page, (300, 400), (500, 400), wait=False)
    page.keyboard.press("e")
    drag(page, (400, 350), (400, 450), wait=False)
    saves.release()
    settle(page)
    press(page, "Enter")
    assert mask(out, 0)[400, [350, 400]].tolist() == [1, 0]


def test_an_accepted_mask_comes_back_pixel_for_pixel_and_outlasts_undo(page, serve, labelled, out):
    thin = cv2.line(np.zeros((540, 800), np.uint8), (100, 100), (700, 140), 1, 3) > 0
    save(out / "taught/masks/0.png", thin)
    link = serve(labelled[0], "-o", out)[1]
    teach(page, link, 3)
    expect(page.locator("#accepted")).to_contain_text("1 mask accepted")
    pick(page, "0.png")
    press(page, "p")
    drag(page, (300, 400), (400, 400))
    press(page, "Enter")
    assert np.array_equal(mask(out, 0)[:300], thin[:300])
    assert mask(out, 0)[400, 350]

    press(page, "ArrowDown", "z", "z")
    expect(page.locator("#toast")).to_contain_text("nothing to undo")
    visit(page, link, 3)
    expect(page.locator("#mode-teach")).to_have_attribute("aria-pressed", "true")
    pick(page, "0.png")
    press(page, "z", "z", "z")
    assert np.array_equal(mask(out, 0), thin)
    press(page, "r")
    assert not (out / "taught/masks/0.png").exists()
    press(page, "z")
    assert np.array_equal(mask(out, 0), thin)


def test_masks_follow_their_pictures_and_lapse_when_those_change(
    page, serve, labelled, out, tmp_path
):
    server, link = serve(labelled[0], "-o", out)
    teach(page, link, 3)
    for _ in range(3):
        drag(page, (300, 200), (500, 200), (500, 350), (300, 350), (300, 200))
        press(page, "Enter")
    server.terminate()
    server.wait()
    copy = shutil.copytree(tmp_path, tmp_path / "copy")
    save(copy / "images/2.png", simulated("sagittal", 3).pixels)
    save(copy / "more/3.png", simulated("head").pixels)
    teach(page, serve(copy / "images", copy / "more", "-o", copy / "out")[1], 4)
    expect(page.locator("#accepted")).to_contain_text("2 masks accepted")
    press(page, "t")
    expect(page.locator("#outlook")).to_contain_text("Trained on 2 images")


def test_classes_frames_and_a_damaged_model(page, serve, tmp_path, out):
    save_dicom(tmp_path / "in/loop", dicom(np.stack([FETUS.pixels] * 3), 0.2))
    (out / "taught").mkdir(parents=True)
    (out / "taught/taught.model").write_text("{")
    link = serve(tmp_path / "in", "-o", out)[1]
    teach(page, link, 1)
    expect(page.locator("#model-problem")).to_contain_text("not a whole fetometry model")
    press(page, "ArrowRight", "ArrowRight")
    drag(page, (100, 200), (200, 200), (200, 300), (100, 300), (100, 200))
    page.locator("#add-class").click()
    type_in(page.locator(".class input").nth(1), "<b>cyst")
    press(page, "Enter", "p")
    drag(page, (400, 300), (500, 300))
    press(page, "e")
    drag(page, (450, 250), (450, 350))
    expect(page.locator(".class .muted").nth(1)).to_contain_text("mm²")
    press(page, "Enter")
    labels = mask(out, "loop.frames/0002")
    assert labels[[250, 300, 300], [150, 420, 450]].tolist() == [1, 2, 0]
    visit(page, link, 1)
    expect(page.locator("#frame-marks [aria-pressed=true]")).to_have_text("Labelled: 2")
    expect(page.locator(".class input").nth(1)).to_have_value("<b>cyst")


def test_typing_goes_on_while_the_last_name_is_saved(page, serve, labelled, out):
    link = serve(labelled[0], "-o", out)[1]
    teach(page, link, 3)
    boxes = page.locator(".class input")
    page.locator("#add-class").click()
    settle(page)
    saves = Held(page, "**/names")
    type_in(boxes.first, "fetus")
    page.locator("#add-class").click()
    type_in(boxes.nth(1), "amniotic")
    saves.wait_for_one()
    saves.release()
    settle(page)
    page.keyboard.type(" pocket")
    press(page, "Enter")
    expect(page.locator("#tool-structure")).to_have_attribute("aria-pressed", "true")
    type_in(boxes.nth(2), "fetus")
    press(page, "Enter")
    expect(page.locator("#toast")).to_be_visible()
    expect(boxes.nth(2)).to_have_value("class 3")
    visit(page, link, 3)
    assert [box.input_value() for box in boxes.all()] == ["fetus", "amniotic pocket", "class 3"]


def test_no_work_is_lost_to_naming_a_class_or_to_another_start(page, serve, labelled, out):
    teach(page, serve(labelled[0] / "0.png", "-o", out)[1], 1)
    page.locator("#add-class").click()
    settle(page)
    type_in(page.locator(".class input").first, "cyst")
    drag(page, (100, 200), (200, 200), (200, 300), (100, 300), (100, 200))
    expect(page.locator(".class .muted").first).to_contain_text("px²")
    press(page, "Enter")
    page.get_by_label("Remove class 2").click()
    expect(page.locator(".class")).to_have_count(1)

    choose_in(page.locator("#start"), "The automatic outline")
    expect(page.locator("#question")).to_contain_text("accepted mask")
    press(page, "Enter")
    expect(page.locator("#mask-badge")).to_have_text("Accepted")
    table = out / "structures.csv"
    wait_until(lambda: table.exists() and [row["class"] for row in csv_rows(table)] == ["cyst"])
    press(page, "r")
    expect(page.locator(".class .muted")).to_have_text("none here")
    press(page, "Enter")
    expect(page.locator("#mask-badge")).to_have_text("Accepted as empty")


def test_a_stroke_shows_what_it_will_take_and_a_pinch_draws_none(tablet, serve, labelled, out):
    teach(tablet, serve(labelled[0] / "0.png", "-o", out)[1], 1)
    rows, columns = np.nonzero(FETUS.mask)
    x, y = columns.mean(), rows.mean()
    left, right = on_screen(tablet, [(x - 90, y), (x + 90, y)])
    touch(tablet, [left], [left + 9], [left + 9, right], [left, right + 9])
    expect(tablet.locator("#mask-badge")).to_have_text("Not yet accepted")
    tablet.mouse.move(*left)
    tablet.mouse.down()
    tablet.mouse.move(*right)
    painted = """() => document.getElementById("mask").getContext("2d")
        .getImageData(0, 0, 800, 540).data.filter((value, at) => at % 4 === 3 && value).length"""
    shown = wait_until(lambda: tablet.evaluate(painted))
    tablet.mouse.up()
    settle(tablet)
    press(tablet, "Enter")
    assert np.count_nonzero(mask(out, 0)) == shown
