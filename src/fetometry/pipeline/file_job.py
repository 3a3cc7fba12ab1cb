"""What a worker does with one file: read it, measure it, and draft its overlay."""

import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.errors import UnreadableError
from fetometry.export.overlay import as_png, overlay
from fetometry.files import file_state
from fetometry.pipeline.inputs import Input
from fetometry.reasons import Reason
from fetometry.scans.reader import read, read_frames, read_patient, read_scanner_report
from fetometry.scans.scan import Header, Patient, Scale, Scan
from fetometry.scans.scanner_report import ScannerReport
from fetometry.store.identity import Owner, Pseudonyms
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

    DICOM without an image has no records. If it is a scanner's report, it has a `worksheet`, or
    the `problem` that leaves it none.
    """

    records: list[Record]
    state: str = ""
    owner: Owner = field(default_factory=Owner)
    overlays: list[StagedFile] = field(default_factory=list)
    trace: str | None = None
    worksheet: ScannerReport | None = None
    problem: str | None = None

    @property
    def is_kept(self) -> bool:
        return bool(self.records or self.worksheet)


@dataclass(frozen=True)
class FileJob:
    """The patient is hashed here, so that her name never leaves the worker."""

    measurer: Measurer
    pseudonyms: Pseudonyms | None = None
    drafts: Staging | None = None

    def __call__(self, task: FileTask) -> FileResult:
        item = task.input
        # Taken first, so that a file that changes while it is read is measured again.
        state = file_state(item.absolute)
        latest: list[Scan] = []

        def frames() -> Iterator[Scan]:
            for scan in read_frames(item.path):
                latest[:] = [scan]
                yield scan.given(item.scale)

        try:
            records = [replace(each, file=item.file) for each in self.measurer.measure(frames())]
            (scan,) = latest
            overlays = list(self._overlays(task, records, scan))
        except UnreadableError as error:
            if error.reason == Reason.NO_IMAGE:
                return self._report(item, state)
            trace = "".join(traceback.format_exception(error))
            return replace(self.failure(item, error.reason, error.problem), trace=trace)
        return FileResult(records, state, self._owner(scan.patient, scan.header), overlays)

    def _report(self, item: Input, state: str) -> FileResult:
        try:
            worksheet = read_scanner_report(item.path)
        except UnreadableError:
            return FileResult([], problem="it is damaged")
        if worksheet is None:
            return FileResult([])
        owner = self._owner(read_patient(item.path) or Patient(), worksheet.header)
        return FileResult([], state, owner, worksheet=worksheet)

    def _owner(self, patient: Patient, header: Header) -> Owner:
        return self.pseudonyms.owner(patient, header) if self.pseudonyms else Owner()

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

    def _overlays(
        self, task: FileTask, records: list[Record], at_hand: Scan
    ) -> Iterator[StagedFile]:
        """One picture, and another for each panel of a cine whose best frame is a different one."""
        if self.drafts is None or task.overlay_name is None:
            return
        for order, frame in enumerate(dict.fromkeys(record.frame for record in records)):
            scan = at_hand if at_hand.frame == frame else read(task.input.path, frame=frame)
            picture = overlay(scan, records=[each for each in records if each.frame == frame])
            name = task.overlay_name.picture(OVERLAYS, frame if order else None)
            yield self.drafts.write(name, as_png(picture))
