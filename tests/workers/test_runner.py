import os
import subprocess
import sys
import threading

import pytest

from fetometry.workers.pool import Workers
from fetometry.workers.runner import run


def fragile(number):
    if number in (7, 8, 70):
        os._exit(1)
    if number == 200:
        raise OSError(28, "No space left on device")
    return 100 // (number - 30)


@pytest.fixture(params=["alone", "beside a thread"])
def either_start(request):
    """Workers are forked only where no other thread runs."""
    done = threading.Event()
    thread = threading.Thread(target=done.wait if request.param != "alone" else None)
    thread.start()
    yield
    done.set()
    thread.join()


def test_only_the_items_that_fail_are_lost_and_a_bug_is_no_crash(either_start):
    results = dict(run(fragile, iter(range(100)), 100, Workers(2)))
    assert list(results) == list(range(100))
    faults = {number: results.pop(number).reason for number in (7, 8, 30, 70)}
    assert faults == {7: "crashed", 8: "crashed", 30: "bug", 70: "crashed"}
    assert results == {number: fragile(number) for number in results}


def test_a_full_disk_stops_the_run(either_start):
    with pytest.raises(OSError, match="No space"):
        list(run(fragile, range(190, 210), 20, Workers(2)))


@pytest.mark.parametrize("start", ["", "threading.Timer(0.5, int).start()"])
def test_a_script_needs_no_main_guard(tmp_path, exam, start):
    script = tmp_path / "script.py"
    script.write_text(
        f"import threading, fetometry\n{start}\nprint(len(fetometry.measure({str(exam[0])!r})))"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error", script], capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr) == ("4\n", "")
