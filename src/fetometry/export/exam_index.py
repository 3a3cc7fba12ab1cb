"""`index.html`: every pregnancy and exam of a results folder."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from markupsafe import Markup

from fetometry.exams.flags import centile_text
from fetometry.export.figures import FLAG_TITLES, NOT_ASSESSED, grams
from fetometry.export.pages import templates
from fetometry.export.service_status import ServiceStatus
from fetometry.export.table import Row
from fetometry.formulas.ranges import weeks_and_days
from fetometry.scans.scan import Patient

_TEXTS = "pregnancy_code", "exam_code", "visit", "fetus", "scan_date", "flags", "report"
# These are sorted by their values, and shown as a report shows them.
_NUMBERS: dict[str, Callable[[Any], str]] = {
    "dates_age_days": weeks_and_days,
    "age_days": weeks_and_days,
    "efw_g": grams,
    "efw_centile": centile_text,
    "ac_centile": centile_text,
}
_COLUMNS = *_TEXTS, "is_assessed", "patient", *_NUMBERS, *(f"{name}_text" for name in _NUMBERS)

type Entry = list[object]


def index_entry(row: Row, identified: Mapping[str, Patient | None]) -> Entry:
    """Return what the index holds of a row of exams.csv.

    Parameters
    ----------
    row : One fetus at one exam.
    identified : By exam code, the patients of the exams that may say whose they are. Plain images
        have None.
    """
    numbers = [row.get(name) for name in _NUMBERS]
    texts = (
        None if value is None else text(value)
        for value, text in zip(numbers, _NUMBERS.values(), strict=True)
    )
    code = str(row["exam_code"])
    patient = _whose(row, identified[code]) if code in identified else None
    # A row that an earlier release published does not say what was assessed.
    assessed = row.get("assessed") or row.get("efw_centile") or row.get("ac_centile")
    is_assessed = assessed not in (None, NOT_ASSESSED)
    return [*map(row.get, _TEXTS), is_assessed, patient, *numbers, *texts]


def _whose(row: Row, patient: Patient | None) -> list[object]:
    """Return the words that find her. Plain images have only a participant's label, or a folder."""
    name = patient and patient.name.replace("^", " ").strip()
    found = name, patient and patient.id, row.get("participant"), row.get("accession")
    return list(dict.fromkeys(filter(None, found))) or [row.get("folder")]


def render_index(entries: list[Entry], service: ServiceStatus | None = None) -> str:
    """From `index_entry`. The page draws only those in view, so any number stay quick."""
    script = templates().get_template("index.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = {"columns": _COLUMNS, "flags": list(FLAG_TITLES.items()), "rows": entries}
    page = templates().get_template("index.html")
    return page.render(data=data, service=service, script=Markup(script), script_digest=digest)
