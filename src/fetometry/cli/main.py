"""The entry point: the commands, and errors as one sentence with an exit status."""

import os
import sys
import warnings
from typing import Annotated

import typer

from fetometry import __version__
from fetometry.cli import measuring, reporting, segmenting
from fetometry.errors import FetometryError, UsageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    segmenting.demo,
    measuring.measure,
    reporting.report,
    measuring.review,
    segmenting.segment,
    segmenting.train,
    segmenting.evaluate,
    segmenting.sheet,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fetometry {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find the fetus in 2D ultrasound and measure it. Research software, not a medical device."""


def main() -> None:
    # Every core gets a worker, so NumPy's own threads would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="fetometry")
    except (FetometryError, OSError) as error:
        from fetometry.cli.progress import say

        if isinstance(error, OSError):
            say(
                f"Cannot write {error.filename or 'the results'} ({error.strerror or error}); "
                "mend that and run the command again."
            )
        else:
            say(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
