"""The one runner: a job over many items, in order, with bounded memory and contained crashes."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from typing import TypeVar

from fetometry.errors import FetometryError
from fetometry.pipeline.workers import Workers

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_BATCH = 12
BATCHES_AHEAD = 4


def run(
    job: Callable[[Item], Result],
    items: Sequence[Item],
    workers: Workers,
    *,
    crashed: Callable[[Item, str], Result],
) -> Generator[Result, None, None]:
    """An item that kills its worker, or that raises an unforeseen error, gets `crashed`'s result.

    An OSError, such as a full disk, is no fault of the item, and stops the run.
    """
    position = 0
    while position < len(items):
        suspects = yield from _until_a_crash(job, items, position, workers)
        # Any task in flight may have broken the pool, so each is tried again with no other.
        position = suspects.start
        while position < suspects.stop:
            with workers.started(1) as (executor, _):
                while position < suspects.stop:
                    future = executor.submit(job, items[position])
                    position += 1
                    error = _fault(future)
                    yield (
                        crashed(items[position - 1], type(error).__name__)
                        if error
                        else future.result()
                    )
                    if error:
                        break


def _until_a_crash(
    job: Callable[[Item], Result], items: Sequence[Item], position: int, workers: Workers
) -> Generator[Result, None, range]:
    """Yield results from `position` on, and return the positions that were in flight at a crash."""
    with workers.started(len(items) - position) as (executor, width):
        pending: deque[Future[list[Result]]] = deque()
        submitted = position
        while position < len(items):
            with suppress(BrokenExecutor):
                while submitted < len(items) and len(pending) < BATCHES_AHEAD * width:
                    # Batches start small for a quick first result, and end small to finish together.
                    size = min(
                        MAX_BATCH,
                        1 + submitted // width,
                        1 + (len(items) - submitted) // (3 * width),
                    )
                    pending.append(executor.submit(_each, job, items[submitted : submitted + size]))
                    submitted += size
            if not pending or _fault(pending[0]):
                return range(position, submitted)
            results = pending.popleft().result()
            position += len(results)
            yield from results
    return range(position, position)


def _each(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [job(item) for item in items]


def _fault(future: Future[Result]) -> BaseException | None:
    try:
        error = future.exception()
    except CancelledError:
        raise FetometryError(
            "The cluster dropped the job; run the same command again to carry on."
        ) from None
    if isinstance(error, OSError | FetometryError):
        raise error
    return error
