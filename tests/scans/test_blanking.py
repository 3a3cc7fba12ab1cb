import cv2
import numpy as np
import pytest

import fetometry
from fetometry.anatomy.calipers import Ellipse
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.crops import crop_of_structures
from tests.helpers import dicom, region, simulated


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


@pytest.mark.parametrize("marker", [cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS])
@pytest.mark.parametrize(("size", "weight"), [(12, 1), (24, 2)])
def test_the_scanners_own_calipers_are_not_taken_for_text(marker, size, weight):
    scan = simulated("head")
    marks = np.zeros_like(scan.pixels)
    for x, y in Ellipse.from_points(scan.calipers).outline(90).round().astype(int).tolist():
        cv2.circle(marks, (x, y), 1, 255, -1)
    for x, y in scan.calipers.round().astype(int).tolist():
        cv2.drawMarker(marks, (x, y), 255, marker, size, weight)
        cv2.putText(marks, "1", (x + size // 2, y - 4), 0, 0.45, 255, 1)
    picture = np.maximum(scan.pixels, marks)
    assert blank_outside_field(fetometry.read(picture))[marks > 0].all()


@pytest.mark.parametrize("blur", [0.3, 1.5])
@pytest.mark.parametrize("glare", [(70, 20), (15, 60), (35, 35)])
def test_a_photograph_of_the_screen_loses_its_banner(glare, blur):
    scan = simulated("head")
    screen = cv2.GaussianBlur(with_banner(scan.pixels, 0, 255, 0.8), (0, 0), blur)
    lit = 0.7 * screen + np.linspace(*glare, len(screen))[:, None]
    photograph = np.random.default_rng(0).normal(lit, 6).clip(1, 255).astype(np.uint8)
    shown = blank_outside_field(fetometry.read(photograph))
    assert not shown[:44].any()
    assert (shown[50:][scan.mask] > 0).mean() > 0.99


def test_a_grey_side_panel_is_blanked():
    panel = np.full((540, 160), 80, np.uint8)
    for row in range(100, 400, 40):
        cv2.putText(panel, "PLANTED", (15, row), 0, 0.8, 255, 2)
    picture = np.hstack([simulated("head").pixels[:, :700], panel])
    assert not blank_outside_field(fetometry.read(picture))[:, 705:].any()


@pytest.mark.parametrize("has_region", [True, False])
def test_a_head_that_reaches_the_banner_does_not_restore_it(has_region):
    head = simulated("head")
    cut = np.flatnonzero(head.mask.any(1))[0] + 35
    picture = with_banner(head.pixels[cut:], 0, 255, 0.9)
    regions = [region((0, 50, 800, len(picture)), 0.2)] if has_region else None
    scan = fetometry.read(dicom(picture, regions=regions))
    ellipse = Ellipse.from_points(head.calipers + (0, 50 - cut))
    crop = crop_of_structures(blank_outside_field(scan), scan.panels[0], [ellipse])
    shown = cv2.warpAffine(crop.pixels(), crop.to_frame(crop.pixels())[:2], picture.shape[::-1])
    assert (shown[:44].any(), shown[60:].any()) == (False, True)


@pytest.mark.parametrize("paper", [0, 255])
def test_a_worksheet_is_blanked_whole(paper):
    page = np.full((540, 800), paper, np.uint8)
    for row in range(40, 500, 30):
        cv2.putText(page, "Patient PLANTED NAME, HC 175 mm", (20, row), 0, 0.7, 255 - paper, 2)
    assert not blank_outside_field(fetometry.read(page)).any()
