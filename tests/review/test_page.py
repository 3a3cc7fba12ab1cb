"""Check, from end to end."""

import numpy as np
import pydicom
import pytest
from playwright.sync_api import expect

from tests.helpers import cli, csv_rows, dicom, save, save_dicom, save_sweep, simulated, wait_until
from tests.review.driving import choose_in, drag, pick, press, settle, type_in, value, visit
from tests.scans.test_ruler import with_ruler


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
    press(page, "y", "Enter")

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
    press(page, "g")
    expect(page.locator("#hint")).to_have_text("Drag from crown to rump")
    drag(page, (200, 300), (600, 300))
    expect(page.locator(".value b")).to_have_text("400.0 px")
    press(page, "s")
    drag(page, (20, 100), (20, 300))
    type_in(page.locator("#ruler-mm"), "3 cm")
    press(page, "Enter")
    expect(page.locator(".value b")).to_have_text("60.0 mm")
    expect(page.locator("#worksheet")).to_contain_text("12+3")
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("is_dragged", [False, True])
def test_setting_the_scale_starts_from_the_rulers_ticks(page, serve, tmp_path, is_dragged):
    save(tmp_path / "in/a.png", with_ruler(simulated("head").pixels, 25, first=20))
    visit(page, serve(tmp_path / "in", "-o", tmp_path / "out")[1], 1)
    press(page, "s")
    expect(page.locator(".tick")).to_have_count(21)
    if is_dragged:
        drag(page, (32, 48), (28, 292))
    else:
        press(page, "Enter")
    type_in(page.locator("#ruler-mm"), "50")
    press(page, "Enter")
    expect(page.locator("#scale")).to_contain_text("0.2000 mm")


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
        press(page, "Enter")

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
    visit(page, serve(tmp_path / "in", "-o", tmp_path / "out")[1], 2)
    pick(page, "loop (head)")
    before = value(page)
    press(page, "n", *["Shift+ArrowLeft"] * 3)
    assert 0.2 < abs(value(page) - before) < 2
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator(".handle")).to_have_count(0)
    press(page, "2")
    expect(page.locator(".value span").first).to_have_text("AC")
    expect(page.locator(".handle")).to_have_count(5)


def test_each_plane_of_a_sweep_opens_at_its_frame_with_its_own_draft(page, serve, tmp_path):
    save_sweep(tmp_path / "in/sweep", ["head"] * 5 + ["abdomen"] * 4 + ["femur"] * 3)
    visit(page, serve(tmp_path / "in", "-o", tmp_path / "out")[1], 3)
    pick(page, "sweep (femur)")
    expect(page.locator(".handle")).to_have_count(3)
    automatic = value(page)
    press(page, "n", *["Shift+ArrowLeft"] * 3)
    edited = value(page)
    assert edited != automatic

    pick(page, "sweep (abdomen)")
    expect(page.locator(".value span").first).to_have_text("AC")
    expect(page.locator(".handle")).to_have_count(5)
    press(page, "r")
    pick(page, "sweep (femur)")
    assert value(page) == edited
    press(page, "Enter")
    expect(page.locator("#tally")).to_have_text("2 of 3 done")

    cli("report", "-o", tmp_path / "out")
    rows = csv_rows(tmp_path / "out/results.csv")
    assert [(row["frame"], row["review"]) for row in rows] == [
        ("0", ""),
        ("5", "reviewed: rejected"),
        ("9", "reviewed: corrected"),
    ]
    (exam,) = csv_rows(tmp_path / "out/exams.csv")
    assert (bool(exam["hc_mm"]), exam["ac_mm"]) == (True, "")


def test_a_clinic_is_reviewed_exam_by_exam(page, serve, demo_folder, tmp_path):
    page.goto(serve(demo_folder / "clinic", "-o", tmp_path / "out")[1])
    expect(page.locator("#tally")).to_have_text("0 of 126 done")
    expect(page.locator(".exam").first).to_contain_text("pregnancy-0001")
    first = page.locator("#exam-title").inner_text()
    press(page, "ArrowDown", "Enter", "Enter")
    assert page.locator("#exam-title").inner_text() == first
    expect(page.locator(".exam").first).to_contain_text("1 left")

    type_in(page.locator("#search"), "SIM02W34")
    choose_in(page.locator("#filter"), "Disagreeing with the sonographer")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator("#flags")).to_contain_text("Under the 3rd centile")
    expect(page.locator("#sizes .flag")).to_have_count(1)
    expect(page.locator("#chart circle")).to_have_count(3)
    with page.expect_popup() as opened:
        page.locator("#report").click()
    expect(opened.value.locator(".findings")).to_contain_text("Under the 3rd centile")

    page.set_viewport_size({"width": 960, "height": 640})
    cut_off = """() => [...document.querySelectorAll("button, select, input")].filter((each) => {
        const box = each.getBoundingClientRect();
        const top = document.elementFromPoint(box.right - 3, box.bottom - 3);
        const isShown = each.checkVisibility({ visibilityProperty: true });
        return isShown && !each.closest(".scroll") && !each.contains(top);
    }).length"""
    assert page.evaluate(cut_off) == 0


def test_typed_dates_reach_the_report(page, serve, exam, tmp_path):
    arguments = exam[0], "-o", tmp_path / "out", "--scale-table", exam[1]
    visit(page, serve(*arguments)[1], 4)
    for name, text in (("scan_date", "20 May 2026"), ("lmp", "03/04/2026"), ("lmp", "2026-01-01")):
        type_in(page.locator(f"#{name}"), text)
        press(page, "Enter")
        if "/" in text:
            expect(page.locator("#toast")).to_contain_text("ambiguous")
    expect(page.locator("#figures")).to_contain_text("19+6")
    expect(page.locator("#tally")).to_have_text("0 of 4 done")
    cli("report", *arguments)
    assert csv_rows(tmp_path / "out/exams.csv")[0]["dates_age_days"] == "139"
    page.get_by_label("Clear the last period").click()
    expect(page.locator("#lmp")).to_have_value("")
    wait_until(lambda: not csv_rows(tmp_path / "out/exams.csv")[0]["dates_age_days"])


def test_a_shortlist_still_shows_whole_exams(page, serve, exam, tmp_path):
    arguments = exam[0], "-o", tmp_path / "out", "--scale-table", exam[1]
    cli("measure", *arguments)
    (tmp_path / "only.csv").write_text("image_code\nimage-0002")
    visit(page, serve(*arguments, "--only", tmp_path / "only.csv")[1], 1)
    expect(page.locator("#sizes")).to_contain_text("AC")
