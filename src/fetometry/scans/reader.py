"""One way in for every kind of source."""

import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fetometry.errors import NoSuchFrameError, UnreadableError, UsageError
from fetometry.files import PathLike, first_bytes, is_zip
from fetometry.reasons import Reason
from fetometry.scans.images import image_frames, scan_of_image
from fetometry.scans.scan import Patient, Scan
from fetometry.scans.scanner_report import ScannerReport
from fetometry.scans.video import is_video, video_frames

if TYPE_CHECKING:
    from pydicom import Dataset

type Source = PathLike | np.ndarray | Image.Image | Dataset | Scan

_DICOM_EXTENSIONS = {".dcm", ".dicom"}
EXTENSIONS = {
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".bmp",
    ".webp",
    ".gif",
    ".avif",
    ".heic",
    ".heif",
}
EXTENSIONS |= {".mp4", ".m4v", ".mov", ".avi"} | _DICOM_EXTENSIONS
_IMAGE_SIGNATURES = (
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"II*\0",
    b"MM\0*",
    b"II+\0",
    b"GIF87a",
    b"GIF89a",
)
# These share a container with MP4. FFmpeg would read a HEIC picture's first tile, and no more.
_AVIF_BRANDS = {b"avif", b"avis"}
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"mif2", b"msf1"}
# With no preamble, it starts with an early tag of group 2 or 8, and then its VR or a short length.
_BARE_DICOM = re.compile(rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|[\0-\xff]\0\0\0)")


def read(source: Source, *, frame: int = 0) -> Scan:
    """Read one frame, with its scale and what its header says.

    Parameters
    ----------
    source : The path of an image, DICOM file or video; an array of grey or RGB pixels; a Pillow
        image; or a pydicom `Dataset`.
    frame : Which frame of a cine loop, counted from 0.

    >>> read(np.zeros((480, 640), np.uint8)).pixels.shape
    (480, 640)
    """
    with closing(read_frames(source, first=frame)) as frames:
        scan = next(frames, None)
    if scan is None or (scan.frame != frame and scan is not source):
        raise NoSuchFrameError(f"There is no frame {frame}.")
    return scan


def read_frames(source: Source, *, first: int = 0) -> Generator[Scan]:
    """Yield every frame in turn. Only one is in memory at a time.

    Parameters
    ----------
    source : As for `read`.
    first : The frame to start from.
    """
    if not isinstance(first, int | np.integer) or first < 0:
        raise NoSuchFrameError(f"There is no frame {first}.")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    with decoding(path):
        yield from _frames_in_memory(source, first) if path is None else _file_frames(path, first)


@contextmanager
def decoding(path: Path | None) -> Iterator[None]:
    """Name the file in an `UnreadableError` raised within the block."""
    try:
        yield
    except UnreadableError as error:
        error.path = path
        raise


def is_in_memory(source: object) -> bool:
    """Whether this is a source that needs no file."""
    # Where pydicom has not been imported there can be no dataset, and importing it is slow.
    is_dataset = "pydicom" in sys.modules and isinstance(source, sys.modules["pydicom"].Dataset)
    return is_dataset or isinstance(source, Scan | np.ndarray | Image.Image)


def _frames_in_memory(source: Source, first: int) -> Iterator[Scan]:
    if not is_in_memory(source):
        raise UsageError(
            f"A {type(source).__name__} is no scan; "
            "give a path, an array, a Pillow image or a pydicom Dataset."
        )
    if isinstance(source, Scan):
        yield source
    elif isinstance(source, np.ndarray):
        yield Scan.from_array(source)
    elif isinstance(source, Image.Image):
        yield scan_of_image(source)
    else:
        yield from _dicom_frames(source, first)  # type: ignore[arg-type]


def _file_frames(path: Path, first: int) -> Iterator[Scan]:
    decoder = _decoder(path)
    if decoder is None and is_zip(path):
        from fetometry.zips import files_in

        files_in(str(path))  # It raises whatever kept this from being searched as a folder.
    if decoder is None:
        is_named_as_scan = path.suffix.lower() in EXTENSIONS
        raise UnreadableError(Reason.NOT_AN_IMAGE if is_named_as_scan else Reason.UNKNOWN_FORMAT)
    return decoder(path, first)


def read_scanner_report(path: Path) -> ScannerReport | None:
    """A scanner's OB-GYN report, from DICOM that holds no image. fetometry's own is none."""
    from fetometry.scans.dicom import read_header
    from fetometry.scans.own_objects import is_own
    from fetometry.scans.structured_reports import scanner_report_in

    with decoding(path):
        dataset = read_header(path)
        return None if is_own(dataset) else scanner_report_in(dataset)


def read_patient(path: Path) -> Patient | None:
    """None for a file that is no DICOM, or that can no longer be read."""
    with suppress(UnreadableError):
        if _decoder(path) is _dicom_frames:
            from fetometry.scans.dicom import read_header
            from fetometry.scans.headers import patient_of

            return patient_of(read_header(path))
    return None


def is_plain_image(path: Path) -> bool:
    return _decoder(path) is image_frames


def looks_like_scan(file: str) -> bool:
    """Whether the extension or the signature is that of an image, a video or DICOM."""
    try:
        return without_extension(file) != file or _decoder(Path(file)) is not None
    except UnreadableError as error:
        # What is locked or damaged in a ZIP may be a scan, so it must show up as a failure.
        return error.reason != Reason.CANNOT_OPEN


def without_extension(name: str) -> str:
    """Only a known extension comes off: DICOM files are often named like 1.2.840.17."""
    stem, extension = os.path.splitext(name)
    return stem if extension.lower() in EXTENSIONS else name


def _decoder(path: Path) -> Callable[[Path, int], Iterator[Scan]] | None:
    start = first_bytes(path, 132)
    # DICOM comes first, as its preamble may hold a TIFF header.
    if start[128:] == b"DICM":
        return _dicom_frames
    is_bitmap = start[:2] == b"BM" and start[6:10] == bytes(4)
    is_webp = start[:4] == b"RIFF" and start[8:12] == b"WEBP"
    brands = _brands(start)
    if is_bitmap or is_webp or start.startswith(_IMAGE_SIGNATURES) or brands & _AVIF_BRANDS:
        return image_frames
    if brands & _HEIF_BRANDS:
        return _refuse_heic
    if is_video(start):
        return video_frames
    is_dicom = path.suffix.lower() in _DICOM_EXTENSIONS or _BARE_DICOM.match(start)
    return _dicom_frames if is_dicom else None


def _brands(start: bytes) -> set[bytes]:
    """The formats that an ISO media file says it keeps to."""
    listed = start[8 : int.from_bytes(start[:4])] if start[4:8] == b"ftyp" else b""
    return {listed[at : at + 4] for at in range(0, len(listed), 4)}


def _refuse_heic(path: Path, first: int) -> Iterator[Scan]:
    raise UnreadableError(Reason.HEIC)


def _dicom_frames(source: Path | Dataset, first: int) -> Iterator[Scan]:
    from fetometry.scans.dicom import dicom_frames  # pydicom takes 0.15 s to import.

    return dicom_frames(source, first)
