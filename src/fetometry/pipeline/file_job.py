"""What a worker does with one file: read it, measure it, crop it, and stage its overlay."""

import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.errors import UnreadableError
from fetometry.exams.identity import Identity, Pseudonyms
from fetometry.export.overlay import overlay
from fetometry.export.png import as_png
from fetometry.files import file_state
from fetometry.pipeline.attaching import NOTHING, Wanted
from fetometry.pipeline.inputs import Input
from fetometry.reasons import Reason
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.crops import Crop
from fetometry.scans.reader import read, read_frames, read_patient, read_scanner_report
from fetometry.scans.scan import Patient, Scale, Scan
from fetometry.scans.scanner_report import ScannerReport
from fetometry.store.attachments import Attached, CropKey
from fetometry.store.layout import OVERLAYS

if TYPE_CHECKING:
    from fetometry.pipeline.output_names import OutputName
    from fetometry.store.outputs import StagedFile, Staging

_NOT_READ = Scale(reason="The file was not read.")


@dataclass(frozen=True)
class FileTask:
    input: Input
    overlay_name: OutputName | None = None


@dataclass(frozen=True)
class FileResult:
    """`trace` is what a decoder raised, if one did.

    DICOM without an image has no records. If it is a scanner's report, it has a `scanner_report`, or
    the `problem` that leaves it none.
    """

    records: list[Record]
    state: str = ""
    identity: Identity = field(default_factory=Identity)
    attached: Attached = field(default_factory=Attached)
    overlays: list[StagedFile] = field(default_factory=list)
    trace: str | None = None
    scanner_report: ScannerReport | None = None
    problem: str | None = None

    @property
    def is_kept(self) -> bool:
        return bool(self.records or self.scanner_report)


@dataclass(frozen=True)
class FileJob:
    """The patient is hashed here, so that her name leaves the worker only where it is `wanted`."""

    measurer: Measurer
    pseudonyms: Pseudonyms | None = None
    staging: Staging | None = None
    wanted: Wanted = NOTHING

    def __call__(self, task: FileTask) -> FileResult:
        item = task.input
        # Taken first, so that a file that changes while it is read is measured again.
        state = file_state(item.absolute)
        latest: list[Scan] = []

        def frames() -> Iterator[Scan]:
            for scan in item.scaling.each(read_frames(item.path)):
                latest[:] = [scan]
                yield scan

        try:
            records = [replace(each, file=item.file) for each in self.measurer.measure(frames())]
            (scan,) = latest
            overlays, crops = self._pictures(task, records, scan)
        except UnreadableError as error:
            if error.reason == Reason.NO_IMAGE:
                return self._report(item, state)
            trace = "".join(traceback.format_exception(error))
            return replace(self.failure(item, error.reason, error.problem), trace=trace)
        attached = self.wanted.attached(item.path, scan.patient, scan.header, crops)
        return FileResult(records, state, self._identity(scan.patient), attached, overlays)

    def _report(self, item: Input, state: str) -> FileResult:
        try:
            scanner_report = read_scanner_report(item.path)
        except UnreadableError:
            return FileResult([], problem="it is damaged")
        if scanner_report is None:
            return FileResult([])
        patient = read_patient(item.path) or Patient()
        attached = replace(self.wanted, dicom=False).attached(
            item.path, patient, scanner_report.header, {}
        )
        return FileResult(
            [], state, self._identity(patient), attached, scanner_report=scanner_report
        )

    def _identity(self, patient: Patient) -> Identity:
        return self.pseudonyms.identity(patient) if self.pseudonyms else Identity()

    def failure(self, item: Input, reason: Reason, sentence: str) -> FileResult:
        record = Record(
            file=item.file,
            reason=sentence,
            reason_code=reason,
            model=self.measurer.model_name,
            network=self.measurer.network.id,
            scale=_NOT_READ,
        )
        return FileResult([record], file_state(item.absolute))

    def _pictures(
        self, task: FileTask, records: list[Record], at_hand: Scan
    ) -> tuple[list[StagedFile], dict[CropKey, Crop]]:
        """Return an overlay for each frame that has a record, and the crops of the measured ones."""
        overlays = []
        crops: dict[CropKey, Crop] = {}
        for order, frame in enumerate(dict.fromkeys(record.frame for record in records)):
            own = [record for record in records if record.frame == frame]
            is_cropped = self.wanted.crops and any(record.measurements for record in own)
            if not (is_cropped or task.overlay_name):
                continue
            scan = at_hand if at_hand.frame == frame else read(task.input.path, frame=frame)
            echoes = blank_outside_field(scan)
            crops |= self.wanted.crops_of(scan, echoes, own)
            if self.staging and task.overlay_name:
                name = task.overlay_name.picture(OVERLAYS, frame if order else None)
                overlays.append(self.staging.write(name, as_png(overlay(scan, own, echoes))))
        return overlays, crops
