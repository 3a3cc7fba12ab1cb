import cv2
import numpy as np
import pytest

from fetometry.biometry.bone import fit_bone
from fetometry.errors import Declined


def maps(*bones, extra_ends=()):
    shaft, ends, (y, x) = (
        np.full((48, 72), -6, np.float32),
        np.full((48, 72), -8.0),
        np.indices((48, 72)),
    )
    for first, second in bones:
        cv2.line(shaft, first, second, 6)
    for end_x, end_y in [*(end for bone in bones for end in bone), *extra_ends]:
        ends = np.maximum(ends, 2 - 1.5 * ((x - end_x) ** 2 + (y - end_y) ** 2))
    return shaft, ends.astype(np.float32)


def test_with_both_legs_in_view_the_ends_are_of_one_bone():
    fit = fit_bone(*maps(((10, 10), (50, 10)), ((12, 35), (52, 35))))
    assert fit.line.length == pytest.approx(40, abs=0.2)
    assert not fit.contested


def test_a_bright_spot_along_the_shaft_is_no_end():
    assert fit_bone(
        *maps(((10, 20), (50, 20)), extra_ends=[(28, 20)])
    ).line.length == pytest.approx(40, abs=0.2)


def test_a_broken_shaft_is_contested():
    assert fit_bone(*maps(((10, 20), (28, 20)), ((33, 20), (50, 20)))).contested


def test_no_ends_is_declined():
    with pytest.raises(Declined):
        fit_bone(*maps())
