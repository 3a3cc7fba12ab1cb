import os

import pytest

from fetometry.pipeline.runner import run
from fetometry.pipeline.workers import Workers


def fragile(number):
    if number in (7, 8, 70):
        os._exit(1)
    if number == 200:
        raise OSError(28, "No space left on device")
    return 100 // (number - 30)


def test_only_the_items_that_crash_are_lost():
    results = list(run(fragile, range(100), Workers(2), crashed=lambda number, _: "crashed"))
    assert results == [
        "crashed" if number in (7, 8, 30, 70) else fragile(number) for number in range(100)
    ]


def test_a_full_disk_stops_the_run():
    with pytest.raises(OSError, match="No space"):
        list(run(fragile, range(190, 210), Workers(2), crashed=lambda number, _: "crashed"))
