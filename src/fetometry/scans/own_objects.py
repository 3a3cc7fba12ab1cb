"""The marks by which fetometry knows the DICOM objects that it wrote."""

from pydicom import Dataset
from pydicom.uid import generate_uid

from fetometry.scans.attributes import items, text

MAKER = "fetometry"
DEVICE_UID = generate_uid(entropy_srcs=[MAKER])
# A report's first comment opens with this. It outlasts an anonymiser that replaces device and UIDs.
SIGNATURE = "Unverified research result from fetometry."


def is_own(dataset: Dataset) -> bool:
    """Return whether fetometry wrote it. Words that a person typed never say so."""
    device = text(dataset, "Manufacturer"), text(dataset, "ManufacturerModelName")
    top = items(dataset, "ContentSequence")
    below = (child for item in top for child in items(item, "ContentSequence"))
    return (
        MAKER in map(str.casefold, device)
        or any(text(item, "UID") == DEVICE_UID for item in top)
        or any(text(item, "TextValue").startswith(SIGNATURE) for item in below)
    )
