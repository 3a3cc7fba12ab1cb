import pytest

from tests.helpers import cli, dicom, json_lines, save_dicom, simulated


def test_jsonl_has_the_documented_form(exam):
    scans, table = exam
    done = cli("measure", "scans", "--scale-table", table, "--format", "jsonl", cwd=scans.parent)
    _, _, head, other = json_lines(done.stdout)
    expected = {
        "file": "scans/head.png",
        "frame": 0,
        "panel": 0,
        "status": "measured",
        "reason": None,
        "view": "head",
        "model": "bundled",
    }
    assert head.items() >= expected.items()
    assert head["scale"].items() >= {"source": "scale-table", "reason": None}.items()
    assert list(head["measurements"]["HC"]) == ["value", "low", "high", "unit", "points"]
    assert (other["status"], other["view"], other["measurements"]) == ("declined", "other", {})
    assert done.stderr == "3 measured, 1 declined, 0 failed\n"


def test_bad_files_fail_alone_and_other_files_are_passed_over(exam):
    scans, _ = exam
    (scans / "broken.png").write_bytes((scans / "head.png").read_bytes()[:900])
    (scans / "notes.txt").write_text("BM is no bitmap")
    (scans / "._head.png").write_bytes(b"\0\5\26\7")
    report = dicom(simulated("head").pixels, SOPClassUID="1.2.840.10008.5.1.4.1.1.88.33")
    del report.PixelData, report.Rows
    save_dicom(scans / "report.dcm", report)
    done = cli("measure", scans, "--format", "csv", status=1)
    assert "broken.png: The file is damaged" in done.stderr
    assert done.stderr.endswith("3 measured, 1 declined, 1 failed, 3 passed over\n")
    assert len(done.stdout.splitlines()) == 6
    for named in ("notes.txt", "missing.png"):
        assert (
            json_lines(cli("measure", scans / named, "--format", "jsonl", status=1).stdout)[0][
                "status"
            ]
            == "failed"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--mm-per-px", "0.1"], "takes one file"),
        (["--mm-per-px", "0.1", "--scale-table", "t.csv"], "not both"),
        (["--scale-table", "missing.csv"], "missing.csv cannot be opened"),
        (["--model", "paper"], "add --view"),
        (["--view", "knee"], "knee"),
    ],
)
def test_a_wrong_call_exits_with_2(exam, options, message):
    done = cli("measure", exam[0], *options, status=2)
    assert (message in done.stderr, done.stdout) == (True, "")
