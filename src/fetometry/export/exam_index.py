"""`index.html`: every pregnancy and exam of a results folder, under their neutral codes."""

import base64
import hashlib

from markupsafe import Markup

from fetometry.export.pages import FLAG_TITLES, templates
from fetometry.export.service_status import ServiceStatus
from fetometry.export.table import Row

INDEX_COLUMNS = (
    "pregnancy_code",
    "exam_code",
    "visit",
    "scan_date",
    "dates_age_days",
    "age_days",
    "efw_g",
    "efw_centile",
    "ac_centile",
    "flags",
    "report",
)


def render_index(rows: list[Row], service: ServiceStatus | None = None) -> str:
    """From the rows of exams.csv. The page draws only those in view, so any number stay quick."""
    script = templates().get_template("index.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = {
        "columns": INDEX_COLUMNS,
        "flags": list(FLAG_TITLES.items()),
        "rows": [[row.get(column) for column in INDEX_COLUMNS] for row in rows],
    }
    page = templates().get_template("index.html")
    return page.render(data=data, service=service, script=Markup(script), script_digest=digest)
