import gc
import weakref
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from fetometry.anatomy.calipers import Ellipse, Line
from fetometry.anatomy.catalogue import HEAD, STRUCTURES
from fetometry.anatomy.views import View
from fetometry.biometry import locate
from fetometry.biometry.bone import BoneFit
from fetometry.biometry.locate import LOCATORS, Placement
from fetometry.biometry.measurer import Measurer
from fetometry.errors import Declined
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.network import Network, bundled_network
from fetometry.reasons import Reason
from fetometry.scans.scan import Scan
from tests.helpers import simulated


def measured(view, /, **options):
    (record,) = Measurer(**options).measure([Scan.from_array(simulated(view).pixels)])
    return record


@pytest.fixture
def off_plane(monkeypatch):
    """The network says of every head that it is off the biometry planes."""
    predict = Network.predict

    def as_off_plane(network, canvas):
        prediction = predict(network, canvas)
        return replace(prediction, logits=np.array([*prediction.logits[:-1], 4]))

    monkeypatch.setattr(Network, "predict", as_off_plane)


@pytest.mark.usefixtures("off_plane")
@pytest.mark.parametrize("view", [None, "head"])
def test_a_head_off_the_biometry_planes_is_declined(view):
    record = measured("head", view=view)
    assert (record.view, record.reason_code, record.measurements) == ("head", "off-plane", {})


@pytest.mark.usefixtures("off_plane")
def test_a_declined_scan_is_freed_at_once():
    scan = Scan.from_array(simulated("head").pixels)
    alive = weakref.ref(scan)
    gc.disable()
    try:
        Measurer().measure([scan])
        del scan
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(("share", "reason"), [(0.99, None), (1.01, "unclear-border")])
@pytest.mark.parametrize("view", ["head", "abdomen", "femur"])
def test_a_border_is_declined_just_past_its_limit_of_uncertainty(monkeypatch, view, share, reason):
    locator = LOCATORS[STRUCTURES[view]]
    uncertainty = share * bundled_network().limits.max_uncertainty[view]
    monkeypatch.setitem(
        LOCATORS, STRUCTURES[view], lambda each: replace(locator(each), uncertainty=uncertainty)
    )
    assert measured(view).reason_code == reason


@pytest.mark.parametrize(("length_px", "is_from_close_up"), [(150, True), (400, False)])
def test_a_small_bones_ends_come_from_its_close_up(monkeypatch, length_px, is_from_close_up):
    def pair(length):
        return [BoneFit(Line(np.array([[200.0, 270], [200 + length, 270]])), score=0.8)] * 2

    found = iter([pair(1.08 * length_px), pair(length_px)])
    monkeypatch.setattr(locate, "_bones", lambda _: next(found))
    predictions = AugmentedPredictions(bundled_network(), simulated("femur").pixels)
    length = locate.locate_femur(predictions).calipers.length
    assert length == pytest.approx(length_px * (1 if is_from_close_up else 1.04))


def locate_cerebellum(_predictions):
    centre = simulated("head").calipers.mean(0)
    return Placement(Line(centre + np.array([[-40, 0], [40, 0]])), uncertainty=0.01)


def locate_nothing(_predictions):
    raise Declined(Reason.NO_OUTLINE)


def test_a_second_locator_adds_its_measure_to_the_view(monkeypatch):
    before = measured("head").measurements
    monkeypatch.setitem(LOCATORS, STRUCTURES["cerebellum"], locate_cerebellum)
    after = measured("head").measurements
    assert after.pop("TCD").value == 80
    assert after == before


def test_each_structure_of_a_view_is_declined_on_its_own(monkeypatch):
    monkeypatch.setitem(LOCATORS, STRUCTURES["cerebellum"], locate_nothing)
    assert list(measured("head").measurements) == ["HC", "BPD", "OFD"]
    monkeypatch.setitem(LOCATORS, HEAD, locate_nothing)
    assert measured("head").reason_code == "no-outline"


@pytest.mark.usefixtures("off_plane")
def test_the_check_of_the_plane_holds_back_only_the_skull(monkeypatch):
    monkeypatch.setitem(LOCATORS, STRUCTURES["cerebellum"], locate_cerebellum)
    assert list(measured("head").measurements) == ["TCD"]


@pytest.mark.parametrize(
    ("view", "structure", "name"), [("sagittal", "crown-rump", "CRL"), ("other", "humerus", "HL")]
)
def test_a_view_with_no_locator_can_be_given_one(monkeypatch, view, structure, name):
    monkeypatch.setitem(LOCATORS, STRUCTURES[structure], locate_cerebellum)
    assert list(measured(view).measurements) == [name]


@pytest.mark.parametrize(("view", "stated"), list(permutations(["head", "abdomen", "femur"], 2)))
def test_a_stated_view_is_declined_on_another_plane_and_told_which(view, stated):
    record = measured(view, view=View(stated))
    assert (record.view, record.reason_code) == (stated, "other-plane")
    assert f"the {view} plane" in record.reason


def test_a_reviewer_may_overrule_the_plane():
    record = measured("head", view=View.ABDOMEN, is_judged_by_eye=True)
    assert record.reason_code != "other-plane"


@pytest.mark.parametrize(("share", "reason"), [(0.19, None), (0.25, "off-centre")])
def test_a_structure_at_the_side_of_the_field_is_declined(monkeypatch, share, reason):
    pixels = simulated("head").pixels
    columns = np.flatnonzero((pixels > 20).sum(0) > 20)
    x = columns.mean() + share * len(columns)
    placement = Placement(Ellipse(np.array([x, 270]), np.diag([100, 80])), uncertainty=0.01)
    monkeypatch.setitem(LOCATORS, HEAD, lambda _: placement)
    assert measured("head").reason_code == reason
