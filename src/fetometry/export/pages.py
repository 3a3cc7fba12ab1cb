"""The templates of the self-contained pages. All that goes into them is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fetometry import __version__
from fetometry.exams.flags import centile_text
from fetometry.export.figures import FLAG_TITLES, grams, millimetres
from fetometry.formulas.ranges import weeks_and_days


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fetometry.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "weeks": weeks_and_days,
        "centile": centile_text,
        "mm": millimetres,
        "grams": grams,
    }
    environment.globals |= {"version": __version__, "flag_titles": FLAG_TITLES}
    return environment
