"""An exam whose outputs are out of the ordinary gets them, or at least stops no other's."""

import pydicom
import pytest

import fetometry
from fetometry.export import patient_job
from tests.clinic import image, rows_in, study

RETIRED = {"head": "1.2.840.10008.5.1.4.1.1.6", "femur": "1.2.840.10008.5.1.4.1.1.3"}


def test_retired_classes_get_dicom_that_names_them_truly(tmp_path, out):
    classes = {}
    for view, kind in RETIRED.items():
        dataset = pydicom.dcmread(path := image(tmp_path / f"in/{view}.dcm", view, study(140)))
        dataset.SOPClassUID = classes[dataset.SOPInstanceUID] = kind
        dataset.save_as(path)
    (row,) = fetometry.report(tmp_path / "in", out, dicom=True)
    assert row["dicom_files"] == 3
    for path in out.glob("reports/*/*.dcm"):
        sequences = (each.value for each in pydicom.dcmread(path).iterall() if each.VR == "SQ")
        references = [
            item for items in sequences for item in items if "ReferencedSOPClassUID" in item
        ]
        assert references
        for item in references:
            assert item.ReferencedSOPClassUID == classes[item.ReferencedSOPInstanceUID]


@pytest.fixture
def three_exams(tmp_path):
    """Two visits of one patient, and one of another."""
    for seed, (day, patient) in enumerate([(130, "P1"), (140, "P1"), (150, "P2")]):
        image(tmp_path / f"in/{day}.dcm", "head", study(day, patient), seed)
    return tmp_path / "in"


@pytest.mark.parametrize("name", ["exam-0001", "exam-0001.html/folder"])
def test_a_path_that_cannot_be_written_stops_no_other_exam(three_exams, out, name):
    obstacle = out / "reports" / name
    obstacle.parent.mkdir(parents=True)
    obstacle.write_text("the user's own")
    with pytest.raises(OSError, match="exam-0001"):
        fetometry.report(three_exams, out, dicom=True)
    assert [row["exam_code"] for row in rows_in(out)] == ["exam-0002", "exam-0003"]
    (out / "reports" / name.split("/")[0]).rename(out / "moved")
    fetometry.report(output=out)
    assert [row["dicom_files"] for row in rows_in(out)] == ["2"] * 3


def test_a_bug_in_one_report_leaves_her_other_visit_its_own(three_exams, out, monkeypatch):
    render = patient_job.render_report

    def failing(exam, *others, **options):
        assert exam.code != "exam-0001"
        return render(exam, *others, **options)

    monkeypatch.setattr(patient_job, "render_report", failing)
    rows = fetometry.report(three_exams, out)
    assert [bool(row["report"]) for row in rows] == [False, True, True]
