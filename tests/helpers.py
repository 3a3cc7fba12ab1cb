import csv
import json
import socket
import subprocess
import sys
import time
from functools import cache

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from fetometry.anatomy.calipers import Ellipse, Line
from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import measurements_from
from fetometry.biometry.record import Record, Status
from fetometry.scans.scan import Scale
from fetometry.scans.simulate import simulate

COMMAND = [sys.executable, "-m", "fetometry"]


@cache
def simulated(view, seed=0):
    return simulate(view, seed=seed)


@cache
def two_classes(seed):
    """A head, and a small dark cyst in it: pixels and labels."""
    head = simulated("head", seed)
    x, y = head.calipers.mean(0).astype(int).tolist()
    labels = cv2.ellipse(head.mask.astype(np.uint8), (x - 60, y + 50), (30, 18), 0, 0, 360, 2, -1)
    return np.where(labels == 2, head.pixels // 12, head.pixels), labels


def true_value(scan, name):
    scale = Scale.square(scan.mm_per_px, "test")
    structure = MEASURES[name].structure
    calipers = structure.shape.from_points(scan.calipers)
    return measurements_from(structure, calipers, scale=scale, aspect=1)[name].value


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels).save(path)
    return path


def cli(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def record_of(name, value_mm, place=0, **fields):
    """A measured record at 0.1 mm a pixel. Different `place`s are different images."""
    structure = MEASURES[name].structure
    centre, scale = np.array([400.0 + 5 * place, 300]), Scale.square(0.1, "test")
    calipers = Ellipse(centre, np.diag([1, 0.8]))
    if structure.shape is Line:
        calipers = Line(centre + np.array([[-1, 0], [1, 0]]))
    calipers = calipers.enlarged(10 * value_mm / calipers.length)
    widths = dict.fromkeys(MEASURES, 0.03)
    measurements = measurements_from(structure, calipers, scale=scale, aspect=1, half_widths=widths)
    defaults = {
        "file": f"{name}{place}.png",
        "digest": f"{name}{place}",
        "image_code": f"image-{name}{place}",
    }
    return Record(
        status=Status.MEASURED,
        view=structure.view,
        scale=scale,
        measurements=measurements,
        **defaults | fields,
    )


def region(box, mm_per_px, *, spatial_format=1, data_type=1, units=(3, 3)):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType, item.RegionFlags = spatial_format, data_type, 0
    item.RegionLocationMinX0, item.RegionLocationMinY0 = box[:2]
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = box[2] - 1, box[3] - 1
    item.PhysicalUnitsXDirection, item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX, item.PhysicalDeltaY = (np.broadcast_to(mm_per_px, 2) / 10).tolist()
    return item


def dicom(pixels, mm_per_px=None, *, photometric="MONOCHROME2", regions=None, **attributes):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize)
    dataset.SOPClassUID = (
        uid.UltrasoundMultiFrameImageStorage
        if "NumberOfFrames" in dataset
        else uid.UltrasoundImageStorage
    )
    dataset.Modality, dataset.StudyDate = "US", "20260520"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = (
        "1.2.826.0.1.3680043.8.498.1",
        "1.2.826.0.1.3680043.8.498.2",
    )
    if mm_per_px is not None:
        regions = [region((0, 0, dataset.Columns, dataset.Rows), mm_per_px)]
    if regions:
        dataset.SequenceOfUltrasoundRegions = regions
    dataset.update(attributes)
    return dataset


def save_dicom(path, dataset):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_sweep(path, views, **attributes):
    """A cine loop with a frame for each of `views`, all at the simulated head's scale."""
    mm_per_px = simulated("head").mm_per_px
    frames = []
    for scan in map(simulated, views):
        zoom = scan.mm_per_px / mm_per_px
        height, width = scan.pixels.shape
        move = cv2.getRotationMatrix2D((width / 2, height / 2), 0, zoom)
        frames.append(cv2.warpAffine(scan.pixels, move, (width, height)))
    return save_dicom(path, dicom(np.stack(frames), mm_per_px, **attributes))
