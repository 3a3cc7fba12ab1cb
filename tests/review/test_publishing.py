"""Review publishes as it goes, agrees with `report` on dates, and calls a bug a bug."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from playwright.sync_api import expect
from starlette.requests import Request

import fetometry
from fetometry.review.requests import parsing
from fetometry.review.server import _endpoint
from tests.clinic import DUE, dating_scan, own_report, pictures, rows_in
from tests.clinic import visit as write_visit
from tests.helpers import wait_until
from tests.review.driving import pick, press, visit
from tests.service.network import of_modality, pacs, send, serving


def test_a_rejection_and_a_cleared_date_reach_every_output_at_once(page, serve, tmp_path, out):
    fetometry.report(write_visit(tmp_path / "in"), out, edd=DUE, dicom=True, charts="hadlock")
    visit(page, serve(tmp_path / "in", "-o", out)[1], 3)
    expect(page.locator("#edd")).to_have_value(str(DUE))
    pick(page, "femur.dcm")
    press(page, "r")
    wait_until(lambda: not rows_in(out)[0]["fl_mm"])
    (row,) = rows_in(out)
    assert (len(pictures(out, row)), row["charts"]) == (2, "Hadlock 1984")
    assert "11963-6" not in str(own_report(out, row))
    page.locator("#edd").click()
    press(page, "Control+a", "Backspace", "Enter")
    wait_until(lambda: not rows_in(out)[0]["dates_edd"])


def test_a_visit_that_is_not_shown_still_dates_those_that_are(page, serve, tmp_path, out):
    fetometry.measure(dating_scan(tmp_path / "early"), output=out)
    visit(page, serve(write_visit(tmp_path / "in"), "-o", out)[1], 3)
    expect(page.locator("#figures")).to_contain_text("by the CRL")


@pytest.mark.parametrize("error", [KeyError, TypeError, ValueError, AttributeError])
@pytest.mark.parametrize(("is_parsing", "status"), [(True, 400), (False, 500)])
def test_only_reading_a_request_is_blamed_on_the_page(error, is_parsing, status):
    def answer():
        with parsing() if is_parsing else nullcontext():
            raise error

    request = Request({"type": "http", "method": "GET", "path_params": {}})
    # The browser's driver may have an event loop running in this thread.
    with ThreadPoolExecutor() as other:
        response = other.submit(asyncio.run, _endpoint(answer)(request)).result()
    assert (response.status_code, b"bug" in response.body) == (status, not is_parsing)


def test_a_decision_on_a_received_study_reaches_the_pacs_later(page, serve, tmp_path, out):
    with pacs() as (name, stored):
        with serving(out, send_to=name) as port:
            send(port, *write_visit(tmp_path / "in").iterdir())
            wait_until(lambda: len(stored) == 5)
        review, link = serve(out / "received", "-o", out)
        visit(page, link, 3)
        press(page, "r")
        wait_until(lambda: rows_in(out)[0]["dicom_files"] == "4")
        review.kill()
        with serving(out, send_to=name):
            wait_until(lambda: len(stored) == 7)
    first, second = of_modality(stored, "SR")
    assert first.SOPInstanceUID in str(second.PredecessorDocumentsSequence[0])
