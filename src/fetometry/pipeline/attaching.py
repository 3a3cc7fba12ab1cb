"""Taking from a file what publishing will need of it, so that it is never opened for that."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fetometry.biometry.record import Record
from fetometry.errors import UnreadableError
from fetometry.scans.crops import Crop, crop_of_field, crop_of_structures
from fetometry.scans.scan import Header, Patient, Scan
from fetometry.store.attachments import Attached, CropKey


@dataclass(frozen=True)
class Wanted:
    """Crops of the structures; what a report that says whose it is shows; and DICOM headers."""

    crops: bool = True
    identify: bool = False
    dicom: bool = False

    def crops_of(
        self, scan: Scan, field: np.ndarray, records: Iterable[Record]
    ) -> dict[CropKey, Crop]:
        """Return those of the measured `records`. `field` is their frame's `blank_outside_field`."""
        crops = {}
        for record in records:
            if not (self.crops and record.measurements):
                continue
            panel = scan.panels[record.panel]
            crop = crop_of_structures(field, panel, list(record.calipers.values()))
            crops[CropKey.of(record, whole_field=False)] = crop
            if self.identify:
                crops[CropKey.of(record, whole_field=True)] = crop_of_field(field, panel)
        return crops

    def attached(
        self, path: Path, patient: Patient, header: Header, crops: dict[CropKey, Crop]
    ) -> Attached:
        """Return the crops, with as much else of the file as is wanted."""
        is_named = self.identify and bool(patient.id or patient.name or header.study_uid)
        dicom_header = _header_of(path) if self.dicom and header.study_uid else None
        return Attached(crops, patient if is_named else None, dicom_header)


NOTHING = Wanted(crops=False)


def _header_of(path: Path) -> bytes | None:
    from fetometry.scans.stored_headers import header_bytes  # pydicom takes 0.15 s to import.

    with suppress(UnreadableError):
        return header_bytes(path)
    return None
