"""One self-contained HTML page for an exam."""

import base64
import io
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from PIL import Image

from fetometry import __version__
from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.record import Record
from fetometry.export.charts import plot
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.exam import WEIGHT, Exam
from fetometry.obstetrics.formulas import Formula
from fetometry.obstetrics.weight import HADLOCK_SPREAD

PICTURE_WIDTH = 720
TITLES = {name: measure.title for name, measure in MEASURES.items()} | {WEIGHT: "Estimated weight"}


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("fetometry.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"weeks": weeks_and_days, "centile": _centile}
    return environment.get_template("report.html")


def _centile(value: float) -> str:
    if value < 1:
        return "<1"
    if value > 99:
        return ">99"
    # A decimal matters only near the lines that clinicians act on.
    return f"{value:.0f}" if 12 < value < 88 else f"{value:.1f}"


def embedded(picture: Image.Image, *, aspect: float) -> str:
    """A data URL, at print size and with square pixels."""
    width = min(picture.width, PICTURE_WIDTH)
    height = max(round(width * aspect * picture.height / picture.width), 1)
    resized = picture.convert("RGB").resize((width, height), Image.Resampling.HAMMING)
    buffer = io.BytesIO()
    resized.save(buffer, "JPEG", quality=85, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def render_report(exam: Exam, pictures: dict[str | None, str], *, identify: bool = False) -> str:
    """`pictures` are data URLs by image code. Only `identify` lets a path or UID into the page."""
    declined: dict[str | None, list[Record]] = {}
    for record in exam.records:
        if not record.measurements:
            declined.setdefault(record.reason, []).append(record)
    return _template().render(
        exam=exam,
        pictures=pictures,
        declined=declined,
        left_out={
            record.image_code: why.sentence()
            for size in exam.sizes.values()
            for record, why in size.left_out
        },
        plots={name: plot(rank, exam.age_by_dates_days or 0) for name, rank in exam.ranks.items()},
        names=TITLES,
        Formula=Formula,
        weight_spread=HADLOCK_SPREAD,
        identify=identify,
        version=__version__,
    )
