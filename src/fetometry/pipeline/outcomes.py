"""Measuring many files on the workers, and what comes of each."""

import logging
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record, Status
from fetometry.biometry.site import NO_SITE, Site
from fetometry.pipeline.file_job import FileJob, FileResult, FileTask
from fetometry.pipeline.inputs import Input, Inputs
from fetometry.scans.scanner_report import ScannerReport
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers
from fetometry.workers.runner import Fault, run

_NOT_UNDERSTOOD = "%s: This report is not wholly understood, as %s."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A file's `automatic` records, and those in force. DICOM without an image has none.

    A scanner's report has a `scanner_report`. `image` and `exam` are its ids in the store, and `reused`
    says that it was there already.
    """

    input: Input
    automatic: list[Record]
    records: list[Record]
    scanner_report: ScannerReport | None = None
    image: int | None = None
    exam: int | None = None
    reused: bool = False


def observed(
    outcomes: Generator[Outcome], inputs: Inputs, observer: Observer
) -> Generator[Outcome]:
    """Count each outcome as it passes, and log the files that failed."""
    observer.begin(len(inputs), passed_over=inputs.passed_over)
    with closing(outcomes):
        for outcome in outcomes:
            for record in outcome.records:
                if record.status == Status.FAILED:
                    logger.warning("%s: %s", record.file, record.reason)
            statuses: list[str] = [record.status for record in outcome.records]
            if outcome.scanner_report:
                statuses.append("scanner reports")
                if outcome.scanner_report.problem:
                    logger.warning(
                        _NOT_UNDERSTOOD, outcome.input.file, outcome.scanner_report.problem
                    )
            observer.advance(statuses or ["passed over"], reused=outcome.reused)
            yield outcome


def measure_inputs(
    inputs: Inputs, measurer: Measurer, workers: Workers, site: Site = NO_SITE
) -> Generator[Outcome]:
    """Measure, and store nothing."""
    results = file_results(FileJob(measurer), map(FileTask, inputs), len(inputs), workers)
    with closing(results):
        for item, result in zip(inputs, results, strict=True):
            yield Outcome(
                item, result.records, list(map(site.apply, result.records)), result.scanner_report
            )


def file_results(
    job: FileJob, tasks: Iterable[FileTask], count: int, workers: Workers
) -> Generator[FileResult]:
    # Cores that have no file of their own help with a cine loop.
    job = replace(job, measurer=replace(job.measurer, threads=workers.threads_for(count)))
    with closing(run(job, tasks, count, workers)) as results:
        for task, result in results:
            if isinstance(result, Fault):
                result = job.failure(task.input, result.reason, result.sentence)
            if result.problem:
                logger.warning(_NOT_UNDERSTOOD, task.input.file, result.problem)
            if result.trace:
                logger.debug("%s", result.trace)
            yield result
