"""A run that dies at any point, in the migration too, loses and doubles nothing."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from tests.helpers import csv_rows, save, simulated
from tests.test_stored import STORED

# Dies, with no clean-up at all, before its Nth statement or change to a file. Prints the count.
DYING = """
import os, sys
import fetometry
from fetometry.store.database import Database
last, steps, main = int(sys.argv[1]), 0, os.getpid()
def step(*_):
    global steps
    steps += 1
    if steps == last and os.getpid() == main:
        os._exit(9)
rows = Database.rows
Database.rows = lambda *arguments: step() or rows(*arguments)
sys.addaudithook(lambda event, _: event in ("os.rename", "os.mkdir") and step())
fetometry.measure("in", output=sys.argv[2], jobs=1)
print(steps)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a process to die as on POSIX")
def test_killed_at_random_points_and_run_again(tmp_path):
    for number in range(4):
        save(tmp_path / f"in/{number % 2}/{number}.png", simulated("head", number).pixels)

    def run(folder, last_step):
        if not (tmp_path / folder).exists():
            shutil.copytree(STORED, tmp_path / folder)
        command = [sys.executable, "-c", DYING, str(last_step), folder]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode in (0, 9), done.stderr) == (True, "")
        return done.stdout

    def contents(folder):
        files = [*(tmp_path / folder).glob("results.*"), *(tmp_path / folder).glob("[ov]*/**/*.*")]
        return {path.relative_to(tmp_path / folder): path.read_bytes() for path in files}

    steps = int(run("whole", 0))
    assert len(csv_rows(tmp_path / "whole/results.csv")) == 8
    rng = random.Random(0)
    for trial in range(8):
        # The first death falls in each eighth of the run in turn; the migration is in the first two.
        assert not run(
            str(trial), rng.randrange(trial * steps // 8, (trial + 1) * steps // 8 - 3) + 1
        )
        run(str(trial), rng.randrange(1, steps // 2))
        assert run(str(trial), 0)
        assert contents(str(trial)) == contents("whole")
