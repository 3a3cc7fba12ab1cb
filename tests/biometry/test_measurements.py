import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.anatomy.calipers import Ellipse
from fetometry.anatomy.catalogue import HEAD
from fetometry.biometry.measurements import measurements_from
from fetometry.biometry.record import Record
from fetometry.scans.scan import Scale
from tests.helpers import record_of


@given(st.floats(0.5, 2), st.floats(0, 3.2))
def test_oblong_pixels_give_the_same_millimetres(aspect, angle):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    in_mm = Ellipse(np.array([50.0, 40]), turn @ np.diag([30, 24]))
    in_pixels = in_mm.moved(np.diag([10, 10 / aspect, 1]))
    found = measurements_from(HEAD, in_pixels, scale=Scale((0.1, 0.1 * aspect)), aspect=aspect)
    assert [m.value for m in found.values()] == pytest.approx([in_mm.length, 48, 60], abs=0.01)


def test_a_record_survives_json():
    record = record_of("HC", 175, automatic=record_of("HC", 170).measurements)
    assert Record.from_json(json.loads(json.dumps(record.to_json()))) == record
