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


def test_only_the_items_that_fail_are_lost_and_a_bug_is_no_crash():
    results = dict(run(fragile, iter(range(100)), 100, Workers(2)))
    assert list(results) == list(range(100))
    faults = {number: results.pop(number).reason for number in (7, 8, 30, 70)}
    assert faults == {7: "crashed", 8: "crashed", 30: "bug", 70: "crashed"}
    assert results == {number: fragile(number) for number in results}


def test_a_full_disk_stops_the_run():
    with pytest.raises(OSError, match="No space"):
        list(run(fragile, range(190, 210), 20, Workers(2)))
