"""LabelMe's and COCO's JSON, whose classes have names."""

import base64
import io
import json
import logging
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fetometry.errors import FetometryError
from fetometry.files import open_input
from fetometry.labels.drawing import NOTHING, Drawing, Mark, stacked, understood
from fetometry.raster import polygon_mask
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.reader import decoding
from fetometry.scans.scan import refuse_oversize

_FORMAT = "LabelMe or COCO JSON"
_MAX_COORDINATE = 1e5
_BACKGROUND_NAMES = "_background_", "__background__", "__ignore__"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CocoImage:
    """One image's part of a COCO file. `file_name` has forward slashes."""

    path: Path
    file_name: str
    shape: tuple[int, int] = field(compare=False)
    regions: list[tuple[Mark, Any]] = field(compare=False)

    def __str__(self) -> str:
        return f"{self.file_name} in {self.path}"


def _content(path: Path) -> Any:
    with decoding(path), open_input(path) as file, understood(path, _FORMAT):
        return json.load(file)


def entries_in(path: Path) -> list[Path] | list[CocoImage]:
    """The file itself for LabelMe, each outlined image for COCO, and nothing for other JSON."""
    content = _content(path)
    keys = content.keys() if isinstance(content, dict) else set()
    if "shapes" in keys:
        return [path]
    if not keys >= {"images", "annotations"}:
        return []
    with understood(path, _FORMAT):
        marks = {
            each["id"]: Mark(str(each["name"]).strip(), int(each["id"]))
            for each in content["categories"]
        }
        regions = defaultdict(list)
        for each in content["annotations"]:
            if not each.get("segmentation"):
                raise FetometryError(f"{path} has a box with no outline; export polygons or masks.")
            regions[each["image_id"]].append((marks[each["category_id"]], each["segmentation"]))
        return [
            CocoImage(
                path,
                each["file_name"].replace("\\", "/"),
                _shape(each["height"], each["width"]),
                regions[each["id"]],
            )
            for each in content["images"]
            if each["id"] in regions
        ]


def coco_drawing(image: CocoImage) -> Drawing:
    with understood(image, _FORMAT):
        masks = ((mark, _coco_mask(each, image.shape)) for mark, each in image.regions)
        return stacked(str(image), masks, image.shape)


def _coco_mask(segmentation: Any, shape: tuple[int, int]) -> np.ndarray:
    if isinstance(segmentation, list):
        polygons = (_centres_inside(np.reshape(each, (-1, 2)), shape) for each in segmentation)
        return np.logical_or.reduce(list(polygons))
    counts = segmentation["counts"]
    runs = _unpacked(counts) if isinstance(counts, str) else list(map(int, counts))
    if sum(runs) != math.prod(shape) or min(runs) < 0:
        raise ValueError("the runs do not fill the picture")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape[::-1]).T


def _centres_inside(corners: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The pixels whose centres lie in a polygon. COCO's coordinates count from a pixel's corner."""
    height, width = shape
    points = (
        np.asarray_chkfinite(corners, float).clip(-_MAX_COORDINATE, _MAX_COORDINATE) - 0.5
    ).tolist()
    crossings = np.zeros((height, width + 1), bool)
    for (x1, y1), (x2, y2) in zip(points, points[1:] + points[:1], strict=True):
        rows = np.arange(max(math.ceil(min(y1, y2)), 0), min(math.ceil(max(y1, y2)), height))
        if len(rows):
            columns = np.ceil(x1 + (rows - y1) * (x2 - x1) / (y2 - y1)).clip(0, width)
            crossings[rows, columns.astype(int)] ^= True
    return np.logical_xor.accumulate(crossings, axis=1)[:, :width]


def _unpacked(text: str) -> list[int]:
    """COCO's run lengths: five bits to a character, and from the fourth on, a difference."""
    runs: list[int] = []
    value = 0
    shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        value |= (bits & 0b11111) << shift
        shift += 5
        if shift > 64:
            raise ValueError("an endless run")
        if not bits & 0b100000:
            value -= (1 << shift) if bits & 0b10000 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = 0
            shift = 0
    return runs


def labelme_drawing(path: Path) -> Drawing:
    content = _content(path)
    with understood(path, _FORMAT):
        shape = _shape(content["imageHeight"], content["imageWidth"])
        masks = (
            (_named(each["label"]), _labelme_mask(path, each, shape)) for each in content["shapes"]
        )
        return stacked(str(path), masks, shape)


def _named(label: str) -> Mark:
    return NOTHING if label in _BACKGROUND_NAMES else Mark(label.strip())


def _labelme_mask(path: Path, item: Any, shape: tuple[int, int]) -> np.ndarray:
    points = np.reshape(item["points"], (-1, 2)).astype(float)
    kind = item.get("shape_type") or "polygon"
    if kind == "rectangle":
        (left, top), (right, bottom) = points.min(0), points.max(0)
        points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    elif kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 180)
        rim = np.column_stack([np.cos(angles), np.sin(angles)])
        points = points[0] + math.dist(*points.tolist()) * rim
    elif kind == "mask":
        content = base64.b64decode(item["mask"])
        with errors_as_damage():
            patch = Image.open(io.BytesIO(content), formats=["PNG"])
            refuse_oversize(*patch.size)
            grey = patch.convert("L")
        canvas = Image.new("L", shape[::-1])
        left, top = points[0].clip(-_MAX_COORDINATE, _MAX_COORDINATE).astype(int).tolist()
        canvas.paste(grey, (left, top))
        return np.asarray(canvas) > 0
    elif kind not in ("polygon", "oriented_rectangle"):
        logger.warning("%s: a %s has no area, and is left out.", path, kind)
        return np.zeros(shape, bool)
    return _polygon(points, shape)


def _shape(height: Any, width: Any) -> tuple[int, int]:
    if min(int(height), int(width)) < 1:
        raise ValueError("no picture")
    refuse_oversize(int(width), int(height))
    return int(height), int(width)


def _polygon(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    within = np.asarray_chkfinite(points).clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    return polygon_mask([within] if len(within) else [], shape)
