"""The entry point: the commands, and errors as one sentence with an exit status."""

import os
import sys
import warnings

import click

from fetometry import __version__
from fetometry.cli.measuring import measure, review
from fetometry.cli.reporting import report
from fetometry.cli.segmenting import demo, evaluate, segment, sheet, train
from fetometry.errors import FetometryError, UsageError


@click.group(
    commands=[demo, measure, report, review, segment, train, evaluate, sheet],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="fetometry %(version)s")
def commands() -> None:
    """Find the fetus in 2D ultrasound and measure it. Research software, not a medical device.

    An INPUT is an image, a DICOM file, a video, or a folder to search at every depth.
    """


def main() -> None:
    # Every core gets a worker, so NumPy's own threads would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        commands(prog_name="fetometry")
    except (FetometryError, OSError) as error:
        from fetometry.cli.progress import say

        if isinstance(error, OSError):
            place, cause = error.filename or "the results", error.strerror or error
            say(f"Cannot write {place} ({cause}); mend that and run the command again.")
        else:
            say(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
