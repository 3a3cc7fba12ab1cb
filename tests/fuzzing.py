"""Feed damaged input to fetometry's own parsers: `python -m tests.fuzzing [MINUTES]`.

Anything but a result or a FetometryError is a finding, as is a slow case or one that needs 2 GB.
"""

import io
import json
import logging
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path

import cv2
import nibabel
import nrrd
import numpy as np
import openpyxl
from pydicom import DataElement

import fetometry
from fetometry.anatomy.catalogue import Code
from fetometry.biometry.site import Adjustment, Site, load_site
from fetometry.labels.legend import read_labels
from fetometry.labels.polygons import entries_in
from fetometry.pipeline.dates_table import DatedExam, DatesTable
from fetometry.pipeline.manifest import Manifest
from fetometry.pipeline.reference_table import ReferenceTable
from fetometry.pipeline.scale_table import ScaleTable
from fetometry.scans.own_objects import is_own
from fetometry.scans.scan import Header
from fetometry.scans.simulated_dicom import content as report_item
from fetometry.scans.simulated_dicom import scanner_report
from fetometry.scans.structured_reports import scanner_report_in
from fetometry.tables.dates import parse_date
from fetometry.tables.matching import ExamKey
from tests.helpers import dicom, record_of, region

MEMORY_CAP_BYTES = 2 * 10**9
HANG_S = 10
STORED = Path(__file__).parent / "stored/version-1"
TOKENS = [
    *(bytes([byte]) for byte in b'\0\xff",;\t\r\n*[]{}/\\-.:09'),
    *b'1e999 -1 nan NaN null true [] {} "" 1e-320 1e308 99999999999999999999 ** [z-a] 0 1e39'.split(),
    *(text.encode() for text in ("²", "٣", "ß", "\ufeff", "İ", "\u2028", "⑦")),
]
SCALES = b'Title\nfile,mm_per_px,note\na.png,0.12,"x"\nb/*.jpg,"0,2",\n**/[ab]?.png,NA,\n'
DATES = b"""study_uid;accession;folder;lmp;edd;scan date;patient_id;crl_mm;pregnancy
1.2;;;2026-01-13;;;P1;60,5;a
;;;2025-01-13;;;P1
;A7;;;8 Oct 2026;
;;a/b;13.01.2026;;20260501
"""
REFERENCES = b'file,accession,hc_mm,FL (mm),operator\na.png,,175.2,,X\n,A7,"170,5",32 mm,\n'
MANIFEST = (
    b"file,folder,accession,participant,scan_date,lmp,mm_per_px,fetus,arm\n"
    b"a.png,,,007,2026-05-25,2026-01-05,0.1,A,x\n*.jpg,,,,,,0.2,,\n,b,,7,,,,,y\n,,A7,8,,,,2,\n"
)
ODD_VALUES = [
    ("US", 0),
    ("UL", 2**32 - 1),
    ("SL", -5),
    ("FD", float("nan")),
    ("FD", 1e300),
    ("FD", [1.0, 2.0]),
    ("LO", "x"),
    ("LO", ["", "1"]),
    ("SQ", []),
    ("OB", b"\1\2"),
    ("US", None),
    ("US", 199),
    ("DS", [0, 0]),
]


def mutated(rng, content):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 1, 1, 2, 5, 19])
        choices = (
            rng.choice(TOKENS),
            rng.randbytes(1),
            b"",
            content[start:stop] * rng.choice([2, 3000]),
        )
        content[start:stop] = rng.choices(choices, (10, 3, 3, 1))[0]
    return bytes(content)


@cache
def workbook_parts(table):
    book = openpyxl.Workbook()
    for line in table.decode().replace(";", ",").splitlines():
        book.active.append(line.split(","))
    buffer = io.BytesIO()
    book.save(buffer)
    with zipfile.ZipFile(buffer) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_table(rng, path, table):
    if rng.random() < 0.9:
        path.write_bytes(mutated(rng, table))
        return
    damaged = rng.choice(["xl/worksheets/sheet1.xml"] * 9 + list(workbook_parts(table)))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in workbook_parts(table).items():
            archive.writestr(name, mutated(rng, content) if name == damaged else content)


def scale_table(rng, path):
    write_table(rng, path, SCALES)
    ScaleTable(path).scales(["/in/a.png", "/in/b/c.jpg", "/in/x/y/a1.png"], "/in")


def dates_table(rng, path):
    write_table(rng, path, DATES)
    keys = ("1.2", None, "/x"), ("1.3", "A7", "/y"), (None, None, "/a/b")
    exams = [DatedExam(ExamKey(uid, number, (Path(folder),)), "P1") for uid, number, folder in keys]
    DatesTable(path).match(exams, str)


def reference_table(rng, path):
    write_table(rng, path, REFERENCES)
    exams = [ExamKey("1.2", "A7", (Path("/x"),))]
    ReferenceTable(path).match(exams, ["/in/a.png", "/in/b/c.jpg"])


def manifest(rng, path):
    write_table(rng, path, MANIFEST)
    read = Manifest.read(path)
    for fits in read.fits_by_path(["/in/a.png", "/in/b/c.jpg"], "/in"):
        read.listing(read.with_study(fits, Header(accession="A7")), 1)


def site_file(rng, path):
    site = Site("abc", {"HC": Adjustment(-2.5, 1.2)})
    path.write_bytes(mutated(rng, site.to_bytes()) if rng.random() < 0.9 else site.to_bytes())
    assert load_site(path, "abc").apply(replace(record_of("HC", 175), network="abc")).to_json()


def date_text(rng, path):
    spelling = rng.choice([b"2026-01-13", b"13th Jan 2026 10:30 pm", b"13/1/26", b"20260113"])
    parse_date(mutated(rng, spelling).decode(errors="replace"))


def regions_and_header(rng, path):
    regions = [
        region((0, 0, 200, 100), 0.2),
        region((50, 20, 90, 60), 0.1),
        region((100, 0, 200, 100), 0.3),
    ]
    details = {
        "PixelSpacing": [0.2, 0.3],
        "PixelAspectRatio": [3, 2],
        "WindowCenter": 9,
        "WindowWidth": 99,
        "RescaleSlope": 1,
    }
    pixels = np.arange(20_000, dtype=np.uint16).reshape(100, 200)
    dataset = dicom(pixels, regions=regions[: rng.randrange(4)], **details)
    holders = [dataset, *dataset.get("SequenceOfUltrasoundRegions", [])]
    for holder in rng.choices(holders, k=rng.randint(1, 3)):
        tag = rng.choice(list(holder.keys()))
        holder[tag] = DataElement(tag, *rng.choice(ODD_VALUES))
    fetometry.measure(dataset, mm_per_px=rng.choice([None, 0.2]))


@cache
def dicom_file():
    buffer = io.BytesIO()
    dataset = dicom(np.zeros((2, 4, 8), np.uint8), 0.2, PatientName="A^B", PixelSpacing=[0.2, 0.3])
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def dicom_bytes(rng, path):
    content = bytearray(dicom_file())
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(132, len(content))] = rng.choice(
            [0, 1, 2, 48, 92, 255, rng.randrange(256)]
        )
    path.write_bytes(content)
    fetometry.measure(path)


def structured_report(rng, path):
    study = {"StudyInstanceUID": "1.2", "StudyDate": "20260501"}
    report = scanner_report({"HC": 175, "FL": 32}, study, lmp=date(2026, 1, 1))
    due = report_item("DATE", Code("11779-6", "LN", "EDD from LMP"), Date="20261008")
    report.ContentSequence.append(due)
    nested = [item for each in report.iterall() if each.VR == "SQ" for item in each.value]
    odd_values = [*ODD_VALUES, ("DA", "00010101"), ("DA", "99991231"), ("DS", "1e308")]
    for holder in rng.choices([report, *nested], k=rng.randint(1, 6)):
        tag = rng.choice(list(holder.keys()))
        holder[tag] = DataElement(tag, *rng.choice(odd_values))
    is_own(report)
    sheet = scanner_report_in(report)
    if sheet is None or sheet.problem:
        raise fetometry.FetometryError("not understood")


def labels(rng, path):
    shape = [rng.choice([1, 2, 7, 40, 90]) for _ in range(2)] + rng.choice([[], [], [3], [4]])
    picture = np.full(shape, rng.choice([0, 0, 128, 255]), np.uint8)
    for _ in range(rng.randrange(4)):
        ends = [(rng.randrange(-9, 99), rng.randrange(-9, 99)) for _ in range(2)]
        colour = [rng.choice([0, 1, 128, 255]) for _ in range(4)]
        rng.choice([cv2.line, cv2.rectangle])(picture, *ends, colour, rng.choice([1, 2, 9]))
    if rng.random() < 0.5:
        read_labels(picture.astype(rng.choice([bool, np.int8, np.uint16, np.float32])))
        return
    content = cv2.imencode(
        rng.choice([".png", ".jpg", ".bmp", ".tif"]), picture[..., :3] if shape[2:] else picture
    )[1].tobytes()
    path.write_bytes(mutated(rng, content) if rng.random() < 0.5 else content)
    read_labels(path)


def tool_labels(rng, path):
    numbers = np.uint8([[[0], [1]], [[2], [2]], [[0], [0]]])
    outline = [[1, 1], [8, 1], [8, 8]]
    shape = {
        "label": "a",
        "points": outline,
        "shape_type": rng.choice(["polygon", "circle", "mask"]),
    }
    runs = {"counts": rng.choice([[30, 20, 50], "n0d0b1"])}
    regions = [np.ravel(outline).tolist()]
    kind = rng.choice(["labelme", "coco", "nii", "nrrd"])
    if kind == "labelme":
        content = json.dumps({"shapes": [shape], "imageHeight": 10, "imageWidth": 10}).encode()
    elif kind == "coco":
        marked = {"image_id": 1, "category_id": 1, "segmentation": rng.choice([runs, regions])}
        image = {"id": 1, "file_name": "a", "height": 10, "width": 10}
        parts = {"images": [image], "categories": [{"id": 1, "name": "a"}], "annotations": [marked]}
        content = json.dumps(parts).encode()
    elif kind == "nii":
        content = nibabel.Nifti1Image(numbers, np.eye(4)).to_bytes()
    else:
        header = {"encoding": "raw", "space directions": np.eye(3), "space origin": np.zeros(3)}
        header |= {"Segment0_Name": "a", "Segmentation_ReferenceImageExtentOffset": "1 2 0"}
        nrrd.write(buffer := io.BytesIO(), numbers, header)
        content = buffer.getvalue()
    is_json = kind in ("labelme", "coco")
    file = path.with_suffix(".json" if is_json else f".{kind}")
    file.write_bytes(mutated(rng, content))
    for entry in entries_in(file) if is_json else [file]:
        read_labels(entry)


@cache
def model_file():
    with tempfile.TemporaryDirectory() as folder:
        fetometry.save_model(fetometry.load_model(STORED / "wavelet.model"), Path(folder) / "a")
        return (Path(folder) / "a").read_bytes()


def models(rng, path):
    content = rng.choice([model_file(), (STORED / "wavelet-fcm-tree.model").read_bytes()])
    values = content.split(b": ")
    place = rng.randrange(1, len(values))
    values[place] = rng.choice(TOKENS) + b"," + values[place].partition(b",")[2]
    path.write_bytes(rng.choice([b": ".join(values), mutated(rng, content)]))
    model = fetometry.load_model(path)
    assert model.outlook
    assert np.isfinite(
        fetometry.segment(np.eye(60, dtype=np.uint8) * 99, model=model).marginals
    ).all()


TARGETS = [
    scale_table,
    dates_table,
    reference_table,
    manifest,
    site_file,
    date_text,
    regions_and_header,
    dicom_bytes,
    structured_report,
    labels,
    tool_labels,
    models,
]


def try_one(target, seed, folder):
    """Raises whatever is a finding."""
    try:
        with warnings.catch_warnings(action="ignore"):
            target(random.Random(seed), folder / "fuzzed")
    except fetometry.FetometryError:
        return "refused"
    return "read"


def main(minutes, first_seed=0):
    import resource
    import signal

    def hang(*_):
        raise SystemError("it hangs")

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    signal.signal(signal.SIGVTALRM, hang)
    logging.disable()
    cv2.setNumThreads(1)
    findings = set()
    seed = first_seed
    with tempfile.TemporaryDirectory() as folder:
        while time.process_time() < 60 * minutes:
            seed += 1
            for target in TARGETS:
                signal.setitimer(signal.ITIMER_VIRTUAL, HANG_S)
                try:
                    try_one(target, seed, Path(folder))
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    if (place.filename, place.lineno) not in findings:
                        findings.add((place.filename, place.lineno))
                        print(
                            f"{target.__name__}, seed {seed}:\n{traceback.format_exc(-2)}",
                            flush=True,
                        )
    print(f"{(seed - first_seed) * len(TARGETS):,} cases, {len(findings)} findings")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 15, *map(int, sys.argv[2:])))
