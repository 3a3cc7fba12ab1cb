"""`serve` under a department's load, beside pynetdicom's `storescp`: `python -m benchmarks.service`.

The scanners are DCMTK's `storescu`. `--exams N` makes a shorter run.
"""

import argparse
import os
import shutil
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import psutil
import pydicom
from pydicom import uid
from pynetdicom import AE, StoragePresentationContexts, evt

from benchmarks.common import COMMAND, print_table
from fetometry.scans.simulated_dicom import scanner_image
from training.data import load_rows

LOOPBACK = "127.0.0.1"
OBJECTS = 30
SCANNERS = 8
QUIET_S = 2
ROUNDS = 3
IDLE_EXAMS = 5
CINE_BYTES = 10**9
# pynetdicom installs a storescu too, so DCMTK's is found by its neighbour.
STORESCU = Path(shutil.which("dcmsend") or "dcmsend").with_name("storescu")


def write_exams(folder: Path, count: int, *, compressed: bool) -> list[Path]:
    """Return a folder for each exam, of test scans drawn at random."""
    rows = load_rows("test")
    chance = np.random.default_rng(0)
    images = []
    for row in chance.choice(np.array(rows), 10 * OBJECTS, replace=False):
        grey = cv2.imread(str(row.image), cv2.IMREAD_GRAYSCALE)
        images.append(scanner_image(grey, row.mm_per_px or 0.2, 0, {"StudyInstanceUID": "1"}, ""))
        if not compressed:
            images[-1].decompress(decoding_plugin="pillow")
    exams = [folder / f"{number:04d}" for number in range(count)]
    for exam in exams:
        exam.mkdir(parents=True)
        study = {"PatientID": f"W{exam.name}", "StudyDate": "20260601"}
        study |= {"StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()}
        for place in chance.choice(len(images), OBJECTS, replace=False):
            images[place].update(study | {"SOPInstanceUID": uid.generate_uid()})
            images[place].save_as(exam / f"{place}.dcm", enforce_file_format=True)
    return exams


def write_cine(path: Path, still: Path) -> Path:
    """An uncompressed loop of one scan, written a frame at a time."""
    cine = pydicom.dcmread(still)
    frame = cine.pixel_array.tobytes()
    cine.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    del cine.PixelData
    cine.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    cine.SOPInstanceUID, cine.StudyInstanceUID = uid.generate_uid(), uid.generate_uid()
    cine.PatientID = "cine"
    count = cine.NumberOfFrames = 2 * (CINE_BYTES // len(frame) // 2 + 1)
    cine.save_as(path, enforce_file_format=True)
    with path.open("ab") as file:
        file.write(struct.pack("<HH2sHL", 0x7FE0, 0x0010, b"OB", 0, count * len(frame)))
        file.writelines(frame for _ in range(count))
    return path


def send(port: int, paths: Sequence[Path]) -> float:
    """Send each over an association of its own, from all the scanners, and return the seconds."""

    def one(path: Path) -> None:
        call = [STORESCU, "-R", "-xy", "+sd", "-aec", "FETOMETRY", LOOPBACK, str(port), path]
        subprocess.run(call, check=True, env=os.environ | {"TCP_NODELAY": "1"})

    started = time.perf_counter()
    with ThreadPoolExecutor(SCANNERS) as scanners:
        list(scanners.map(one, paths))
    return time.perf_counter() - started


def wait_for(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.02)


@contextmanager
def listening(
    command: Callable[[int, Path], list[object]], work: Path
) -> Iterator[tuple[int, int]]:
    """Run a receiver on a new folder, and yield its port and process ID once it is at rest."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    folder = Path(tempfile.mkdtemp(dir=work))
    # What earlier runs left unwritten would slow this one.
    os.sync()
    with subprocess.Popen(map(str, command(port, folder)), stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(3)
            yield port, process.pid
        finally:
            process.kill()
    time.sleep(0.5)
    shutil.rmtree(folder)


def storescp(port: int, folder: Path) -> list[object]:
    return [sys.executable, "-m", "pynetdicom", "storescp", port, "-ba", LOOPBACK, "-od", folder]


@contextmanager
def pacs() -> Iterator[tuple[Callable[[int, Path], list[object]], dict[str, float]]]:
    """Yield the `serve` command that sends to it, and when each study's first report came."""
    reported: dict[str, float] = {}

    def store(event: evt.Event) -> int:
        if event.request.AffectedSOPClassUID == uid.ComprehensiveSRStorage:
            reported.setdefault(event.dataset.StudyInstanceUID, time.perf_counter())
        return 0

    archive = AE("PACS")
    archive.supported_contexts = StoragePresentationContexts
    handlers = [(evt.EVT_C_STORE, store)]
    server = archive.start_server((LOOPBACK, 0), block=False, evt_handlers=handlers)
    options = "--quiet-seconds", QUIET_S, "--send-to", f"PACS@{LOOPBACK}:{server.server_address[1]}"
    try:
        yield lambda port, out: [COMMAND, "serve", "-o", out, "--port", port, *options], reported
    finally:
        archive.shutdown()


@contextmanager
def memory_of(pid: int) -> Iterator[list[float]]:
    """Yield a growing list of the resident MB of this process and all its workers together."""
    samples: list[float] = []
    done = threading.Event()

    def watch() -> None:
        main = psutil.Process(pid)
        while not done.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                family = main, *main.children(recursive=True)
                samples.append(sum(each.memory_info().rss for each in family) / 1e6)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield samples
        finally:
            done.set()


def compare_rates(kinds: dict[str, list[Path]], work: Path) -> None:
    rows = []
    for title, exams in kinds.items():
        megabytes = sum(path.stat().st_size for path in exams[0].iterdir()) / OBJECTS / 1e6
        rates: dict[str, list[float]] = {"storescp": [], "serve": []}
        with pacs() as (serve, _):
            for _ in range(ROUNDS):
                for name, command in (("storescp", storescp), ("serve", serve)):
                    with listening(command, work) as (port, _):
                        rates[name].append(len(exams) * OBJECTS / send(port, exams))
        theirs, ours = map(statistics.median, rates.values())
        spans = (
            f"{statistics.median(r):.0f} ({min(r):.0f} to {max(r):.0f})" for r in rates.values()
        )
        rows.append([f"{title}, {megabytes:.2f} MB", *spans, f"{ours / theirs:.0%}"])
    print_table("Objects received a second", ["Objects", "storescp", "serve", "Ratio"], rows)


def follow_a_day(exams: list[Path], cine: Path, work: Path) -> None:
    """One service: a few exams alone, then the rush, and then the cine."""
    alone, rush = exams[:IDLE_EXAMS], exams[IDLE_EXAMS:]
    with pacs() as (serve, reported), listening(serve, work) as (port, pid):
        delays = []
        for exam in alone:
            send(port, [exam])
            quiet_ends = time.perf_counter() + QUIET_S
            wait_for(lambda: len(reported) > len(delays))
            delays.append(max(reported.values()) - quiet_ends)
            time.sleep(1)
        with memory_of(pid) as busy:
            started = time.perf_counter()
            send(port, rush)
            wait_for(lambda: len(reported) == len(exams))
            rush_s = time.perf_counter() - started
        with memory_of(pid) as large:
            started = time.perf_counter()
            cine_s = send(port, [cine])
            wait_for(lambda: len(reported) > len(exams))
            measured_s = time.perf_counter() - started
    quarters = ", ".join(f"{max(part):.0f}" for part in np.array_split(busy, 4))
    rows = [
        [
            "From the quiet period's end to the report in the PACS, when idle",
            f"{statistics.median(delays):.1f} s, at most {max(delays):.1f}",
        ],
        [f"Until all {len(rush)} exams are reported", f"{rush_s:.0f} s"],
        ["Peak memory in each quarter of that time", f"{quarters} MB"],
        [
            f"A cine of {cine.stat().st_size / 1e9:.1f} GB",
            f"received in {cine_s:.0f} s, reported in {measured_s:.0f} s, within {max(large):.0f} MB",
        ],
    ]
    print_table("One service", ["", "Measured"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--exams", type=int, default=200)
    parser.add_argument("--only", choices=("rates", "day"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        jpeg = write_exams(work / "jpeg", IDLE_EXAMS + given.exams, compressed=True)
        if given.only != "day":
            plain = write_exams(work / "plain", given.exams, compressed=False)
            compare_rates({"JPEG": jpeg[IDLE_EXAMS:], "Uncompressed": plain}, work)
        if given.only != "rates":
            follow_a_day(jpeg, write_cine(work / "cine.dcm", min(jpeg[0].iterdir())), work)
