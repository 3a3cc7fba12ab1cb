"""An exam's summary as a secondary capture, which any viewer shows."""

from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset

from fetometry.export.dicom_common import new_instance, uid_of

SERIES_NUMBER = 9003


def secondary_capture(picture: np.ndarray, report: Dataset, revision: int) -> Dataset:
    """Return the picture as an object of the report's study, with UIDs that follow the report's.

    Each revision has its own series, since a viewer opens a series at its oldest image.
    """
    instance: dict[str, Any] = new_instance(report, SERIES_NUMBER) | {
        "series_instance_uid": uid_of(f"summary series {report.SOPInstanceUID}".encode()),
        "sop_instance_uid": uid_of(f"summary {report.SOPInstanceUID}".encode()),
        "instance_number": revision,
    }
    named = f"summary, revision {revision}" if revision > 1 else "summary"
    capture = hd.sc.SCImage(
        picture,
        photometric_interpretation="MONOCHROME2",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=report.StudyInstanceUID,
        series_description=f"fetometry {named}, unverified",
        **instance,
    )
    capture.copy_patient_and_study_information(report)
    # highdicom asks for an orientation, which a page of text does not have.
    capture.PatientOrientation = []
    capture.Laterality = ""
    capture.ConversionType = "SYN"
    capture.BurnedInAnnotation = "NO"
    capture.ImageComments = "Unverified research result"
    capture.WindowCenter = 128
    capture.WindowWidth = 256
    return capture
