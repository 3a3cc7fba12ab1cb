import subprocess
import sys

import numpy as np
import pytest

import fetometry
from tests.helpers import save, simulated


def test_a_path_and_its_array_give_the_same(tmp_path):
    pixels = simulated("head").pixels
    (from_file,) = fetometry.measure(save(tmp_path / "a.png", pixels), mm_per_px=0.2)
    (from_array,) = fetometry.measure(pixels, mm_per_px=0.2)
    assert from_file.measurements == from_array.measurements
    assert (from_file.file, from_array.file) == (str(tmp_path / "a.png"), None)


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((0, 4)), np.zeros((9, 9, 7)), np.full((9, 9), np.nan)]
)
def test_arrays_that_are_no_image_are_refused(array):
    with pytest.raises(fetometry.FetometryError):
        fetometry.measure(array)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (50, 50)])
def test_degenerate_sizes_give_a_mask_and_no_number(shape, learned_model):
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    assert fetometry.measure(pixels)[0].status == "declined"
    for model in (None, "paper", learned_model):
        assert fetometry.segment(pixels, model=model).mask.shape == shape


@pytest.mark.parametrize("scale", [0, -1, float("nan"), 120])
def test_impossible_scales_are_refused(scale):
    with pytest.raises(fetometry.FetometryError, match="pixel size"):
        fetometry.measure(simulated("head").pixels, mm_per_px=scale)


def test_measuring_loads_no_slow_library():
    code = (
        "import sys, fetometry; from fetometry.scans.simulate import simulate;"
        "fetometry.measure(simulate('head').pixels);"
        "print({'torch', 'sklearn', 'scipy', 'pydicom', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
