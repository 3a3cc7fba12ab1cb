import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from fetometry.segmentation.settings import PaperSettings
from fetometry.segmentation.wavelet import haar, pixel_features


@given(st.integers(1, 20), st.integers(1, 20))
def test_haar_matches_pywavelets(rows, columns):
    image = np.random.default_rng(rows).normal(size=(2 * rows, 2 * columns))
    a, (h, v, _) = pywt.dwt2(image, "haar")
    assert np.array(haar(image)) == pytest.approx(np.array([a, h, v]))


def test_the_three_features_tell_brightness_and_direction():
    stripes = np.tile(np.random.default_rng(0).integers(0, 200, 400, np.uint8), (400, 1))
    mean_a, variance_v, variance_h = pixel_features(stripes, PaperSettings()).mean((0, 1))
    assert mean_a == pytest.approx(2 * stripes.mean(), rel=0.02)
    assert variance_v > 10
    assert variance_h == 0
