"""Simulated DICOM studies, and what a results folder says of them."""

import re
from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import cv2
import pydicom

from fetometry.review.drafts import Draft
from fetometry.scans.simulated_dicom import scanner_image, scanner_report
from fetometry.store.store import Store
from tests.helpers import csv_rows, save_dicom, simulated

START = date(2026, 1, 1)
DUE = START + timedelta(280)
VIEWS = "head", "abdomen", "femur"
# The simulated fetus has the size of 20 weeks, so at 22 it is under the 3rd centile.
SMALL_AT = 154
SHRINK = 0.6


def study(day, patient="P1", **attributes):
    """`day` counts from START."""
    return {
        "PatientID": patient,
        "PatientName": f"PLANTED^{patient}",
        "StudyInstanceUID": f"1.2.3.{day}.999",
        "AccessionNumber": f"ACC{day}",
        "StudyDate": f"{START + timedelta(day):%Y%m%d}",
    } | attributes


@cache
def _pixels(view, seed):
    pixels = simulated(view, seed).pixels
    return cv2.resize(pixels, None, fx=SHRINK, fy=SHRINK, interpolation=cv2.INTER_AREA)


def image(path, view, attributes, seed=0):
    """The same view of the same study is the same object, whoever it is filed under."""
    mm_per_px = simulated(view, seed).mm_per_px / SHRINK
    return save_dicom(path, scanner_image(_pixels(view, seed), mm_per_px, 0, attributes, view))


def report_file(path, sizes_mm, attributes, name="report", **details):
    dataset = scanner_report(sizes_mm, attributes, **details)
    dataset.SOPInstanceUID = pydicom.uid.generate_uid(entropy_srcs=[dataset.SOPInstanceUID, name])
    return save_dicom(path, dataset)


def visit(folder, day=SMALL_AT, patient="P1", seed=0, **attributes):
    for view in VIEWS:
        image(folder / f"{view}.dcm", view, study(day, patient, **attributes), seed)
    return folder


def dating_scan(folder, patient="P1", **attributes):
    """A scanner's report of a CRL that agrees with START."""
    report_file(folder / "crl.dcm", {"CRL": 60}, study(87, patient, **attributes))
    return folder


def rows_in(out):
    return sorted(csv_rows(out / "exams.csv"), key=lambda row: row["scan_date"])


def pictures(out, row):
    return re.findall(r"data:image/jpeg;base64,[\w+/=]+", (out / row["report"]).read_text("utf-8"))


def own_report(out, row):
    code = row["exam_code"]
    return pydicom.dcmread(out / f"reports/{code}/{code}-sr.dcm")


def decide(out, record, verdict=None):
    """Accept the record as it is, unless another `verdict` is given."""
    decision = Draft.of(record, None).decision(record)
    with Store(out) as store:
        store.decisions.save(record, replace(decision, verdict=verdict or decision.verdict))


def files_holding(out, *texts):
    files = (path for path in out.rglob("*") if path.is_file())
    return [
        path.name for path in files if any(text.encode() in path.read_bytes() for text in texts)
    ]
