import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.anatomy.calipers import Ellipse


def ellipse(major, ratio, angle):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return Ellipse(np.array([300.3, 280.7]), turn @ np.diag([major, major * ratio]))


ellipses = st.builds(ellipse, st.floats(40, 250), st.floats(0.5, 1), st.floats(0, 3.2))


@given(ellipses)
def test_perimeter_is_the_length_of_the_outline(shape):
    points = shape.outline(4000)
    assert shape.length == pytest.approx(
        np.hypot(*(points - np.roll(points, 1, 0)).T).sum(), rel=2e-5
    )


@given(ellipses)
def test_two_thirds_of_an_outline_give_the_whole(shape):
    fitted = Ellipse.fit(shape.outline(90)[:60])
    assert fitted.radii == pytest.approx(shape.radii, rel=1e-3)
    assert fitted.relative_radius(shape.points) == pytest.approx(1, abs=2e-3)


@given(ellipses)
def test_filled_area_is_unbiased(shape):
    area = shape.mask((600, 600)).sum()
    assert area == pytest.approx(np.pi * np.prod(shape.radii), abs=0.15 * shape.length)


@given(ellipses)
def test_mean_ignores_the_order_of_the_axes(shape):
    swapped = Ellipse.from_points(shape.points[[3, 2, 0, 1]])
    assert Ellipse.mean([shape, swapped]).radii == pytest.approx(shape.radii)
