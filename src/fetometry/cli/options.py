"""Arguments and options that several commands share."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

# The library reports what is missing or unreadable, and carries on with the rest.
PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, file_okay=False)

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
folder = click.option(
    "-o", "--output", type=FOLDER, metavar="DIR", required=True, help="The results folder."
)
file = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    help="The file to write.",
)
model = click.option(
    "--model",
    metavar="FILE",
    help="A model from 'train', or 'paper' for the bundled one of that kind.",
)
site = click.option(
    "--site",
    type=PATH,
    metavar="FILE",
    help="Adjust the values to a department's, by the site.json of its audit.",
)
manifest = click.option(
    "--manifest",
    type=PATH,
    metavar="TABLE",
    help="What is known of each file: participant, scan_date, lmp, mm_per_px, and your own columns.",
)
dates = click.option(
    "--dates", type=PATH, metavar="FILE", help="A table of many exams' dates, and their links."
)


def choice[Command: Callable[..., Any]](
    name: str, *choices: str, help: str
) -> Callable[[Command], Command]:
    """The first choice is the default."""
    kind = click.Choice(choices, case_sensitive=False)
    return click.option(name, type=kind, default=choices[0], show_default=True, help=help)


charts = click.option(
    "--charts",
    metavar="NAME|FILE",
    help="The growth charts: intergrowth, hadlock, who, fmf, or a table of your own. "
    "Default: those that DIR was last given, or intergrowth.",
)


def scale[Command: Callable[..., Any]](command: Command) -> Command:
    table = click.option(
        "--scale-table",
        type=PATH,
        metavar="FILE",
        help="A CSV or Excel table with the columns file and mm_per_px.",
    )
    one = click.option(
        "--mm-per-px", type=float, metavar="X", help="The pixel size of one plain image."
    )
    ruler = click.option(
        "--ruler",
        type=float,
        metavar="MM",
        help="Take each picture's scale from its ruler, whose long ticks are this far apart.",
    )
    return one(table(ruler(command)))


def workers[Command: Callable[..., Any]](command: Command) -> Command:
    cluster = click.option(
        "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
    )
    jobs = click.option(
        "--jobs",
        type=click.IntRange(1),
        metavar="N",
        help="Worker processes. Default: one for each core.",
    )
    return jobs(cluster(command))


def verbose[Command: Callable[..., Any]](command: Command) -> Command:
    def show_tracebacks(context: click.Context, option: click.Parameter, is_on: bool) -> None:
        if is_on:
            logging.getLogger("fetometry").setLevel(logging.DEBUG)

    return click.option(
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=show_tracebacks,
        help="Show the traceback of whatever fails. It may hold paths.",
    )(command)
