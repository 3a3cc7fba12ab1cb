import cv2
import numpy as np
import pytest

import fetometry
from fetometry.anatomy.calipers import Ellipse
from fetometry.scans.blanking import blank_outside_field
from tests.helpers import simulated


def with_banner(grey, backdrop, ink, size):
    banner = np.full((50, grey.shape[1]), backdrop, np.uint8)
    cv2.putText(banner, "PLANTED NAME 1990-01-01 ID 123456", (20, 36), 0, size, ink, 2, cv2.LINE_AA)
    return np.vstack([banner, grey])


@pytest.mark.parametrize(("backdrop", "ink"), [(0, 255), (70, 255), (230, 0)])
@pytest.mark.parametrize("size", [0.6, 1.1])
@pytest.mark.parametrize("touching", [False, True])
def test_a_banner_is_blanked_and_the_fetus_is_not(backdrop, ink, size, touching):
    scan, top = simulated("head"), 90 * touching
    picture = with_banner(scan.pixels[top:], backdrop, ink, size)
    picture = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)
    shown = blank_outside_field(fetometry.read(picture))
    assert shown[:44].max() == 0
    assert np.array_equal(shown[50:][scan.mask[top:]], picture[50:][scan.mask[top:]])


def test_text_beside_the_sector_is_blanked():
    picture = simulated("head").pixels.copy()
    cv2.putText(picture, "NAME", (10, 120), 0, 0.8, 255, 2)
    assert blank_outside_field(fetometry.read(picture))[90:130, :110].max() == 0


@pytest.mark.parametrize("size", [0.5, 0.9])
def test_bright_text_on_the_echoes_is_blanked(size):
    text = cv2.putText(np.zeros((540, 800), np.uint8), "PLANTED NAME", (280, 150), 0, size, 230, 1)
    picture = np.maximum(simulated("other").pixels, text)
    assert not blank_outside_field(fetometry.read(picture))[text > 0].any()


def test_a_burnt_in_caliper_is_not_taken_for_text():
    picture = cv2.drawMarker(
        simulated("other").pixels.copy(), (400, 300), 255, cv2.MARKER_CROSS, 24, 2
    )
    assert blank_outside_field(fetometry.read(picture))[300, 400] == 255


def test_a_grey_side_panel_is_blanked():
    panel = np.full((540, 160), 80, np.uint8)
    for row in range(100, 400, 40):
        cv2.putText(panel, "PLANTED", (15, row), 0, 0.8, 255, 2)
    picture = np.hstack([simulated("head").pixels[:, :700], panel])
    assert not blank_outside_field(fetometry.read(picture))[:, 705:].any()


def test_what_calipers_enclose_is_never_blanked():
    scan = fetometry.read(np.full((540, 800), 3, np.uint8))
    head = simulated("head")
    assert blank_outside_field(scan, [Ellipse.from_points(head.calipers)])[head.mask].all()


@pytest.mark.parametrize("paper", [0, 255])
def test_a_worksheet_is_blanked_whole(paper):
    page = np.full((540, 800), paper, np.uint8)
    for row in range(40, 500, 30):
        cv2.putText(page, "Patient PLANTED NAME, HC 175 mm", (20, row), 0, 0.7, 255 - paper, 2)
    assert not blank_outside_field(fetometry.read(page)).any()
