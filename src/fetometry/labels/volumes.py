"""NIfTI and NRRD with one slice, as ITK-SNAP and 3D Slicer save the labels of a picture."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.errors import FetometryError
from fetometry.files import open_input
from fetometry.labels.drawing import (
    Drawing,
    Form,
    Mark,
    numbered,
    refuse_too_many,
    stacked,
    understood,
)
from fetometry.labels.values import MAX_CLASSES
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.scan import refuse_oversize

# DICOM and ITK count x to the patient's left and y to her back. NIfTI counts both the other way.
_FROM_RAS = np.diag([-1.0, -1.0, 1.0])
_RAS_SPACES = "right-anterior-superior", "RAS"
# Some of Slicer's effects leave a slice before the picture's own, and one after it.
_MAX_PADDED_SLICES = 3


def nifti_drawing(path: Path) -> Drawing:
    import nibabel

    if not path.is_file():
        raise FetometryError(f"{path} cannot be read within a ZIP; unpack it first.")
    with errors_as_damage():
        volume: Any = nibabel.load(path, mmap=False)
    _check_shape(path, volume.shape)
    with errors_as_damage():
        stored = np.asanyarray(volume.dataobj)
    voxels = stored.reshape(_three(volume.shape))
    placement = _FROM_RAS @ volume.affine[:3]
    is_placed = volume.header["qform_code"] or volume.header["sform_code"]
    if not is_placed:
        placement = np.eye(3, 4)
    return _numbers(path, _upright(voxels, placement[:, :3], placement[:, 3]))


def nrrd_drawing(path: Path) -> Drawing:
    with understood(path, "NRRD"):
        return _nrrd_drawing(path)


def _nrrd_drawing(path: Path) -> Drawing:
    import nrrd

    with open_input(path) as file:
        with errors_as_damage():
            # Given bytes, pynrrd drops every letter that is not ASCII. Slicer writes UTF-8.
            header: Any = nrrd.read_header(line.decode(errors="replace") for line in file)
        # Where segments overlap, Slicer puts them in layers along a first axis.
        layer_count = int(header["sizes"][0]) if header["dimension"] == 4 else 1
        shape = tuple(map(int, header["sizes"][-3:]))
        corner = header.get("Segmentation_ReferenceImageExtentOffset", "0 0 0")
        offsets = tuple(map(int, corner.split()))
        is_padded = len(shape) == 3 and offsets[2] < 0 and shape[2] <= _MAX_PADDED_SLICES
        _check_shape(path, shape[:2] if is_padded else shape)
        refuse_too_many(str(path), layer_count)
        if "data file" in header or "datafile" in header:
            raise FetometryError(f"{path} keeps its data in another file; save it as one .nrrd.")
        with errors_as_damage():
            stored = nrrd.read_data(header, file)
    layers = stored.reshape(layer_count, *_three(shape))
    if is_padded:
        layers = layers[..., [min(-offsets[2], shape[2] - 1)]]
    refuse_oversize(shape[0] + max(offsets[0], 0), shape[1] + max(offsets[1], 0))
    directions, origin = _nrrd_placement(header, min(len(shape), 3))
    planes = [_upright(_from_first_pixel(each, offsets), directions, origin) for each in layers]
    if "Segment0_Name" not in header:
        return _numbers(path, planes[0])
    drawing = stacked(str(path), _segments(header, planes), planes[0].shape)
    return replace(drawing, is_cropped=True)


def _from_first_pixel(voxels: np.ndarray, offsets: tuple[int, ...]) -> np.ndarray:
    """Slicer saves a box round its segments, which may start inside the picture or before it."""
    across, down = offsets[:2]
    inside = voxels[max(-across, 0) :, max(-down, 0) :]
    if not inside.size:
        raise ValueError("the segments lie outside the picture")
    return np.pad(inside, [(max(across, 0), 0), (max(down, 0), 0), (0, 0)])


def _nrrd_placement(header: Any, axes: int) -> tuple[np.ndarray, np.ndarray]:
    directions = np.eye(3)
    origin = np.zeros(3)
    if "space directions" in header:
        stored = np.array(list(header["space directions"])[-axes:], float)
        directions[: stored.shape[1], :axes] = stored.T
        stored_origin = header.get("space origin", ())
        origin[: len(stored_origin)] = stored_origin
    flip = _FROM_RAS if header.get("space") in _RAS_SPACES else np.eye(3)
    return flip @ directions, flip @ origin


def _segments(header: Any, planes: list[np.ndarray]) -> Iterator[tuple[Mark, np.ndarray]]:
    for number in range(MAX_CLASSES + 1):
        if f"Segment{number}_Name" in header:
            plane = planes[int(header.get(f"Segment{number}_Layer", number))]
            value = int(header.get(f"Segment{number}_LabelValue", 1))
            yield Mark(header[f"Segment{number}_Name"], rank=number + 1), plane == value


def _numbers(path: Path, plane: np.ndarray) -> Drawing:
    if plane.dtype.kind not in "buif" or not np.isfinite(plane).all() or (plane % 1).any():
        raise FetometryError(f"{path} does not hold whole numbers; save it as a label map.")
    return numbered(str(path), Form.REGIONS, plane)


def _three(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape, 1, 1)[:3]


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or min(shape) < 1 or min(_three(shape)) != 1 or math.prod(shape[3:]) != 1:
        raise FetometryError(f"{path} holds more than one slice; save each picture's labels alone.")
    refuse_oversize(math.prod(shape), 1)


def _upright(voxels: np.ndarray, directions: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Rows and columns, from (i, j, k) voxels whose axes run along the columns of `directions`.

    Both programs put a picture's first pixel at the origin, with x across and y down. An axis that
    runs backwards from elsewhere was reversed since. One that does so from the origin would lie
    outside the picture, so its header means nothing.
    """
    axes = np.delete(np.arange(3), 2 - np.argmin(voxels.shape[::-1]))
    plane = voxels.reshape([voxels.shape[axis] for axis in axes])
    in_plane = directions[:2, axes]
    if abs(in_plane[0, 1]) > abs(in_plane[0, 0]) and abs(in_plane[1, 0]) > abs(in_plane[1, 1]):
        plane = plane.T
        in_plane = in_plane[:, ::-1]
    for axis in (0, 1):
        if in_plane[axis, axis] < 0 and origin[axis] > 0:
            plane = np.flip(plane, axis)
    return plane.T
