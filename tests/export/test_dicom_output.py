import json
import subprocess
import urllib.request

import numpy as np
import pydicom
import pytest

from fetometry.segmentation.scores import dice
from tests.helpers import cli, csv_rows, dicom, free_port, save_dicom, simulated, wait_until


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for number, (view, seed) in enumerate(
        [("head", 0), ("head", 1), ("abdomen", 0), ("femur", 0), ("other", 0)]
    ):
        scan = simulated(view, seed)
        pixels = np.stack([scan.pixels * 0, scan.pixels]) if view == "femur" else scan.pixels
        details = {
            "PatientID": "1",
            "PatientName": "Test^Müller",
            "SpecificCharacterSet": "ISO_IR 100",
            "LastMenstrualDate": "20260101",
        }
        save_dicom(folder / f"in/{number}", dicom(pixels, scan.mm_per_px, **details))
    cli("report", folder / "in", "-o", folder / "out", "--dicom")
    return folder


def outputs(study):
    return sorted(study.glob("out/reports/exam-0001/*.dcm"))


def code(item):
    return item.ConceptNameCodeSequence[0].CodeValue


def children(item):
    return {code(child): child for child in item.ContentSequence}


def number(item):
    return float(item.MeasuredValueSequence[0].NumericValue)


def test_the_report_follows_tid_5000(study):
    report, (row,) = pydicom.dcmread(outputs(study)[0]), csv_rows(study / "out/exams.csv")
    assert (code(report), report.ContentTemplateSequence[0].TemplateIdentifier) == (
        "125000",
        "5000",
    )
    assert (report.VerificationFlag, report.PatientName) == ("UNVERIFIED", "Test^Müller")
    assert [code(item) for item in report.ContentSequence] == [
        "121005",
        "121012",
        "121111",
        "125002",
        "125003",
    ]
    summary = children(children(report)["121111"])
    assert list(summary) == ["11779-6", "11781-2", "8665-2", "121106", "125008"]
    fetus = {name: number(item) for name, item in children(summary["125008"]).items()}
    expected = {
        "11888-5": float(row["age_days"]),
        "11885-1": 139,
        "11727-5": float(row["efw_g"]),
        "11767-1": float(row["efw_centile"]),
    }
    assert fetus == pytest.approx(expected, abs=0.55)

    groups = children(report)["125002"].ContentSequence
    assert {code(group) for group in groups} == {"125005"}
    assert [code(group.ContentSequence[0]) for group in groups] == [
        "11984-2",
        "11820-8",
        "11851-3",
        "11979-2",
    ]
    first, _, median, z_score = groups[0].ContentSequence
    assert (number(median), code(z_score)) == (
        pytest.approx(float(row["hc_mm"]), abs=0.06),
        "125013",
    )
    (ellipse,) = first.ContentSequence
    assert (ellipse.RelationshipType, ellipse.GraphicType, len(ellipse.GraphicData)) == (
        "INFERRED FROM",
        "ELLIPSE",
        8,
    )

    (line,) = children(children(report)["125003"].ContentSequence[0])["11963-6"].ContentSequence
    stored = json.loads((study / "out/results.jsonl").read_text().splitlines()[3])["measurements"][
        "FL"
    ]
    assert line.GraphicData == pytest.approx(np.ravel(stored["points"]) + 0.5, abs=0.01)
    source = line.ContentSequence[0].ReferencedSOPSequence[0]
    assert (source.ReferencedSOPInstanceUID, source.ReferencedFrameNumber) == (
        pydicom.dcmread(study / "in/3").SOPInstanceUID,
        2,
    )


def test_each_measured_image_has_a_segmentation(study):
    _, head, _, _, femur = outputs(study)
    assert dice(pydicom.dcmread(head).pixel_array > 0, simulated("head").mask) > 0.97
    source = (
        pydicom.dcmread(femur)
        .PerFrameFunctionalGroupsSequence[0]
        .DerivationImageSequence[0]
        .SourceImageSequence[0]
    )
    assert (source.ReferencedSOPClassUID, source.ReferencedFrameNumber) == (
        pydicom.uid.UltrasoundMultiFrameImageStorage,
        2,
    )


def test_dciodvfy_finds_no_error(study, program):
    for path in outputs(study):
        done = subprocess.run(
            [program("dciodvfy"), path], capture_output=True, text=True, errors="replace"
        )
        assert (done.returncode, "Error" in done.stderr) == (0, False), done.stderr


def test_orthanc_files_them_in_the_source_study(study, program, tmp_path):
    port = free_port()
    settings = {"HttpPort": port, "DicomServerEnabled": False, "RemoteAccessAllowed": False}
    (tmp_path / "orthanc.json").write_text(
        json.dumps(settings | {"StorageDirectory": str(tmp_path / "db")})
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, content=None):
        with opener.open(f"http://127.0.0.1:{port}/{path}", content, timeout=20) as reply:
            return json.load(reply)

    log = tmp_path / "log"
    with (
        log.open("w") as file,
        subprocess.Popen([program("Orthanc"), tmp_path / "orthanc.json"], stderr=file) as server,
    ):
        try:
            wait_until(lambda: "Orthanc has started" in log.read_text())
            replies = [
                ask("instances", path.read_bytes()) for path in [study / "in/0", *outputs(study)]
            ]
            assert [reply["Status"] for reply in replies] == ["Success"] * 6
            assert len(ask("studies")) == 1
            assert {series["MainDicomTags"]["Modality"] for series in ask("series?expand")} == {
                "US",
                "SR",
                "SEG",
            }
        finally:
            server.terminate()


@pytest.mark.parametrize(
    "header",
    [
        {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "Tesuto^Ichi=試験^一"},
        {"SpecificCharacterSet": ["", "ISO 2022 IR 149"], "PatientName": "Siheom^Il=시험^일"},
        {"PatientSex": "U"},
        {"PatientBirthDate": "00000000"},
        {"StudyDate": "99991231", "LastMenstrualDate": "00010101"},
    ],
    ids=lambda header: " ".join(header),
)
@pytest.mark.filterwarnings("ignore:Invalid value")
def test_no_ordinary_header_stops_the_output(tmp_path, header):
    scan = simulated("head")
    save_dicom(tmp_path / "in/a", dicom(scan.pixels, scan.mm_per_px, **header))
    cli("report", tmp_path / "in", "-o", tmp_path / "out", "--dicom")
    names = [str(pydicom.dcmread(path).PatientName) for path in outputs(tmp_path)]
    assert names == [header.get("PatientName", "")] * 2


def test_a_cut_off_head_gives_no_point_outside_the_image(tmp_path):
    scan = simulated("head")
    pixels = scan.pixels[:, 220 : int(scan.calipers[:, 0].max()) - 20]
    width = pixels.shape[1]
    save_dicom(tmp_path / "in/a", dicom(pixels, scan.mm_per_px))
    cli("report", tmp_path / "in", "-o", tmp_path / "out", "--dicom")
    report = pydicom.dcmread(outputs(tmp_path)[0])
    groups = children(report)["125002"].ContentSequence
    hc, bpd, _ = (group.ContentSequence[0].ContentSequence[0] for group in groups)
    assert (hc.ValueType, bpd.ValueType) == ("IMAGE", "SCOORD")
    assert max(bpd.GraphicData[::2]) <= width
