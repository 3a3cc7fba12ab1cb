"""What a scanner's report holds besides sizes. fetometry carries these, and judges none."""

from dataclasses import dataclass, field
from enum import Enum

_RATIO = {"1": 1.0, "{ratio}": 1.0, "ratio": 1.0, "{pi}": 1.0, "{ri}": 1.0}
_PER_MINUTE = dict.fromkeys(("{h.b.}/min", "{beats}/min", "{beat}/min", "/min", "bpm"), 1.0)
_CM_PER_SECOND = {"cm/s": 1.0, "mm/s": 0.1, "m/s": 100.0}
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0}


class Vessel(Enum):
    """By its SNOMED CT code."""

    UMBILICAL = "50536004"
    MIDDLE_CEREBRAL = "17232002"
    UTERINE = "91079009"


@dataclass(frozen=True)
class Observation:
    """`name` is its column, and `loinc` its code. `per_unit` converts each UCUM unit to ours, `unit`.

    One that `is_shared` is the mother's or the whole uterus's, and so holds for every fetus.
    """

    name: str
    title: str
    loinc: str
    unit: str = ""
    per_unit: dict[str, float] = field(default_factory=lambda: _RATIO)
    vessel: Vessel | None = None
    side: str | None = None
    is_shared: bool = False


def _uterine(name: str, title: str, side: str | None) -> Observation:
    return Observation(name, title, "12008-9", vessel=Vessel.UTERINE, side=side, is_shared=True)


_ENTRIES = (
    Observation("umbilical_pi", "Umbilical artery PI", "12008-9", vessel=Vessel.UMBILICAL),
    Observation("umbilical_ri", "Umbilical artery RI", "12023-8", vessel=Vessel.UMBILICAL),
    Observation("umbilical_sd_ratio", "Umbilical artery S/D", "12144-2", vessel=Vessel.UMBILICAL),
    Observation("mca_pi", "Middle cerebral artery PI", "12008-9", vessel=Vessel.MIDDLE_CEREBRAL),
    Observation("mca_ri", "Middle cerebral artery RI", "12023-8", vessel=Vessel.MIDDLE_CEREBRAL),
    Observation(
        "mca_psv_cm_s",
        "Middle cerebral artery peak velocity",
        "11726-7",
        "cm/s",
        _CM_PER_SECOND,
        Vessel.MIDDLE_CEREBRAL,
    ),
    _uterine("uterine_pi", "Uterine artery PI", None),
    _uterine("uterine_left_pi", "Left uterine artery PI", "left"),
    _uterine("uterine_right_pi", "Right uterine artery PI", "right"),
    Observation("afi_mm", "Amniotic fluid index", "11627-7", "mm", MM_PER_UNIT, is_shared=True),
    Observation("heart_rate_bpm", "Heart rate", "11948-7", "a minute", _PER_MINUTE),
    Observation("nt_mm", "Nuchal translucency", "33069-6", "mm", MM_PER_UNIT),
    Observation("cervix_mm", "Cervix length", "11961-0", "mm", MM_PER_UNIT, is_shared=True),
)
OBSERVATIONS = {observation.name: observation for observation in _ENTRIES}
