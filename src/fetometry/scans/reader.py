"""One way in for every kind of file."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from fetometry.errors import UnreadableError
from fetometry.scans.images import image_frames
from fetometry.scans.scan import Scan
from fetometry.scans.video import video_frames

Source = str | os.PathLike[str] | np.ndarray | Scan

_DICOM_EXTENSIONS = {".dcm", ".dicom"}
EXTENSIONS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".mp4", ".m4v", ".mov", ".avi"}
EXTENSIONS |= _DICOM_EXTENSIONS
_DAMAGED = "The file is damaged or cut off; export it again."
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0")


def read(source: Source, *, frame: int = 0) -> Scan:
    """One frame of an image, DICOM file, cine loop or array."""
    with closing(read_frames(source, first=frame)) as frames:
        scan = next(frames, None)
    if scan is None or (scan.frame != frame and scan is not source):
        raise IndexError(f"There is no frame {frame}.")
    return scan


def read_frames(source: Source, *, first: int = 0) -> Generator[Scan, None, None]:
    """Every frame in turn. Only one is in memory at a time."""
    if isinstance(source, Scan | np.ndarray):
        yield source if isinstance(source, Scan) else Scan.from_array(source)
        return
    path = Path(source)
    decoder = _decoder(path)
    if decoder is None:
        if path.suffix.lower() in EXTENSIONS:
            raise UnreadableError(path, "The content is not an image or a video; export it again.")
        raise UnreadableError(
            path, "This is no PNG, JPEG, TIFF, BMP, DICOM, MP4 or AVI file; convert it."
        )
    try:
        yield from decoder(path, first)
    except UnreadableError:
        raise
    except Exception as error:  # Decoders raise anything, and their messages may hold the path.
        raise UnreadableError(path, _DAMAGED) from error


def looks_like_scan(file: str) -> bool:
    """Whether the extension or the signature is that of an image, a video or DICOM."""
    try:
        return without_extension(file) != file or _decoder(Path(file)) is not None
    except UnreadableError:
        return False


def without_extension(name: str) -> str:
    """Only a known extension comes off: DICOM files are often named like 1.2.840.17."""
    stem, extension = os.path.splitext(name)
    return stem if extension.lower() in EXTENSIONS else name


def _decoder(path: Path) -> Callable[[Path, int], Iterator[Scan]] | None:
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise UnreadableError(
            path, f"The file cannot be opened ({error.strerror}); check the path."
        ) from error
    # DICOM comes first, as its preamble may hold a TIFF header.
    if start[128:] == b"DICM":
        return _dicom_frames
    if start.startswith(_IMAGE_SIGNATURES) or (start[:2] == b"BM" and start[6:10] == bytes(4)):
        return image_frames
    if start[4:8] == b"ftyp" or (start[:4] == b"RIFF" and start[8:12] == b"AVI "):
        return video_frames
    return _dicom_frames if path.suffix.lower() in _DICOM_EXTENSIONS else None


def _dicom_frames(path: Path, first: int) -> Iterator[Scan]:
    from fetometry.scans.dicom import dicom_frames  # pydicom takes 0.15 s to import.

    return dicom_frames(path, first)
