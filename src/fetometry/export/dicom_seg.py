"""A DICOM segmentation object for one measured image."""

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from fetometry import __version__
from fetometry.anatomy.catalogue import STRUCTURES, Structure
from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record
from fetometry.export.dicom_common import (
    coded,
    completed,
    name_source_classes,
    new_instance,
    with_uid_from_content,
)

SERIES_NUMBER = 9002
# A 2D scan has no thickness, but readers refuse a pixel spacing that comes without one.
NOMINAL_THICKNESS_MM = 1.0
_ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
_ALGORITHM_FAMILY = Code("123110", "DCM", "Artificial Intelligence")


def outlined_structures(record: Record) -> list[Structure]:
    return [STRUCTURES[name] for name in record.points if STRUCTURES[name].segment_code]


def segmentation_object(record: Record, header: Dataset) -> Dataset:
    """The masks are drawn from the calipers, so they show what was measured, corrections included."""
    source = completed(header)
    if "NumberOfFrames" in source:
        # With no frame of reference, highdicom takes only a single-frame source.
        del source.NumberOfFrames
        source.SOPClassUID = uid.UltrasoundImageStorage
    # highdicom would take a frame of reference as the promise of a position in the patient.
    source.pop("FrameOfReferenceUID", None)
    structures = outlined_structures(record)
    masks = [record.calipers[each.name].mask((source.Rows, source.Columns)) for each in structures]
    spacing = None
    if record.scale.mm_per_px:
        across, down = record.scale.mm_per_px
        spacing = hd.PixelMeasuresSequence((down, across), NOMINAL_THICKNESS_MM)
    result = hd.seg.Segmentation(
        source_images=[source],
        pixel_array=np.stack(masks, -1)[None],
        segmentation_type="BINARY",
        segment_descriptions=[
            _segment(number, structure, record) for number, structure in enumerate(structures, 1)
        ],
        pixel_measures=spacing,
        content_label="UNVERIFIED",
        content_description="Unverified research result",
        series_description="fetometry outlines, unverified",
        **new_instance(source, SERIES_NUMBER),
    )
    # highdicom indexes the frames in a database that it never closes.
    result._db_con.close()
    result.PatientOrientation = ""
    name_source_classes(result, [header])
    if int(header.get("NumberOfFrames") or 1) > 1:
        _refer_to_frame(result, record.frame)
    return with_uid_from_content(result)


def _segment(number: int, structure: Structure, record: Record) -> hd.seg.SegmentDescription:
    assert structure.segment_code is not None
    is_by_hand = record.origin_of(structure.measures[0].name) == Origin.REVIEWER
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=f"Fetal {structure.name}",
        segmented_property_category=_ANATOMY,
        segmented_property_type=coded(structure.segment_code),
        algorithm_type="SEMIAUTOMATIC" if is_by_hand else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "fetometry", _ALGORITHM_FAMILY, __version__
        ),
    )


def _refer_to_frame(result: Dataset, frame: int) -> None:
    for element in result.iterall():
        if element.keyword == "SourceImageSequence":
            element.value[0].ReferencedFrameNumber = frame + 1
