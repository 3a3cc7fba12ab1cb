"""From frames to records: the view, the calipers, the checks and the values."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING

from fetometry.anatomy.calipers import Line
from fetometry.anatomy.catalogue import HEAD, Structure
from fetometry.anatomy.views import View
from fetometry.biometry import checks
from fetometry.biometry.bone import fit_bone_to_mask
from fetometry.biometry.cine import Judged, Loop, Sampled, sampled
from fetometry.biometry.locate import LOCATORS, Placement, located_in, usable
from fetometry.biometry.measurements import Measurement, check_possible, measurements_from
from fetometry.biometry.record import Record, Status
from fetometry.errors import Declined, UsageError
from fetometry.geometry import resizing
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.maps import fit_outline
from fetometry.networks.network import Network, bundled_network
from fetometry.networks.recognition import Recognition, recognise
from fetometry.reasons import Reason
from fetometry.scans.colours import has_false_colours
from fetometry.scans.scaling import naming_the_ruler
from fetometry.scans.scan import Panel, Scan
from fetometry.scans.split_screen import find_seam

if TYPE_CHECKING:
    from fetometry.learning.model import Model

# Secondary captures of ultrasound are often filed as "other".
ULTRASOUND_MODALITIES = (None, "US", "OT", "SC")
# A trained model's border is coarser than the network's.
MAX_TRAINED_MISFIT = 0.1


@dataclass(frozen=True)
class Measurer:
    """`view` overrides only the network's view. With `model`, its mask is what is measured.

    `is_judged_by_eye` is for a reviewer, whose word on the plane and its framing stands. `threads`
    share out a cine loop.
    """

    view: View | None = None
    model: Model | None = None
    model_name: str = "bundled"
    network: Network = field(default_factory=bundled_network)
    is_judged_by_eye: bool = False
    threads: int = 1

    def __post_init__(self) -> None:
        if self.model is not None and self.view is None:
            raise UsageError(
                "A trained model cannot tell the view; add --view head, abdomen or femur."
            )

        if self.model is not None and len(self.model.classes) > 1:
            raise UsageError("This model has several classes; 'segment' gives the size of each.")

    def measure(self, frames: Iterable[Scan]) -> list[Record]:
        """A record for each view that is measured in each panel, or else one that says why not.

        Only a few frames are kept at a time.
        """
        loops: dict[int, Loop] = defaultdict(Loop)
        first: list[Scan] = []

        def seen() -> Iterator[Scan]:
            for scan in frames:
                if not first:
                    first.append(scan)
                for number, panel in enumerate(scan.panels):
                    loops[number].see(panel.cut(scan.pixels))
                yield scan

        for sample, pictures in self._judged(sampled(seen())):
            for judged in pictures:
                loops[judged.record.panel].add(judged, sample.neighbours)
        for number, loop in loops.items():
            for scan in loop.worth_judging:
                for judged in self._pictures(scan, number):
                    loop.add(judged)
        records = [record for loop in loops.values() for record in loop.records()]
        return [_with_scale_advice(record, *first) for record in records]

    def _judged(self, samples: Iterator[Sampled]) -> Iterator[tuple[Sampled, list[Judged]]]:
        """In order. A loop's frames are judged on `threads`, while the next are decoded."""

        def judge(sample: Sampled) -> tuple[Sampled, list[Judged]]:
            panels = range(len(sample.scan.panels))
            return sample, [
                each for number in panels for each in self._pictures(sample.scan, number)
            ]

        first = list(islice(samples, 1))
        yield from map(judge, first)
        if self.threads == 1 or not first or first[0].scan.frame_count == 1:
            yield from map(judge, samples)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            waiting = deque(pool.submit(judge, each) for each in islice(samples, self.threads))
            for sample in samples:
                waiting.append(pool.submit(judge, sample))
                yield waiting.popleft().result()
            yield from (future.result() for future in waiting)

    def _pictures(self, scan: Scan, number: int) -> list[Judged]:
        """The panel's one picture, or the two halves of a split screen that its file does not tell of."""
        panel = scan.panels[number]
        predictions = AugmentedPredictions(self.network, panel.cut(scan.pixels), panel.aspect)
        seam = find_seam(predictions.grey, predictions.content)
        if seam is None:
            return [self._picture(scan, number, panel, predictions)]
        halves = []
        for half in panel.split_at(seam):
            predictions = AugmentedPredictions(self.network, half.cut(scan.pixels), half.aspect)
            halves.append(self._picture(scan, number, half, predictions))
        return _of_split_screen(*halves)

    def _picture(
        self, scan: Scan, number: int, panel: Panel, predictions: AugmentedPredictions
    ) -> Judged:
        found = recognise(predictions)
        record = self._record(scan, number, panel, predictions, found)
        return Judged(record, is_recognised=found.view == record.view)

    def _record(
        self,
        scan: Scan,
        number: int,
        panel: Panel,
        predictions: AugmentedPredictions,
        found: Recognition,
    ) -> Record:
        view = self.view or found.view or View.OTHER
        record = Record(
            frame=scan.frame,
            panel=number,
            status=Status.MEASURED,
            view=view,
            model=self.model_name,
            network=self.network.id,
            scale=panel.scale,
            aspect=panel.aspect,
            header=scan.header,
            echo_box=tuple(
                int(edge + start)
                for edge, start in zip(predictions.content, 2 * panel.box[:2], strict=True)
            ),
        )
        if scan.colour is not None and has_false_colours(panel.cut(scan.colour)):
            return replace(record, view=View.OTHER).declined(Reason.FALSE_COLOURS)
        if found.view is None or scan.header.modality not in ULTRASOUND_MODALITIES:
            return replace(record, view=View.OTHER).declined(Reason.NO_ULTRASOUND)
        try:
            return replace(
                record, measurements=self._measurements(scan, panel, predictions, found, view)
            )
        except Declined as declined:
            return record.declined(declined.reason, **declined.details)

    def _measurements(
        self,
        scan: Scan,
        panel: Panel,
        predictions: AugmentedPredictions,
        found: Recognition,
        view: View,
    ) -> dict[str, Measurement]:
        """Of each structure that passes its checks. Where none does, the first one's reason stands."""
        colour = None if scan.colour is None else panel.cut(scan.colour)
        measurements: dict[str, Measurement] = {}
        refusals = []
        try:
            structures = self._structures(found, view)
        except Declined:
            checks.check_flow(colour, None)  # Flow is the likelier cause, and easy to mend.
            raise
        for structure in structures:
            placement = None
            try:
                self._check_plane(found, structure)
                placement = self._placement(scan, panel, predictions, structure)
                checks.check_flow(colour, placement.calipers)
                measurements |= self._values(panel, structure, placement)
            except Declined as declined:
                # The exception itself would hold this frame, and so the scan, in a cycle.
                refusals.append((declined.reason, declined.details, placement))
        if measurements:
            return measurements
        reason, details, placement = refusals[0]
        if placement is None:
            checks.check_flow(colour, None)
        raise Declined(reason, **details)

    def _structures(self, found: Recognition, view: View) -> list[Structure]:
        """What there is to measure in this view. A trained model's one mask is the first of them."""
        structures = located_in(view)
        if not structures and view == View.SAGITTAL:
            raise Declined(Reason.SAGITTAL)
        if not structures:
            raise Declined(Reason.GIVEN_AS_OTHER if self.view else Reason.OTHER_VIEW)
        if self.view is None:
            checks.check_view(found, self.network.limits)
        elif not self.is_judged_by_eye:
            checks.check_stated_view(found, view, self.network.limits)
        return structures[:1] if self.model else structures

    def _check_plane(self, found: Recognition, structure: Structure) -> None:
        if structure is HEAD and not (self.model or self.is_judged_by_eye):
            checks.check_head_plane(found, self.network.limits)

    def _values(
        self, panel: Panel, structure: Structure, placement: Placement
    ) -> dict[str, Measurement]:
        left, top, _, _ = panel.box
        measurements = measurements_from(
            structure,
            placement.calipers.moved(resizing(1, 1, left, top)),
            scale=panel.scale,
            aspect=panel.aspect,
            half_widths=None if self.model else self.network.half_widths(placement.uncertainty),
        )
        check_possible(measurements)
        return measurements

    def _placement(
        self, scan: Scan, panel: Panel, predictions: AugmentedPredictions, structure: Structure
    ) -> Placement:
        if self.model:
            placement = _from_mask(self.model, scan, panel, structure)
            max_misfit = MAX_TRAINED_MISFIT
        else:
            placement = LOCATORS[structure](predictions)
            max_misfit = self.network.limits.max_misfit
        checks.check_placement(placement, structure, predictions, max_misfit=max_misfit)
        if not (self.model or self.is_judged_by_eye):
            checks.check_centred(placement.calipers, structure, predictions)
        return placement


def _with_scale_advice(record: Record, scan: Scan) -> Record:
    """The search for a ruler costs a third of a pass, so it is made only for values in pixels."""
    if not record.measurements or record.panel >= len(scan.panels):
        return record
    return replace(record, scale=naming_the_ruler(record.scale, scan, record.panel))


def _of_split_screen(left: Judged, right: Judged) -> list[Judged]:
    """Two of one view may be twins, and a record has no way to say which is which."""
    are_alike = left.is_recognised == right.is_recognised and left.record.view == right.record.view
    if are_alike and left.record.measurements and right.record.measurements:
        return [Judged(left.record.declined(Reason.TWO_STRUCTURES))]
    return [left, right]


def _from_mask(model: Model, scan: Scan, panel: Panel, structure: Structure) -> Placement:
    part = model.segment_panel(scan, panel)
    (lattice,) = part.lattice
    if structure.shape is Line:
        return Placement(fit_bone_to_mask(lattice).moved(part.to_panel), uncertainty=0)
    rows, columns = lattice.shape
    fit = usable(fit_outline(lattice, (0, 0, columns - 1, rows - 1)))
    return Placement(fit.ellipse.moved(part.to_panel), uncertainty=0, misfit=fit.misfit)
