import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from tests.helpers import COMMAND, cli, csv_rows, free_port, save, simulated, wait_until

COUNT = 150
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for number in range(COUNT):
        save(
            folder / f"in/{number % 3}/{number}.jpg",
            simulated(("head", "femur", "other")[number % 3], number % 2).pixels,
        )
    cli("measure", folder / "in", "-o", folder / "out")
    return folder / "in", (folder / "out/results.jsonl").read_text()


def start(*arguments):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # A shell that runs the tests in the background makes them ignore Ctrl-C.
        preexec_fn=(lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        if os.name == "posix"
        else None,
    )


def stored(folder):
    if not (folder / "fetometry-run.json").exists():
        return 0
    with closing(sqlite3.connect(folder / "fetometry.sqlite")) as database:
        return database.execute("SELECT count(*) FROM images").fetchone()[0]


@posix
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_an_interrupted_run_carries_on(archive, tmp_path, name):
    with start("measure", archive[0], "-o", tmp_path, "--jobs", 1) as run:
        wait_until(lambda: stored(tmp_path) > 10)
        run.send_signal(getattr(signal, name))
    assert stored(tmp_path) < COUNT
    if name != "SIGKILL":
        assert len(csv_rows(tmp_path / "results.csv")) == stored(tmp_path)
    assert "done already" in cli("measure", archive[0], "-o", tmp_path).stderr
    assert (tmp_path / "results.jsonl").read_text() == archive[1]
    assert (
        len(csv_rows(tmp_path / "results.csv"))
        == len(list(tmp_path.glob("overlays/*/*.png")))
        == COUNT
    )


@posix
def test_a_run_that_filled_the_disk_carries_on(archive, tmp_path):
    import resource

    arguments = "measure", archive[0], "-o", tmp_path, "--no-overlays"
    full = cli(
        *arguments,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000)),
    )
    assert "Cannot write" in full.stderr
    cli(*arguments)
    assert (tmp_path / "results.jsonl").read_text() == archive[1]


def test_only_what_changed_is_measured_again(exam, tmp_path):
    scans, table = exam
    arguments = (
        "measure",
        scans,
        "-o",
        tmp_path / "out",
        "--scale-table",
        table,
        "--format",
        "jsonl",
    )
    first = cli(*arguments)
    again = cli(*arguments)
    assert (again.stdout, "4 of 4 files" in again.stderr) == (first.stdout, True)
    save(scans / "head.png", simulated("head", 1).pixels)
    assert "3 of 4 files" in cli(*arguments).stderr
    assert "4 of 4 files" in cli("report", *arguments[1:6]).stderr
    assert "already" not in cli(*arguments, "--view", "head").stderr
    assert stored(tmp_path / "out") == 4


def test_runs_that_share_a_folder_spoil_nothing(archive, tmp_path):
    scans, expected = archive
    with ExitStack() as stack:
        runs = [
            stack.enter_context(start(command, scans, "-o", tmp_path))
            for command in ("measure", "measure", "report")
        ]
        assert [run.wait(240) for run in runs] == [0, 0, 0]
    assert (tmp_path / "results.jsonl").read_text() == expected
    assert [row["images"] for row in csv_rows(tmp_path / "exams.csv")] == ["50"] * 3
    assert len(list(tmp_path.glob("overlays/*/*.png"))) == COUNT


def test_a_table_of_the_users_own_is_never_overwritten(exam, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "overwritten" in cli("measure", exam[0], "-o", tmp_path, status=2).stderr
    assert (tmp_path / "results.csv").read_text() == "mine"
    cli("report", exam[0], "-o", tmp_path / "out")
    dates = tmp_path / "out/exams.csv"
    dates.write_text("folder,lmp\nscans,2026-01-01")
    cli("report", exam[0], "-o", tmp_path / "out", "--dates", dates, status=2)
    assert "lmp" in dates.read_text()


def test_a_cluster_that_loses_a_worker_gives_the_same_records(archive, tmp_path):
    port = free_port()
    address, log = f"tcp://127.0.0.1:{port}", tmp_path / "log"
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))

        def dask(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local], cwd=tmp_path, stderr=output
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        wait_until(lambda: log.read_text().count("Registered to") == 2)
        with start("measure", archive[0], "-o", tmp_path / "out", "--scheduler", address) as run:
            wait_until(lambda: stored(tmp_path / "out") > 10)
            workers[0].kill()
            assert stored(tmp_path / "out") < COUNT
            assert run.wait(120) == 0
    assert (tmp_path / "out/results.jsonl").read_text() == archive[1]
