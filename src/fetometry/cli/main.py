"""The entry point: the commands, and errors as one sentence with an exit status."""

import gc
import logging
import os
import signal
import sys
import warnings

import click

from fetometry import __version__
from fetometry.cli import options
from fetometry.cli.biometry_commands import audit, forget, measure, report, review
from fetometry.cli.mask_commands import demo, evaluate, segment, sheet, train
from fetometry.cli.progress import MessageHandler
from fetometry.cli.serve_command import serve
from fetometry.errors import FetometryError, UsageError
from fetometry.reasons import Reason

# At Python's default of 700 new objects, the collector walks every import over and over.
COLLECT_EVERY_OBJECTS = 50_000

logger = logging.getLogger("fetometry")


@click.group(
    commands=[
        options.verbose(command)
        for command in (
            demo,
            measure,
            report,
            forget,
            audit,
            review,
            serve,
            segment,
            train,
            evaluate,
            sheet,
        )
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="fetometry %(version)s")
@options.verbose
def commands() -> None:
    """Find the fetus in 2D ultrasound and measure it. Research software, not a medical device.

    An INPUT is an image, a DICOM file, a video, or a folder to search at every depth.
    """


def main() -> None:
    # Every core gets a worker, so NumPy's own threads would only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(COLLECT_EVERY_OBJECTS)
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logger.addHandler(MessageHandler())
    logger.propagate = False
    # As an exception, being told to stop lets the tables be exported first.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        commands(prog_name="fetometry")
    except Exception as error:
        logger.debug("The traceback:", exc_info=error)
        logger.error("%s", _explanation(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        # Collecting the libraries' objects as Python exits takes a tenth of a one-scan run.
        gc.freeze()


def _explanation(error: Exception) -> str:
    if isinstance(error, FetometryError):
        return str(error)
    if isinstance(error, OSError):
        place = error.filename2 or error.filename or "the results"
        return f"Cannot write {place} ({error.strerror or error}); mend that and run the command again."
    return Reason.BUG.sentence(error=type(error).__name__)
