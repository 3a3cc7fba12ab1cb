"""Taking in what a stored image lacks for an output that is now asked for, if its file is still there.

That is a crop, a name or a header; and for an image of version 1, its patient.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fetometry.biometry.cine import digests_of
from fetometry.biometry.record import Record
from fetometry.errors import FetometryError
from fetometry.exams.identity import Pseudonyms
from fetometry.files import file_state
from fetometry.pipeline.attaching import Wanted
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.crops import Crop
from fetometry.scans.reader import read, read_frames, read_patient
from fetometry.scans.scan import Patient
from fetometry.store.attachments import CropKey
from fetometry.store.filing import Filing
from fetometry.store.images import MeasuredFile, StoredImage
from fetometry.store.patients import StoredExam
from fetometry.store.store import Store
from fetometry.workers.pool import Workers
from fetometry.workers.runner import Fault, in_batches, run

# Only so many patients' needs are in memory at once.
PATIENTS_AT_ONCE = 2000


@dataclass(frozen=True)
class Need:
    """`records` are those that lack a crop."""

    image: StoredImage
    records: list[Record]
    wanted: Wanted
    is_patient_unknown: bool = False


def complete_patients(store: Store, links: list[str], workers: Workers) -> None:
    """Take in what these patients' outputs lack."""
    for start in range(0, len(links), PATIENTS_AT_ONCE):
        needs: list[Need] = []
        for link in links[start : start + PATIENTS_AT_ONCE]:
            with store.database.reading():
                for exam in store.patients.load(link).exams.values():
                    needs += _needs_of(store, exam)
        complete_images(store, needs, workers)


def _needs_of(store: Store, exam: StoredExam) -> Iterator[Need]:
    attachments = store.attachments
    uncropped = [
        record
        for record in exam.pictured
        if not attachments.has_crop(CropKey.of(record, whole_field=exam.identify))
    ]
    every_copy = (copy for image in exam.images for copy in image.copies)
    lacks_name = exam.identify and attachments.patient(every_copy) is None
    referenced = exam.referenced if exam.dicom else []
    headless = {each.stored.id for each in referenced if not attachments.header(each.copies)}
    for image in exam.images:
        stored = image.stored
        records = [record for record in uncropped if record in image.records]
        is_dicom = bool(stored.identity.patient_id or stored.header.study_uid)
        is_unknown = exam.is_patient_unknown and is_dicom
        if records or stored.id in headless or is_unknown or (lacks_name and is_dicom):
            wanted = Wanted(identify=exam.identify, dicom=stored.id in headless)
            yield Need(stored, records, wanted, is_unknown)


def complete_images(store: Store, needs: Iterable[Need], workers: Workers) -> None:
    """Meet those needs whose files are still as they were measured. The rest are left."""
    present = [need for need in needs if file_state(need.image.path)]
    filing = Filing(store.database, lambda path: True)
    with closing(run(_CompletingJob(store.pseudonyms), present, len(present), workers)) as results:
        for batch in in_batches(results):
            with store.database.writing():
                for need, file in batch:
                    if (
                        isinstance(file, Fault | None)
                        or store.images.get(need.image.id) != need.image
                    ):
                        continue
                    if need.is_patient_unknown:
                        filing.file([file])
                    else:
                        store.attachments.put(need.image.id, file.attached)


@dataclass(frozen=True)
class _CompletingJob:
    pseudonyms: Pseudonyms

    def __call__(self, need: Need) -> MeasuredFile | None:
        try:
            return self._read(need)
        except FetometryError:  # Whatever lies there now is not that image.
            return None

    def _read(self, need: Need) -> MeasuredFile | None:
        image = need.image
        path = Path(image.path)
        state = file_state(image.path)
        patient = read_patient(path) or Patient()
        identity = self.pseudonyms.identity(patient)
        is_hers = identity.patient_id == image.identity.patient_id and identity.may_be(
            image.identity
        )
        if not (is_hers or need.is_patient_unknown):
            return None
        if state != image.state and not _holds_same_pictures(image):
            return None
        crops: dict[CropKey, Crop] = {}
        for frame in {record.frame for record in need.records}:
            scan = read(path, frame=frame)
            records = (record for record in need.records if record.frame == frame)
            crops |= need.wanted.crops_of(scan, blank_outside_field(scan), records)
        attached = need.wanted.attached(path, patient, image.header, crops)
        if file_state(image.path) != state:
            return None
        return MeasuredFile(image.path, state, None, identity, image.records, None, attached)


def _holds_same_pictures(image: StoredImage) -> bool:
    """Whether the file, though it has been written since, has the same study and pixels."""
    if not image.records or read(image.path).header.study_uid != image.header.study_uid:
        return False
    digests = digests_of(read_frames(image.path))
    return all(digests.get(record.panel) == record.digest for record in image.records)
