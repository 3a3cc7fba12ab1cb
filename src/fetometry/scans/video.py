"""MP4 and AVI cine loops, a frame at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import cv2

from fetometry.errors import UnreadableError
from fetometry.files import file_state, open_input
from fetometry.reasons import Reason
from fetometry.scans.scan import Scan, aspect_of, refuse_oversize

# A QuickTime file need not start with "ftyp".
_FIRST_BOXES = b"ftyp", b"moov", b"mdat", b"wide"


def is_video(start: bytes) -> bool:
    return start[4:8] in _FIRST_BOXES or (start[:4] == b"RIFF" and start[8:12] == b"AVI ")


def video_frames(path: Path, first: int) -> Iterator[Scan]:
    """Frames are numbered as they are shown, whatever their times."""
    if not cv2.videoio_registry.hasBackend(cv2.CAP_FFMPEG):
        raise UnreadableError(Reason.NO_VIDEO)
    with open_input(path) as file:
        if _is_cut_off(file):
            raise UnreadableError(Reason.DAMAGED)
    frame_count = _shown_frames(path, file_state(str(path)))
    if not frame_count:
        raise UnreadableError(Reason.DAMAGED)
    with _opened(path) as capture:
        aspect = _aspect(capture)
        # Seeking goes by time, and so lands on another frame where the rate varies.
        for _ in range(min(first, frame_count)):
            capture.grab()
        for frame in range(first, frame_count):
            is_decoded, bgr = capture.read()
            if not is_decoded:
                raise UnreadableError(Reason.DAMAGED)
            scan = Scan.from_array(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), aspect=aspect)
            yield replace(scan, frame=frame, frame_count=frame_count)


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Given an open file, FFmpeg cannot take the name for a URL or a pattern.
    with open_input(path) as file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])  # type: ignore[call-overload]
        try:
            width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
            refuse_oversize(width, int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            yield capture
        finally:
            capture.release()


@lru_cache(maxsize=16)
def _shown_frames(path: Path, state: str) -> int:
    """The stored count is an estimate, and includes frames that trimming has hidden.

    `state` is the file's size and time, so that a changed file is counted again.
    """
    shown = 0
    with _opened(path) as capture:
        while capture.grab():
            shown += 1
    return shown


def _aspect(capture: cv2.VideoCapture) -> float:
    width = capture.get(cv2.CAP_PROP_SAR_NUM)
    stored = aspect_of(height=capture.get(cv2.CAP_PROP_SAR_DEN), width=width)
    # OpenCV turns the frames upright, but not the shape of their pixels.
    is_on_its_side = round(capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 180 == 90
    return 1 / stored if is_on_its_side else stored


def _is_cut_off(file: BinaryIO) -> bool:
    """Whether a top-level part is longer than what is left. FFmpeg would only stop early."""
    size = file.seek(0, os.SEEK_END)
    position = 0
    while position + 8 <= size:
        file.seek(position)
        header = file.read(16)
        if header[:4] == b"RIFF":
            length = 8 + int.from_bytes(header[4:8], "little")
        elif not header[4:8].isalnum():
            return False  # Padding, or a trailer that some program added.
        else:
            length = int.from_bytes(header[:4])
            length = int.from_bytes(header[8:]) if length == 1 else length
        if length < 8:
            return False  # The part runs to the end of the file.
        position += length
    return position > size
