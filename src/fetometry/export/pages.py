"""The templates of the self-contained pages. All that goes into them is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fetometry import __version__
from fetometry.exams.exam import Flag
from fetometry.exams.flags import centile_text
from fetometry.formulas.ranges import weeks_and_days

FLAG_TITLES = {
    Flag.BELOW_3RD: "Under the 3rd centile",
    Flag.DISCORDANT: "Discordant weights",
    Flag.SLOWING: "Growth slowing",
    Flag.SMALL_HEAD: "Small head",
    Flag.LARGE_HEAD: "Large head",
    Flag.SHORT_FEMUR: "Short femur",
    Flag.BELOW_10TH: "Under the 10th centile",
    Flag.ABOVE_90TH: "Over the 90th centile",
    Flag.CHECK_MEASUREMENT: "Check measurement",
    Flag.MULTIPLE: "Twins or more",
}


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fetometry.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"weeks": weeks_and_days, "centile": centile_text}
    environment.globals |= {"version": __version__, "flag_titles": FLAG_TITLES}
    return environment
