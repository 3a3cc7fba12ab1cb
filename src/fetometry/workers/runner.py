"""The one runner: a job over many items, in order, with bounded memory and contained faults."""

import logging
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from fetometry.errors import FetometryError
from fetometry.reasons import Reason
from fetometry.workers.pool import Workers

MAX_BATCH = 12
BATCHES_AHEAD = 4
# Results are committed this often, which is also the most work that a kill can lose.
COMMIT_EVERY_S = 0.3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fault:
    """An item killed its worker, or met a bug. `trace` is for `--verbose`, and may hold a path."""

    reason: Reason
    sentence: str
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> Fault:
        name = type(error).__name__
        # KilledWorker is Dask's, which need not be installed.
        has_died = isinstance(error, BrokenExecutor | MemoryError) or name == "KilledWorker"
        reason = Reason.CRASHED if has_died else Reason.BUG
        return cls(reason, reason.sentence(error=name), "".join(traceback.format_exception(error)))


def run[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], count: int, workers: Workers
) -> Generator[tuple[Item, Result | Fault]]:
    """Yield each of the `count` items with its result. Items are taken only as they are needed.

    An OSError, such as a full disk, is no fault of the item, and stops the run.
    """
    if workers.in_process:
        for item in items:
            # As on the workers: pydicom warns of every oddity in a header, and quotes it.
            with warnings.catch_warnings(action="ignore"):
                results = _each(job, [item])
            yield from _logged([item], results)
        return
    remaining = iter(items)
    while count:
        count, suspects = yield from _until_a_crash(job, remaining, count, workers)
        # Any task in flight may have broken the pool, so each is tried again with no other.
        while suspects:
            yield from _one_at_a_time(job, suspects, workers)


def in_batches[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield what has come since the last batch, as often as is worth a transaction."""
    batch = []
    started = time.monotonic()
    for item in items:
        batch.append(item)
        if time.monotonic() - started > COMMIT_EVERY_S:
            yield batch
            batch = []
            started = time.monotonic()
    if batch:
        yield batch


def _until_a_crash[Item, Result](
    job: Callable[[Item], Result], items: Iterator[Item], count: int, workers: Workers
) -> Generator[tuple[Item, Result | Fault], None, tuple[int, deque[Item]]]:
    """Returns how many items were not started, and those that were in flight at a crash."""
    with workers.started(count) as (executor, width):
        batches: deque[list[Item]] = deque()
        futures: deque[Future[list[Result | Fault]]] = deque()
        started = 0
        while batches or started < count:
            with suppress(BrokenExecutor):
                while started < count and len(batches) < BATCHES_AHEAD * width:
                    # Batches start small for a quick first result, and end small to finish together.
                    rising = 1 + started // width
                    falling = 1 + (count - started) // (3 * width)
                    size = min(MAX_BATCH, rising, falling)
                    batches.append(list(islice(items, size)))
                    started += size
                    futures.append(executor.submit(_each, job, batches[-1]))
            if len(futures) < len(batches) or _failure(futures[0]):
                break
            yield from _logged(batches.popleft(), futures.popleft().result())
    return count - started, deque(item for batch in batches for item in batch)


def _one_at_a_time[Item, Result](
    job: Callable[[Item], Result], items: deque[Item], workers: Workers
) -> Iterator[tuple[Item, Result | Fault]]:
    """Take from `items` up to and including the first that breaks the pool."""
    with workers.started(1) as (executor, _):
        while items:
            batch = [items.popleft()]
            future = executor.submit(_each, job, batch)
            if error := _failure(future):
                yield from _logged(batch, [Fault.of(error)])
                return
            yield from _logged(batch, future.result())


def _each[Item, Result](job: Callable[[Item], Result], items: list[Item]) -> list[Result | Fault]:
    results: list[Result | Fault] = []
    for item in items:
        try:
            results.append(job(item))
        except OSError, FetometryError:
            raise
        except Exception as error:
            results.append(Fault.of(error))
    return results


def _logged[Item, Result](
    items: list[Item], results: list[Result | Fault]
) -> Iterator[tuple[Item, Result | Fault]]:
    for item, result in zip(items, results, strict=True):
        if isinstance(result, Fault):
            logger.debug("%s", result.trace)
        yield item, result


def _failure[Result](future: Future[list[Result | Fault]]) -> BaseException | None:
    try:
        error = future.exception()
    except CancelledError:
        raise FetometryError(
            "The cluster dropped the job; run the same command again to carry on."
        ) from None
    if isinstance(error, OSError | FetometryError):
        raise error
    return error
