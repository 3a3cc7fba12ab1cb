import tracemalloc
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import fetometry
from fetometry.errors import UnreadableError
from tests.helpers import dicom, save_dicom, simulated


def write_video(path, frames):
    codec = cv2.VideoWriter.fourcc(*("mp4v" if path.suffix == ".mp4" else "MJPG"))
    writer = cv2.VideoWriter(str(path), codec, 25, frames[0].shape[::-1])
    for frame in frames:
        writer.write(np.dstack([frame] * 3))
    writer.release()
    return path


@pytest.mark.parametrize("name", ["a loop.mp4", "a loop.avi"])
def test_the_best_frame_is_measured_and_can_be_read_again(tmp_path, name):
    head = simulated("head").pixels
    path = write_video(tmp_path / name, [head * 0] * 5 + [head] + [simulated("other").pixels] * 3)
    (record,) = fetometry.measure(path)
    assert record.frame == 5
    assert record.measurements["HC"].value == pytest.approx(
        fetometry.measure(head)[0].measurements["HC"].value, rel=0.015
    )
    assert np.abs(fetometry.read(path, frame=5).pixels - head.astype(int)).mean() < 6


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_cut_off_video_has_failed(tmp_path, name):
    path = write_video(tmp_path / name, [simulated("head", seed % 2).pixels for seed in range(12)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableError):
        fetometry.measure(path)


def test_one_frame_among_many_of_another_view_is_not_trusted(tmp_path):
    frames = np.stack([simulated("other").pixels] * 30 + [simulated("head").pixels])
    (record,) = fetometry.measure(save_dicom(tmp_path / "a", dicom(frames)))
    assert "Too few frames" in record.reason


def test_memory_does_not_grow_with_the_length_of_a_cine(tmp_path):
    peaks = []
    for count in (2, 100, 1000):
        path = save_dicom(tmp_path / "a", dicom(np.zeros((count, 200, 300), np.uint8)))
        tracemalloc.start()
        fetometry.measure(path, jobs=1)  # With threads, the peak is a matter of chance.
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def write_timed(path, frames, times, *, turned=0, aspect=1):
    """Each frame at its time in 25ths of a second. Those before zero are stored but not shown."""
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 25, {"qmax": "2", "g": "100"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.sample_aspect_ratio = 1 / Fraction(aspect)
        stream.set_display_rotation(turned)
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray")
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    "times", [[*range(0, 100, 5), *range(100, 120)], range(-20, 20)], ids=["variable", "trimmed"]
)
def test_frames_are_numbered_as_they_are_shown(tmp_path, times):
    frames = [np.full((64, 64), 20 + 5 * number, np.uint8) for number in range(40)]
    path = write_timed(tmp_path / "a.mp4", frames, times)
    shown = [frame for frame, time in zip(frames, times, strict=True) if time >= 0]
    for number in (0, 11, len(shown) - 1):
        scan = fetometry.read(path, frame=number)
        assert scan.pixels.mean() == pytest.approx(shown[number].mean(), abs=2)
        assert scan.frame_count == len(shown)


def test_a_turned_video_with_oblong_pixels_gives_the_clean_value(tmp_path):
    head = simulated("head")
    stored = np.rot90(cv2.resize(head.pixels, (800, 432), interpolation=cv2.INTER_AREA), -1)
    path = write_timed(tmp_path / "a.mp4", [stored], [0], turned=90, aspect=Fraction(4, 5))
    found, clean = (fetometry.measure(each)[0].measurements["BPD"] for each in (path, head.pixels))
    assert found.value == pytest.approx(clean.value, rel=0.02)
