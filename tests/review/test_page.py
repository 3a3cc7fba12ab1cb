import numpy as np
import pydicom
import pytest
from playwright.sync_api import expect

from fetometry.scans.masks import read_mask
from fetometry.segmentation.scores import dice
from tests.helpers import cli, csv_rows, dicom, save, save_dicom, simulated, wait_until

expect.set_options(timeout=30_000)


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def visit(page, link, count):
    page.goto(link)
    expect(page.locator(".row")).to_have_count(count)
    settle(page)


def pick(page, name):
    page.locator(".row", has_text=name).click()
    settle(page)
    expect(page.locator("#name")).to_have_text(name)


def drag(page, *points):
    """Through points in the pixels of an 800x540 scan."""
    box = page.locator("#image").bounding_box()
    first, *rest = (
        np.array([box["x"], box["y"]]) + (np.array(points) + 0.5) * box["width"] / 800
    ).tolist()
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=4)
    page.mouse.up()
    settle(page)


def value(page):
    return float(page.locator(".value b").first.inner_text().split()[0])


def test_checking_survives_a_kill_and_reaches_the_report(page, serve, exam, tmp_path):
    arguments = exam[0], "-o", tmp_path / "out", "--scale-table", exam[1]
    server, link = serve(*arguments)
    visit(page, link, 4)
    pick(page, "femur.png")
    automatic, worksheet = value(page), page.locator("#worksheet").inner_text()
    end, other = simulated("femur").calipers
    drag(page, end, end + 0.1 * (end - other))
    corrected = value(page)
    assert corrected == pytest.approx(1.1 * automatic, rel=0.01)
    assert page.locator("#worksheet").inner_text() != worksheet
    press(page, "z")
    assert value(page) == automatic
    drag(page, end, end + 0.1 * (end - other))

    pick(page, "head.png")
    press(page, "Enter")
    expect(page.locator("#name")).not_to_have_text("head.png")
    pick(page, "abdomen.png")
    press(page, "r")
    server.kill()
    server.wait()

    cli("measure", *arguments)
    cli("report", *arguments)
    rows = csv_rows(tmp_path / "out/results.csv")
    assert [row["review"] for row in rows] == [
        "reviewed: rejected",
        "reviewed: corrected",
        "reviewed: accepted",
        "",
    ]
    assert (float(rows[1]["FL"]), float(rows[1]["automatic_FL"])) == pytest.approx(
        (corrected, automatic), abs=0.06
    )
    (row,) = csv_rows(tmp_path / "out/exams.csv")
    assert (float(row["fl_mm"]), row["ac_mm"], row["reviewed"]) == (
        pytest.approx(corrected, abs=0.11),
        "",
        "HC BPD OFD FL",
    )

    visit(page, serve(*arguments)[1], 4)
    expect(page.locator("#tally")).to_have_text("3 of 4 done")
    pick(page, "other.png")
    press(page, "Enter")
    assert (
        wait_until(lambda: csv_rows(tmp_path / "out/results.csv")[3]["review"])
        == "reviewed: accepted"
    )


def test_a_ruler_and_crown_rump_calipers_on_a_declined_scan(page, serve, tmp_path):
    name = "<img src=x onerror=alert(1)>.png"
    save(tmp_path / "in" / name, simulated("sagittal").pixels)
    visit(page, serve(tmp_path / "in", "-o", tmp_path / "out")[1], 1)
    pick(page, name)
    expect(page.locator("#badge")).to_have_text("Declined")
    press(page, "c")
    drag(page, (200, 300), (600, 300))
    expect(page.locator(".value b")).to_have_text("400.0 px")
    press(page, "s")
    drag(page, (20, 100), (20, 300))
    page.locator("#ruler-mm").fill("30")
    press(page, "Enter")
    expect(page.locator(".value b")).to_have_text("60.0 mm")
    expect(page.locator("#worksheet")).to_contain_text("12+3")
    assert page.locator("img").count() == 0


def test_a_humerus_and_a_cerebellum_reach_every_output(page, serve, tmp_path):
    for view in ("head", "femur"):
        save_dicom(
            tmp_path / "in" / view, dicom(simulated(view).pixels, 0.2 if view == "head" else 0.1)
        )
    arguments = tmp_path / "in", "-o", tmp_path / "out"
    visit(page, serve(*arguments)[1], 2)
    for name, structure, ends in (
        ("head", "Cerebellum", (350, 450)),
        ("femur", "Humerus", (250, 550)),
    ):
        pick(page, name)
        page.locator("#structures").get_by_text(structure).click()
        settle(page)
        drag(page, *((x, 300) for x in ends))

    cli("report", *arguments, "--dicom")
    humerus, head = csv_rows(tmp_path / "out/results.csv")
    assert (humerus["view"], humerus["FL"], float(humerus["HL"])) == (
        "other",
        "",
        pytest.approx(30, abs=0.2),
    )
    assert float(head["TCD"]) == pytest.approx(20, abs=0.3)
    assert (head["HC"], bool(head["HC_low"])) == (head["automatic_HC"], True)
    (row,) = csv_rows(tmp_path / "out/exams.csv")
    html = (tmp_path / "out" / row["report"]).read_text(encoding="utf-8")
    report = str(pydicom.dcmread(tmp_path / "out/reports/exam-0001/exam-0001-sr.dcm"))
    for column, title, code in (
        ("hl_mm", "Humerus length", "11966-9"),
        ("tcd_mm", "cerebellar", "11863-8"),
    ):
        assert (f"{row[column]} mm" in html, title in html, code in report) == (True, True, True)


def test_stepping_through_a_cine_and_changing_the_view(page, serve, tmp_path):
    head, abdomen = simulated("head"), simulated("abdomen")
    save_dicom(
        tmp_path / "in/loop",
        dicom(np.stack([head.pixels, head.pixels, abdomen.pixels]), head.mm_per_px),
    )
    visit(page, serve(tmp_path / "in", "-o", tmp_path / "out")[1], 1)
    before = value(page)
    press(page, "n", *["Shift+ArrowLeft"] * 3)
    assert 0.2 < abs(value(page) - before) < 2
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator(".handle")).to_have_count(0)
    press(page, "2")
    expect(page.locator(".value span").first).to_have_text("AC")
    expect(page.locator(".handle")).to_have_count(5)


def test_teaching_two_masks_trains_a_model_for_the_command_line(page, serve, labelled, tmp_path):
    images, out = labelled[0], tmp_path / "out"
    visit(page, serve(images, "-o", out)[1], 3)
    page.get_by_role("button", name="Teach").click()
    for seed in range(2):
        pick(page, f"{seed}.png")
        truth = simulated("sagittal", seed).mask
        rows, columns = np.nonzero(truth)
        spine = [
            (x, rows[columns == x].mean())
            for x in np.linspace(columns.min() + 20, columns.max() - 20, 5).astype(int)
        ]
        left, top, right, bottom = (
            columns.min() - 30,
            rows.min() - 30,
            columns.max() + 30,
            rows.max() + 30,
        )
        press(page, "f")
        drag(page, *spine)
        press(page, "b", "u")
        drag(page, (left, top), (right, top), (right, bottom), (left, bottom), (left, top))
        press(page, "Enter")
        assert dice(read_mask(out / f"taught/masks/{seed}.png"), truth) > 0.85
    press(page, "t")
    expect(page.locator("#outlook")).to_contain_text("Trained on 2 images")
    expect(page.locator("#name")).to_have_text("2.png")
    press(page, "Enter")
    cli("segment", images, "--model", out / "taught/taught.model", "-o", tmp_path / "again")
    assert np.array_equal(
        read_mask(tmp_path / "again/masks/2.png"), read_mask(out / "taught/masks/2.png")
    )
    assert dice(read_mask(out / "taught/masks/2.png"), simulated("sagittal", 2).mask) > 0.85
    assert (
        "Trained on 3 images"
        in cli("train", images, out / "taught/masks", "-o", tmp_path / "a.model").stdout
    )
