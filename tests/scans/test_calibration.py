import numpy as np
import pytest
from pydicom import Dataset, uid

from fetometry.scans.calibration import panels_of
from fetometry.scans.scan import Scale
from tests.helpers import dicom, region

WHOLE = (0, 0, 200, 100)


def panels(*regions, **attributes):
    return panels_of(dicom(np.zeros((100, 200), np.uint8), regions=list(regions), **attributes))


@pytest.mark.parametrize(
    "kind",
    [
        {"spatial_format": 2, "units": (4, 3)},
        {"spatial_format": 3, "data_type": 3},
        {"units": (4, 7)},
    ],
)
def test_m_mode_and_doppler_are_never_a_scale(kind):
    trace = region((0, 50, 200, 100), 0.9, **kind)
    assert panels(trace)[0].scale.mm_per_px is None
    (picture,) = panels(trace, region((0, 0, 200, 50), 0.2))
    assert (picture.box, picture.scale.mm_per_px) == ((0, 0, 200, 50), (0.2, 0.2))


def test_one_pixel_of_overshoot_is_clipped_and_two_are_stale():
    assert panels(region((0, 0, 201, 100), 0.2))[0].box == WHOLE
    stale = panels(region((0, 0, 202, 100), 0.2), PixelSpacing=[0.2, 0.2])[0].scale
    assert stale.mm_per_px is None
    assert "overshoots" in stale.reason


def test_a_colour_box_is_no_panel_but_a_zoomed_inset_is():
    assert len(panels(region((50, 20, 90, 60), 0.2, data_type=2), region(WHOLE, 0.2))) == 1
    outer, inset = panels(region((50, 30, 90, 60), 0.1), region(WHOLE, 0.2))
    assert inset.scale.mm_per_px == (0.1, 0.1)
    assert outer.cut(np.ones((100, 200)))[30:60, 50:90].sum() == 0


def test_two_scales_for_one_picture_give_none():
    assert panels(region(WHOLE, 0.1), region(WHOLE, 0.2))[0].scale.mm_per_px is None


def test_pixel_spacing_is_a_labelled_fallback_in_row_column_order():
    scale = panels(PixelSpacing=[0.31, 0.22])[0].scale
    assert (scale.mm_per_px, scale.source) == ((0.22, 0.31), "dicom-pixel-spacing")
    assert panels(PixelSpacing=[1, 1])[0].scale.mm_per_px is None


def test_an_aspect_ratio_gives_shape_but_no_scale():
    (panel,) = panels(PixelAspectRatio=[3, 2])
    assert (panel.aspect, panel.scale.mm_per_px) == (1.5, None)


CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage}


@pytest.mark.parametrize(
    ("spacing", "attributes", "is_trusted"),
    [
        (0.137, CAPTURE, False),
        (0.137, {"ConversionType": "WSD"}, False),
        (0.137, {"ImageType": ["DERIVED", "SECONDARY"]}, False),
        (0.169333, {}, False),
        (0.265, {}, False),
        (0.137, {"ImageType": ["ORIGINAL", "PRIMARY"]}, True),
        (0.254, CAPTURE | {"PixelSpacingCalibrationType": "FIDUCIAL"}, True),
    ],
)
def test_pixel_spacing_needs_evidence_and_yields_to_the_user(spacing, attributes, is_trusted):
    (panel,) = panels(PixelSpacing=[spacing] * 2, **attributes)
    assert panel.scale.mm_per_px == ((spacing, spacing) if is_trusted else None)
    assert panel.given(Scale.square(0.2, "mm-per-px")).scale.mm_per_px == (0.2, 0.2)
    assert panel.given(Scale(reason="No row.")) == panel


def group(spacing):
    measures, holder = Dataset(), Dataset()
    measures.PixelSpacing = spacing
    holder.PixelMeasuresSequence = [measures]
    return holder


def test_an_enhanced_volume_has_its_spacing_in_functional_groups():
    def scale(**groups):
        return panels(SOPClassUID=uid.EnhancedUSVolumeStorage, **groups)[0].scale.mm_per_px

    same, other = group([0.3, 0.2]), group([0.4, 0.4])
    assert scale(SharedFunctionalGroupsSequence=[same]) == (0.2, 0.3)
    assert scale(PerFrameFunctionalGroupsSequence=[same, same]) == (0.2, 0.3)
    assert scale(PerFrameFunctionalGroupsSequence=[same, other]) is None
