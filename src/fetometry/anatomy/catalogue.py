"""Every structure and measure. Buttons, columns, report rows and DICOM codes all come from here."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from fetometry.anatomy.calipers import Calipers, Ellipse, Line
from fetometry.anatomy.views import View


class Code(NamedTuple):
    """A DICOM coded concept."""

    value: str
    scheme: str
    meaning: str


class Section(Enum):
    """The parts of a DICOM OB-GYN report that hold sizes, in the order of TID 5000."""

    BIOMETRY = Code("125002", "DCM", "Fetal Biometry")
    LONG_BONES = Code("125003", "DCM", "Fetal Long Bones")
    EARLY_GESTATION = Code("125009", "DCM", "Early Gestation")


@dataclass(frozen=True)
class Structure:
    """What one set of calipers is placed on. A picture of `view` can hold several structures.

    `hint` tells a reviewer how to place them. `segment_code` is set where the calipers outline the
    structure, and an ellipse flatter than `min_axis_ratio` is no true cross-section of it.
    """

    name: str
    view: View
    shape: type[Line] | type[Ellipse]
    hint: str
    segment_code: Code | None = None
    min_axis_ratio: float = 0.0

    @property
    def measures(self) -> list[Measure]:
        """The first is the length of the whole calipers, so its points are theirs."""
        return [measure for measure in MEASURES.values() if measure.structure is self]


def whole(calipers: Calipers) -> Calipers:
    return calipers


@dataclass(frozen=True)
class Measure:
    """The length of the part of its structure's calipers that `derive` picks.

    `possible_mm` runs from about 10 weeks to well past the largest fetus at term. Repeats agree
    when they lie within the share `agreement`; with None, the structure's first measure decides.
    """

    name: str
    title: str
    structure: Structure
    possible_mm: tuple[float, float]
    agreement: float | None
    code: Code
    section: Section = Section.BIOMETRY
    derive: Callable[[Any], Calipers] = whole


HEAD = Structure(
    "head",
    View.HEAD,
    Ellipse,
    hint="Drag along the long axis of the skull, outer edge to outer edge",
    segment_code=Code("69536005", "SCT", "Head"),
    min_axis_ratio=0.55,
)
ABDOMEN = Structure(
    "abdomen",
    View.ABDOMEN,
    Ellipse,
    hint="Drag across the abdomen, skin to skin",
    segment_code=Code("818981001", "SCT", "Abdomen"),
    min_axis_ratio=0.6,
)
FEMUR = Structure(
    "femur",
    View.FEMUR,
    Line,
    hint="Drag from one end of the femur's shaft to the other",
    segment_code=Code("71341001", "SCT", "Femur"),
)

# Two observers differ by up to 5% in HC and 9% in AC. FL is held tighter than its 11%, to keep a
# humerus or tibia out of the femur's group.
_ENTRIES = (
    Measure(
        "HC",
        "Head circumference",
        HEAD,
        possible_mm=(35, 400),
        agreement=0.06,
        code=Code("11984-2", "LN", "Head Circumference"),
    ),
    Measure(
        "BPD",
        "Biparietal diameter",
        HEAD,
        possible_mm=(9, 115),
        agreement=None,
        code=Code("11820-8", "LN", "Biparietal Diameter"),
        derive=Ellipse.minor_axis,
    ),
    Measure(
        "OFD",
        "Occipito-frontal diameter",
        HEAD,
        possible_mm=(11, 145),
        agreement=None,
        code=Code("11851-3", "LN", "Occipital-Frontal Diameter"),
        derive=Ellipse.major_axis,
    ),
    Measure(
        "AC",
        "Abdominal circumference",
        ABDOMEN,
        possible_mm=(30, 460),
        agreement=0.09,
        code=Code("11979-2", "LN", "Abdominal Circumference"),
    ),
    Measure(
        "FL",
        "Femur length",
        FEMUR,
        possible_mm=(4, 90),
        agreement=0.07,
        code=Code("11963-6", "LN", "Femur Length"),
        section=Section.LONG_BONES,
    ),
    Measure(
        "CRL",
        "Crown-rump length",
        Structure("crown-rump", View.SAGITTAL, Line, hint="Drag from crown to rump"),
        possible_mm=(2, 130),
        agreement=0.10,
        code=Code("11957-8", "LN", "Crown Rump Length"),
        section=Section.EARLY_GESTATION,
    ),
    Measure(
        "HL",
        "Humerus length",
        Structure("humerus", View.OTHER, Line, hint="Drag along the humerus's shaft, end to end"),
        possible_mm=(4, 80),
        agreement=0.10,
        code=Code("11966-9", "LN", "Humerus length"),
        section=Section.LONG_BONES,
    ),
    Measure(
        "TCD",
        "Trans-cerebellar diameter",
        Structure("cerebellum", View.HEAD, Line, hint="Drag across the cerebellum, outer to outer"),
        possible_mm=(5, 70),
        agreement=0.10,
        code=Code("11863-8", "LN", "Transverse Cerebellar Diameter"),
    ),
)

MEASURES = {measure.name: measure for measure in _ENTRIES}
STRUCTURES = {measure.structure.name: measure.structure for measure in _ENTRIES}
# The measures that an audit compares with a department's own.
REFERENCED = "HC", "BPD", "OFD", "AC", "FL"
