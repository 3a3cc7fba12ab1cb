"""What an exam's report and DICOM objects are made from, besides its assessment."""

from dataclasses import dataclass, field

from fetometry.scans.crops import Crop
from fetometry.scans.scan import Patient
from fetometry.store.attachments import CropKey
from fetometry.store.listings import Listing, cells_of_fetus
from fetometry.store.patients import StoredExam
from fetometry.store.store import Store


@dataclass(frozen=True)
class Materials:
    """`crops` and `headers` are by image code. `headers` is None where no DICOM was asked for.

    A study with no image has the header of its scanner's report, under None.
    Some may be lacking, if their files had gone before they were needed.
    """

    folder: str
    identify: bool
    patient: Patient | None
    crops: dict[str | None, Crop]
    headers: dict[str | None, bytes] | None
    lacks_crops: bool
    lacks_headers: bool
    listings: list[Listing] = field(default_factory=list)

    def own_columns(self, fetus: str | None = None) -> dict[str, str]:
        """Return the manifest's `participant` and the user's own cells, for one fetus or for all."""
        return cells_of_fetus(self.listings, fetus)


def materials_of(store: Store, exam: StoredExam) -> Materials:
    """Return them from the store alone."""
    crops = {}
    for record in exam.pictured:
        keys = (
            CropKey.of(record, whole_field=each) for each in dict.fromkeys((exam.identify, False))
        )
        if crop := next(filter(None, map(store.attachments.crop, keys)), None):
            crops[record.image_code] = crop
    lacks_crops = len(crops) < len(exam.pictured)
    lacks_headers = False
    headers: dict[str | None, bytes] = {}
    for image in exam.referenced if exam.dicom else ():
        if header := store.attachments.header(image.copies):
            headers |= dict.fromkeys(
                [record.image_code for record in image.records] or [None], header
            )
        lacks_headers |= header is None
    copies = (copy for image in exam.images for copy in image.copies)
    patient = store.attachments.patient(copies) if exam.identify else None
    listings = list(store.listings.of_exam(exam.facts.number).values())
    asked = headers if exam.dicom else None
    return Materials(
        exam.folder, exam.identify, patient, crops, asked, lacks_crops, lacks_headers, listings
    )
