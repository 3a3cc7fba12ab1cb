"""A DICOM segmentation object for one measured image."""

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from fetometry import __version__
from fetometry.biometry.record import Record
from fetometry.export.dicom_common import completed, new_instance
from fetometry.geometry import fill_calipers

SERIES_NUMBER = 9002
# A 2D scan has no thickness, but readers refuse a pixel spacing that comes without one.
NOMINAL_THICKNESS_MM = 1.0
_ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
_STRUCTURES = {
    "head": Code("69536005", "SCT", "Head"),
    "abdomen": Code("818981001", "SCT", "Abdomen"),
    "femur": Code("71341001", "SCT", "Femur"),
}


def has_segmentation(record: Record) -> bool:
    return bool(record.measurements) and record.view in _STRUCTURES


def segmentation_object(
    record: Record, header: Dataset, *, series_uid: str, number: int
) -> Dataset:
    """The mask is drawn from the calipers, so it shows what was measured, corrections included."""
    source = completed(header)
    is_cine = "NumberOfFrames" in source
    if is_cine:
        # With no frame of reference, highdicom takes only a single-frame source.
        del source.NumberOfFrames
        source.SOPClassUID = uid.UltrasoundImageStorage
    # highdicom would take a frame of reference as the promise of a position in the patient.
    source.pop("FrameOfReferenceUID", None)
    mask = fill_calipers(np.array(record.calipers), (source.Rows, source.Columns))
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label=f"Fetal {record.view}",
        segmented_property_category=_ANATOMY,
        segmented_property_type=_STRUCTURES[str(record.view)],
        algorithm_type="SEMIAUTOMATIC" if record.review == "corrected" else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "fetometry", Code("123110", "DCM", "Artificial Intelligence"), __version__
        ),
    )
    spacing = record.scale.mm_per_px
    result = hd.seg.Segmentation(
        source_images=[source],
        pixel_array=mask,
        segmentation_type="BINARY",
        segment_descriptions=[segment],
        pixel_measures=hd.PixelMeasuresSequence(spacing[::-1], NOMINAL_THICKNESS_MM)
        if spacing
        else None,
        content_label="UNVERIFIED",
        content_description="Unverified research result",
        series_description="fetometry outlines, unverified",
        **new_instance(series_uid, SERIES_NUMBER, number),
    )
    result.PatientOrientation = ""
    if is_cine:
        _refer_to_frame(result, header, record.frame)
    return result


def _refer_to_frame(result: Dataset, header: Dataset, frame: int) -> None:
    for element in result.iterall():
        if (
            element.keyword == "ReferencedSOPClassUID"
            and element.value == uid.UltrasoundImageStorage
        ):
            element.value = header.SOPClassUID
        if element.keyword == "SourceImageSequence" and int(header.NumberOfFrames or 1) > 1:
            element.value[0].ReferencedFrameNumber = frame + 1
