"""`report` on a year of exams, and again with one more: `python -m benchmarks.reports`."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from pydicom import encaps, uid

from benchmarks.common import print_table, watched
from tests.helpers import dicom
from training.data import load_rows

EXAMS = 1000
IMAGES = 40
BIOMETRY = {"head": 2, "abdomen": 2, "femur": 2}
# Each exam's copy of a file has its own number in the place of this one.
MARK = b"7654321"


def exam_files() -> list[bytes]:
    """Real scans as JPEG in DICOM: two of each biometry plane, and the rest other views."""
    rows = [row for row in load_rows("train") if row.source == "barcelona"]
    chosen = [
        row
        for kind, count in BIOMETRY.items()
        for row in [r for r in rows if r.kind == kind][:count]
    ]
    chosen += [row for row in rows if row.view == "other"][: IMAGES - len(chosen)]
    files = []
    for number, row in enumerate(chosen, 1):
        mark = MARK.decode()
        dataset = dicom(row.grey(), 0.15, PatientID=f"P{mark}", StudyInstanceUID=f"1.2.{mark}")
        dataset.SOPInstanceUID = f"1.2.{mark}.{number}"
        Image.fromarray(row.grey()).save(jpeg := io.BytesIO(), "JPEG", quality=85)
        dataset.PixelData = encaps.encapsulate([jpeg.getvalue()])
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        dataset.save_as(content := io.BytesIO(), enforce_file_format=True)
        files.append(content.getvalue())
    return files


def write_exam(folder: Path, number: int, files: list[bytes]) -> None:
    (folder / f"{number:04d}").mkdir(parents=True)
    for place, content in enumerate(files):
        own = content.replace(MARK, str(1_000_000 + number).encode())
        (folder / f"{number:04d}/{place:02d}.dcm").write_bytes(own)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        archive = Path(temporary) / "in"
        templates = exam_files()
        for exam in range(EXAMS):
            write_exam(archive, exam, templates)
        first = watched("report", archive, "-o", Path(temporary) / "out")
        write_exam(archive, EXAMS, templates)
        second = watched("report", archive, "-o", Path(temporary) / "out")
    runs = {f"{EXAMS:,} exams of {IMAGES} images": first, "Again, with one exam added": second}
    rows = [[title, f"{run.seconds:.1f}", f"{run.main_mb:.0f}"] for title, run in runs.items()]
    print_table("report", ["", "Seconds", "Main process, MB"], rows)
