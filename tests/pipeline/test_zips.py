import io
import struct
import zipfile

import numpy as np
import pytest

import fetometry
from fetometry import zips
from fetometry.export.pictures import png_bytes
from fetometry.pipeline.inputs import Inputs
from tests import clinic
from tests.helpers import csv_rows, simulated
from tests.scans.test_video import write_video

SMALL = png_bytes(np.arange(64, dtype=np.uint8).reshape(8, 8))


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def zip_at(path, members, **options):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(zipped(members, **options))
    return path


def outcomes(path, **options):
    records = fetometry.measure(path, jobs=1, **options)
    return [record.reason_code if record.status == "failed" else "read" for record in records]


def test_a_zip_gives_what_its_folder_does_and_resumes(tmp_path, out):
    folder = clinic.visit(tmp_path / "study")
    members = {f"DICOM/{path.stem}": path.read_bytes() for path in folder.iterdir()}
    extras = {"README.txt": "hello", "__MACOSX/DICOM/._head.dcm": "fork", "DICOM/": ""}
    archive = zip_at(tmp_path / "in/Study.ZIP", members | extras)
    (plain,) = fetometry.report(folder, tmp_path / "plain", jobs=1)
    fetometry.measure(archive, output=out, overlays=False, jobs=2)
    # The crops and headers were not kept, so these come from the ZIP again.
    (row,) = fetometry.report(output=out, dicom=True, jobs=1)
    assert row["efw_g"] == plain["efw_g"] > 0
    assert len(clinic.pictures(out, row)) == 3 and row["dicom_files"]
    before = (out / "results.jsonl").stat().st_mtime_ns
    fetometry.measure(archive, output=out, overlays=False, jobs=1)
    assert (out / "results.jsonl").stat().st_mtime_ns == before
    assert len(csv_rows(out / "results.csv")) == 3


@pytest.mark.parametrize("in_memory_bytes", [10, 10**7])
def test_videos_and_tables_reach_into_a_zip_within_a_zip(tmp_path, monkeypatch, in_memory_bytes):
    monkeypatch.setattr(zips, "_IN_MEMORY_BYTES", in_memory_bytes)
    video = write_video(tmp_path / "a.avi", [simulated("femur").pixels] * 3)
    archive = zip_at(tmp_path / "all.zip", {"x/one.zip": zipped({"a.avi": video.read_bytes()})})
    (tmp_path / "scales.csv").write_text("file,mm_per_px\none.zip/a.avi,0.12")
    (record,) = fetometry.measure(archive, scale_table=tmp_path / "scales.csv", jobs=1)
    assert record.file == str(archive / "x/one.zip/a.avi")
    assert record.measurements["FL"].unit == "mm"


def test_labels_pair_within_a_zip(tmp_path):
    head = simulated("head")
    members = {"a.png": png_bytes(head.pixels), "a_mask.png": png_bytes(head.mask)}
    archive = zip_at(tmp_path / "roboflow.zip", members)
    assert fetometry.train(archive, archive, features="wavelet").classes[0].share > 0.05


def test_no_name_leads_outside_and_none_is_lost(tmp_path):
    names = ["../../up.png", f"{tmp_path}/root.png", "..\\back.png", "C:\\drive.png", "up.png"]
    archive = zip_at(tmp_path / "a.zip", dict.fromkeys(names, SMALL))
    out = tmp_path / "deep/er/out"
    assert outcomes(archive, output=out) == ["read"] * 5
    pictures = list(tmp_path.rglob("*.png"))
    assert len(pictures) == 5 and all(out / "overlays" in path.parents for path in pictures)


def test_a_member_that_changes_is_measured_again(tmp_path, out):
    digests = set()
    for level in (1, 2):
        content = png_bytes(np.full((8, 8), level, np.uint8)).ljust(200)
        archive = zip_at(tmp_path / "a.zip", {zipfile.ZipInfo("a.png"): content, "x": "x" * level})
        digests |= {record.digest for record in fetometry.measure(archive, output=out, jobs=1)}
    assert len(digests) == 2


def nested(depth):
    return zipped({"a.png": SMALL} if depth == 1 else {"in.zip": nested(depth - 1)})


def claiming(size):
    content = bytearray(nested(1))
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, size)
    return content


def locked():
    content = bytearray(zipped({"IM1": SMALL}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return content


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (nested(3), "read"),
        (nested(4), "zip-limit"),
        (zipped({"a/" * 31 + "a.png": SMALL}), "zip-limit"),
        (zipped({"a" * 300 + ".png": SMALL}), "zip-limit"),
        (zipped({"in.zip": claiming(10**9)}), "zip-limit"),
        (nested(1)[:-30], "damaged"),
        (zipped({"a.png": SMALL}, zipfile.ZIP_STORED).replace(b"IDAT", b"idat"), "damaged"),
        (locked(), "zip-locked"),
        (zipped({"a.png": SMALL}, zipfile.ZIP_BZIP2), "zip-locked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_fails_alone_and_says_why(tmp_path, out, content, expected):
    zip_at(tmp_path / "in/b.zip", {"a.png": SMALL})
    (tmp_path / "in/a.zip").write_bytes(content)
    assert outcomes(tmp_path / "in") == [expected, "read"]
    assert outcomes(tmp_path / "in/a.zip", output=out) == [expected]


def test_a_workbook_is_no_folder_and_a_folder_may_be_called_zip(tmp_path):
    zip_at(tmp_path / "a.zip/table.xlsx", {"media/logo.png": SMALL})
    zip_at(tmp_path / "a.zip/b.zip", {"a.png": SMALL})
    assert [item.relative for item in Inputs([tmp_path])] == ["a.zip/b.zip/a.png"]
    assert outcomes(tmp_path) == ["read"]
