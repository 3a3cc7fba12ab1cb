"""A reviewer says how many fetuses there are, and which one a scan shows."""

from playwright.sync_api import expect

import fetometry
from tests.clinic import DUE, rows_in
from tests.clinic import visit as write_visit
from tests.helpers import wait_until
from tests.review.driving import choose_in, pick, visit


def test_assigned_scans_give_a_twin_its_weight(page, serve, tmp_path, out):
    fetometry.report(write_visit(tmp_path / "in", StudyDescription="Twins"), out, edd=DUE)
    visit(page, serve(tmp_path / "in", "-o", out)[1], 3)
    for name in ("head.dcm", "abdomen.dcm", "femur.dcm"):
        pick(page, name)
        expect(page.locator("#fetus")).to_have_value("")
        choose_in(page.locator("#fetus"), "Fetus B")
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
    choose_in(page.locator("#fetuses"), "1")
    expect(page.locator("#fetus")).to_be_hidden()
    wait_until(lambda: rows_in(out)[0]["efw_g"])
    (row,) = fetometry.report(tmp_path / "in", out, clear_dates=True)
    assert (bool(row["efw_g"]), row["dates_edd"]) == (True, None)
