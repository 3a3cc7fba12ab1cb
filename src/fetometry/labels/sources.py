"""One way in for every kind of label file."""

from pathlib import Path

import numpy as np
from PIL import Image

from fetometry.files import PathLike, open_input, path_of
from fetometry.labels.drawing import Drawing
from fetometry.labels.painted import drawing_of_array, drawing_of_image
from fetometry.labels.polygons import CocoImage, coco_drawing, labelme_drawing
from fetometry.labels.volumes import nifti_drawing, nrrd_drawing
from fetometry.scans.images import open_image
from fetometry.scans.reader import decoding, is_in_memory, is_plain_image, read, without_extension

type LabelSource = PathLike | np.ndarray | Image.Image | CocoImage

_READERS = {
    ".nii.gz": nifti_drawing,
    ".nii": nifti_drawing,
    ".seg.nrrd": nrrd_drawing,
    ".nrrd": nrrd_drawing,
    ".json": labelme_drawing,
}


def tool_extension(name: str) -> str | None:
    """The extension of a file that a labelling tool saved, and None for any other."""
    return next((each for each in _READERS if name.lower().endswith(each)), None)


def label_stem(name: str) -> str:
    extension = tool_extension(name)
    return name[: -len(extension)] if extension else without_extension(name)


def read_drawing(source: LabelSource, name: str = "The mask") -> Drawing:
    """`name` is what messages call a source that is no file."""
    if isinstance(source, CocoImage):
        with decoding(source.path):
            return coco_drawing(source)
    if isinstance(source, np.ndarray):
        return drawing_of_array(name, source)
    if isinstance(source, Image.Image):
        return drawing_of_image(name, source)
    if is_in_memory(source):
        return _drawing_of_scan(name, source)
    return _file_drawing(path_of(source))


def _file_drawing(path: Path) -> Drawing:
    with decoding(path):
        is_image = is_plain_image(path)
        if extension := tool_extension(path.name):
            return _READERS[extension](path)
        if not is_image:
            return _drawing_of_scan(str(path), path)
        with open_input(path) as file:
            return drawing_of_image(str(path), open_image(file))


def _drawing_of_scan(name: str, source: PathLike) -> Drawing:
    scan = read(source)
    return drawing_of_array(name, scan.pixels if scan.colour is None else scan.colour)
