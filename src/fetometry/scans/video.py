"""MP4 and AVI cine loops, a frame at a time."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from fetometry.errors import UnreadableError
from fetometry.reasons import Reason
from fetometry.scans.scan import Scan, refuse_oversize

# A container's frame count is an estimate, so only a clear shortfall means a cut-off file.
MIN_SHARE_DECODED = 0.9


def video_frames(path: Path, first: int) -> Iterator[Scan]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Given an open file, FFmpeg cannot take the name for a URL or a pattern.
    with path.open("rb") as file:
        capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])  # type: ignore[call-overload]
        try:
            size = (
                int(capture.get(key))
                for key in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
            )
            refuse_oversize(*size)
            count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 1)
            across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
            aspect = down / across if across > 0 and down > 0 else 1.0
            if first:
                capture.set(cv2.CAP_PROP_POS_FRAMES, first)
            frame = first
            while (bgr := capture.read()[1]) is not None:
                scan = Scan.from_array(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), aspect=aspect)
                yield replace(scan, frame=frame, frame_count=max(count, frame + 1))
                frame += 1
            if frame < MIN_SHARE_DECODED * count:
                raise UnreadableError(Reason.DAMAGED)
        finally:
            capture.release()
