"""A reviewer says how many fetuses there are, and which one a scan shows."""

from playwright.sync_api import expect

import fetometry
from tests.clinic import DUE, rows_in
from tests.clinic import visit as write_visit
from tests.helpers import wait_until
from tests.review.driving import choose_in, pick, press, visit


def test_assigned_scans_give_a_twin_its_weight(page, serve, tmp_path, out):
    fetometry.report(write_visit(tmp_path / "in", StudyDescription="Twins"), out, edd=DUE)
    visit(page, serve(tmp_path / "in", "-o", out)[1], 3)
    for name in ("head.dcm", "abdomen.dcm", "femur.dcm"):
        pick(page, name)
        expect(page.locator("[aria-selected=true] .letter")).to_have_text("?")
        page.locator("#fetus").get_by_text("A").click()
        press(page, "Shift+B")
        expect(page.locator("[aria-selected=true] .letter")).to_have_text("B")
        expect(page.locator("#exam-title")).to_contain_text("Fetus B")
    expect(page.locator("#flags")).to_contain_text("Under the 3rd")
    weighed = [("A", False), ("B", True)]
    wait_until(lambda: [(row["fetus"], bool(row["efw_g"])) for row in rows_in(out)] == weighed)


def test_the_number_of_fetuses_settles_it_and_outlasts_clearing_the_dates(
    page, serve, tmp_path, out
):
    fetometry.report(write_visit(tmp_path / "in", StudyDescription="Twins"), out, edd=DUE)
    visit(page, serve(tmp_path / "in", "-o", out)[1], 3)
    expect(page.locator("#assessment")).to_have_text("Not assessed")
    saves = []
    page.on("request", lambda request: request.url.endswith("/fetuses") and saves.append(request))
    page.locator("#fetuses").focus()
    press(page, "ArrowDown", "ArrowDown", "ArrowDown", "Enter")
    expect(page.locator("#fetus button")).to_have_count(3)
    assert len(saves) == 1
    choose_in(page.locator("#fetuses"), "1")
    expect(page.locator("#fetus")).to_be_hidden()
    wait_until(lambda: rows_in(out)[0]["efw_g"])
    (row,) = fetometry.report(tmp_path / "in", out, clear_dates=True)
    assert (bool(row["efw_g"]), row["dates_edd"]) == (True, None)
