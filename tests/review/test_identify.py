"""Names and IDs reach the page under --identify alone, and are never stored for it."""

import json
from urllib.request import urlopen

from playwright.sync_api import expect

import fetometry
from fetometry.review.patients import Patients
from fetometry.store.store import Store
from tests.helpers import dicom, save_dicom, simulated, wait_until
from tests.review.driving import type_in, visit

PATIENTS = {"a": ("Núñez^Inés", "MRN4711"), "b": ("Okafor^Ada", "MRN0815")}


def write_patients(folder):
    for seed, (file, (name, number)) in enumerate(PATIENTS.items()):
        dataset = dicom(simulated("femur", seed).pixels, 0.1)
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.PatientName = name
        dataset.PatientID = number
        dataset.StudyInstanceUID = f"1.2.3.{seed + 1}"
        save_dicom(folder / file, dataset)
    return folder


def test_she_is_found_by_her_name_or_id_and_neither_is_stored(page, serve, tmp_path, out):
    server, link = serve(write_patients(tmp_path / "in"), "-o", out, "--identify")
    visit(page, link, 2)
    expect(page.locator(".exam").last).to_contain_text("Okafor Ada · MRN0815")
    for typed, found in (("mrn0815", "Okafor Ada"), ("ines, nunez", "Núñez Inés")):
        type_in(page.locator("#search"), typed)
        expect(page.locator("#patient")).to_contain_text(found)
        expect(page.locator(".row")).to_have_count(1)
    assert "MRN4711" in page.request.get(page.locator("#report").get_attribute("href")).text()
    server.terminate()
    server.wait()
    kept = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert (b"MRN0815" in kept, b"Okafor" in kept) == (False, False)


def test_a_manifests_participant_is_hers_too(exam, tmp_path, out):
    (tmp_path / "manifest.csv").write_text("file,participant\nhead.png,P-017")
    fetometry.report(exam[0] / "head.png", out, manifest=tmp_path / "manifest.csv")
    with Store(out) as store:
        titles = [Patients(store, identify=each).title(1) for each in (True, False)]
    assert titles == ["P-017", None]


def test_without_it_nothing_names_her_even_where_her_report_does(serve, tmp_path, out):
    fetometry.report(write_patients(tmp_path / "in"), out, identify=True)
    api = serve(tmp_path / "in", "-o", out)[1].replace("?token=", "") + "/api/"

    def get(path):
        with urlopen(api + path) as reply:
            return reply.read().decode()

    wait_until(lambda: len(json.loads(get("changes/0"))["exams"]) == 2)
    sent = "".join(map(get, ("changes/0", "scans/1/0", "exams/2/report")))
    assert ("MRN0815" in sent, "Okafor" in sent) == (False, False)
