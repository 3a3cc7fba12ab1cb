from datetime import date

import pytest

from fetometry.anatomy.catalogue import MEASURES, Code
from fetometry.scans.headers import exam_header
from fetometry.scans.simulated_dicom import coded, content, item, numeric, report_of, scanner_report
from fetometry.scans.structured_reports import scanner_report_in

STUDY = {"StudyInstanceUID": "1.2.3", "StudyDate": "20260521"}
HC = MEASURES["HC"].code


def modifier(name, value):
    return content("CODE", Code(name, "DCM", "x"), ConceptCodeSequence=coded(Code(*value, "y")))


MEAN = modifier("121401", ("R-00317", "SRT"))
MAXIMUM = modifier("121401", ("56851009", "SCT"))
CHOSEN = modifier("121404", ("121410", "DCM"))


def read(*children):
    return scanner_report_in(report_of(list(children), STUDY))


def test_sizes_and_dates_are_read():
    sizes = {"HC": 175.2, "AC": 150.0, "FL": 32.5, "CRL": 60.0}
    sheet = scanner_report_in(scanner_report(sizes, STUDY, lmp=date(2026, 1, 1)))
    assert (sheet.sizes_mm, sheet.header.lmp, sheet.problem) == (sizes, "2026-01-01", None)
    assert read(content("DATE", Code("11778-8", "LN", "EDD"), Date="20261008")).edd == "2026-10-08"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([(17.5, "cm")], 175),
        ([(170, "mm"), (18, "cm")], 175),
        ([(170, "mm"), (190, "mm", MAXIMUM)], 170),
        ([(170, "mm"), (190, "mm"), (176, "mm", MEAN)], 176),
        ([(170, "mm", CHOSEN), (190, "mm"), (180, "mm", MEAN)], 170),
    ],
)
def test_of_repeats_the_chosen_one_counts_or_else_their_mean(values, expected):
    assert read(*(numeric(HC, *value) for value in values)).sizes_mm == {"HC": expected}


@pytest.mark.parametrize("value", [(6.9, "[in_i]"), (175, "cm"), (-175, "mm")])
def test_a_size_that_is_not_understood_is_named_and_the_rest_stands(value):
    sheet = read(numeric(HC, *value), numeric(MEASURES["FL"].code, 32, "mm"))
    assert sheet.sizes_mm == {"FL": 32}
    assert "HC" in sheet.problem


def test_a_report_of_private_codes_is_named():
    assert read(numeric(Code("1", "99VENDOR", "HC"), 175, "mm")).problem


def of_fetus(label):
    subject = content("TEXT", Code("121030", "DCM", "Subject ID"), TextValue=label)
    return content("CONTAINER", Code("125002", "DCM", "Biometry"), subject, numeric(HC, 175, "mm"))


def test_twins_are_known_by_their_count_or_their_labels():
    counted = scanner_report_in(scanner_report({"HC": 175}, STUDY, fetuses=2))
    for sheet in (counted, read(of_fetus("A"), of_fetus("B"))):
        assert (sheet.header.twins, sheet.sizes_mm) == (True, {})
    assert not read(of_fetus("A"), of_fetus("A")).header.twins


@pytest.mark.parametrize("words", ["TwinA", "OB DC/DA", "multifetal growth", "US_TWINS"])
def test_twins_are_known_by_any_usual_name_in_the_request_too(words):
    request = [item(RequestedProcedureDescription=words)]
    assert exam_header(item(SeriesDescription=words)).twins
    assert exam_header(item(RequestAttributesSequence=request)).twins


@pytest.mark.parametrize(
    ("attributes", "subject"),
    [
        ({"BodyPartExamined": "BREAST"}, "other"),
        ({"StudyDescription": "US THYROID"}, "other"),
        ({"BodyPartExamined": "ABDOMEN", "StudyDescription": "OB growth"}, "obstetric"),
        ({"StudyDescription": "Fetal kidneys"}, "obstetric"),
        ({"BodyPartExamined": "ABDOMEN"}, None),
    ],
)
def test_what_a_header_says_the_scan_is_of(attributes, subject):
    assert exam_header(item(**attributes)).subject == subject
