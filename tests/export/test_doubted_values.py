"""A receiving system would use any number in a DICOM report, so only sound ones go in."""

from dataclasses import replace

import numpy as np
import pytest

from fetometry.exams.supplied import Supplied
from fetometry.export.dicom_sr import structured_report
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, alone, images_of, on, summarise
from tests.helpers import dicom

HC, AC, FL, WEIGHT = "11984-2", "11979-2", "11963-6", "11727-5"
TWENTY_WEEKS = Supplied(edd=DUE, scan_date=on(140))


def items_in(item):
    for child in item.get("ContentSequence", ()):
        yield child
        yield from items_in(child)


def report_of(exam):
    header = dicom(
        np.zeros((600, 800), np.uint8), 0.1, SOPInstanceUID="1.2.826.0.1.3680043.8.498.3"
    )
    return structured_report(exam, {"image-HC0": header})


def numbers(exam):
    """The last value of each concept, which for a size is the median."""
    return {
        item.ConceptNameCodeSequence[0].CodeValue: float(item.MeasuredValueSequence[0].NumericValue)
        for item in items_in(report_of(exam))
        if item.ValueType == "NUM"
    }


def test_a_femur_in_doubt_stays_out_and_the_report_says_why():
    exam = summarise(images_of(HC=[175], AC=[150], FL=[20]), TWENTY_WEEKS)
    assert exam.sizes["FL"].in_doubt
    found = numbers(exam)
    assert (found[HC], found[AC]) == (175, 150)
    assert not {FL, WEIGHT} & found.keys()
    comments = [item.get("TextValue", "") for item in items_in(report_of(exam))]
    assert any("may be another bone" in comment for comment in comments)


def test_it_goes_in_once_a_reviewer_has_accepted_it():
    *others, femur = images_of(HC=[175], AC=[150], FL=[20])
    found = numbers(summarise([*others, replace(femur, review="accepted")], TWENTY_WEEKS))
    assert found[FL] == 20
    assert WEIGHT in found


def test_a_size_with_no_majority_stays_out():
    found = numbers(summarise(images_of(HC=[175], AC=[141, 159], FL=[32]), TWENTY_WEEKS))
    assert not {AC, WEIGHT} & found.keys()
    assert found[HC] == 175


def test_an_outlier_stays_out():
    exam = summarise(images_of(HC=[174, 176, 230]), TWENTY_WEEKS)
    heads = [
        float(item.MeasuredValueSequence[0].NumericValue)
        for item in items_in(report_of(exam))
        if item.ConceptNameCodeSequence[0].CodeValue == HC
    ]
    assert heads == pytest.approx([174, 176, 175])


def test_the_sonographers_sizes_are_marked_as_quoted():
    report = ScannerReport(Header(), {"": {"HC": 175.0, "AC": 150.0, "FL": 32.0}})
    items = items_in(report_of(alone(140, {}, reports=[report])))
    sizes = [each for each in items if each.ConceptNameCodeSequence[0].CodeValue in (HC, AC, FL)]
    modes = [each.ContentSequence[0].ConceptCodeSequence[0].CodeMeaning for each in sizes]
    assert modes == ["Document"] * 3
