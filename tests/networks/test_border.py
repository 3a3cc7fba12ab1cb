import numpy as np
import pytest

from fetometry.anatomy.calipers import Ellipse
from fetometry.biometry import locate
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.border import deformed, directions, fourier_basis, refine_border
from fetometry.networks.network import Network, bundled_network
from tests.helpers import simulated


@pytest.mark.parametrize("term", range(5))
@pytest.mark.parametrize("view", ["head", "abdomen"])
def test_an_ellipse_that_is_off_moves_back_onto_the_border(view, term):
    scan = simulated(view)
    truth = Ellipse.from_points(scan.calipers)
    start = deformed(truth, 0.06 * np.eye(5)[term])
    found = refine_border(bundled_network().border_file, scan.pixels, start, view)
    assert np.abs(truth.relative_radius(found.ellipse.outline()) - 1).max() < 0.025
    assert found.shift > 0.02


def test_fourier_terms_move_each_ray_as_the_basis_says():
    ellipse = Ellipse(np.array([5.0, 9]), np.array([[80.0, -30], [20, 50]])).upright()
    terms = np.array([0.01, -0.004, 0.006, 0.008, -0.005])
    basis = fourier_basis()
    rays = directions(len(basis)) @ ellipse.spread.T
    border = ellipse.centre + (1 + basis @ terms)[:, None] * rays
    assert deformed(ellipse, terms).relative_radius(border) == pytest.approx(1, abs=3e-4)


def test_the_calipers_are_those_of_the_border_network(monkeypatch):
    scan = simulated("head")
    truth = Ellipse.from_points(scan.calipers)
    monkeypatch.setattr(
        locate, "mean_outline", lambda *_: locate.Placement(truth.enlarged(1.06), 0)
    )
    placement = locate.locate_section(AugmentedPredictions(bundled_network(), scan.pixels), "head")
    assert placement.calipers.length == pytest.approx(truth.length, rel=0.015)
    assert placement.uncertainty > 0.03


@pytest.mark.parametrize(("margin", "passes"), [(120, 1), (1, 2)])
def test_a_large_head_takes_one_pass_and_a_small_one_a_close_up_too(monkeypatch, margin, passes):
    canvases = []
    predict = Network.predict
    monkeypatch.setattr(
        Network, "predict", lambda self, canvas: canvases.append(canvas) or predict(self, canvas)
    )
    pixels = simulated("head").pixels[margin:-margin, margin:-margin]
    locate.locate_section(AugmentedPredictions(bundled_network(), pixels), "head")
    assert len(canvases) == passes


def test_a_small_section_is_outlined_from_its_close_up_alone():
    pixels = np.pad(simulated("abdomen").pixels, 60, constant_values=10)
    predictions = AugmentedPredictions(bundled_network(), pixels)
    (only,) = predictions.outlining("abdomen")
    assert only is predictions.close_up("abdomen").mirrored
