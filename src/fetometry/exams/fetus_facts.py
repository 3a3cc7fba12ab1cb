"""What one visit shows of one fetus: its images and the scanner's values."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.observations import OBSERVATIONS
from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record
from fetometry.exams.consensus import LeftOut, Size
from fetometry.exams.sizes import Sizes, sizes_of, usable_values

_UTERINE_SIDES = "uterine_left_pi", "uterine_right_pi"


@dataclass(frozen=True)
class FetusFacts:
    """`label` is empty for a singleton, and where the fetuses cannot be told apart.

    `scanner_values` are by measure or observation, and `crl_mm` is one that a user gave.
    """

    label: str = ""
    records: tuple[Record, ...] = ()
    scanner_values: dict[str, float] = field(default_factory=dict)
    crl_mm: float | None = None

    @cached_property
    def sonographer_mm(self) -> dict[str, float]:
        return {name: mm for name, mm in self.scanner_values.items() if name in MEASURES}

    @property
    def observations(self) -> dict[str, float]:
        """In the catalogue's order. The uterine PI is the mean of both sides, if it is not stated."""
        values = dict(self.scanner_values)
        if all(side in values for side in _UTERINE_SIDES):
            values.setdefault(
                "uterine_pi", round(fmean(map(values.__getitem__, _UTERINE_SIDES)), 2)
            )
        return {name: values[name] for name in OBSERVATIONS if name in values}

    @cached_property
    def undated_sizes(self) -> Sizes:
        return self._completed(self._undated_of_images)

    def sizes(self, age_by_dates_days: int | None) -> Sizes:
        of_images = self._undated_of_images
        if len(usable_values(of_images)) == len(of_images):
            return self.undated_sizes
        return self._completed(sizes_of(self.records, age_by_dates_days))

    @cached_property
    def _undated_of_images(self) -> Sizes:
        return sizes_of(self.records)

    def _completed(self, of_images: Sizes) -> Sizes:
        sizes = dict(of_images)
        for name, sonographer_mm in self.sonographer_mm.items():
            # The scanner's BPD may be outer to inner or outer to outer, and its code does not say.
            if name != "BPD":
                sizes[name] = _ours_or_theirs(name, sizes.get(name), sonographer_mm)
        if self.crl_mm:
            sizes["CRL"] = Size("CRL", self.crl_mm, Origin.USER)
        return {name: sizes[name] for name in MEASURES if name in sizes}


def _ours_or_theirs(name: str, ours: Size | None, sonographer_mm: float) -> Size:
    """Theirs stands in where the images give no value that can be used."""
    if ours is None:
        return Size(name, sonographer_mm, Origin.SCANNER)
    if ours.value_mm:
        agrees = abs(ours.value_mm / sonographer_mm - 1) <= (MEASURES[name].agreement or 0)
        # A bone that the sonographer measured as the femur is one.
        if agrees or not ours.in_doubt:
            return replace(ours, in_doubt=False)
    doubted = tuple((record, LeftOut.IN_DOUBT) for record in ours.used)
    return Size(name, sonographer_mm, Origin.SCANNER, left_out=ours.left_out + doubted)
