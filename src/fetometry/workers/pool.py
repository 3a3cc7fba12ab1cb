"""Where jobs run: a process for each core, or a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import cv2

from fetometry.errors import FetometryError, UsageError

CLUSTER_WAIT_S = 15
# Windows cannot wait on more processes than this.
MAX_WINDOWS_WORKERS = 61
MAX_THREADS = 4
PARENT_POLL_S = 0.2


def usable_cores() -> int:
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """`jobs` defaults to every core. `background` workers give way to the program that waits.

    With `in_process`, none is started, and the caller does the work.
    """

    jobs: int | None = None
    scheduler: str | None = None
    background: bool = False
    in_process: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UsageError(f"{self.jobs!r} is no number of workers; give 1 or more.")

    def threads_for(self, tasks: int) -> int:
        """How many cores there are to each of so many tasks."""
        cores = 1 if self.scheduler else self.jobs or usable_cores()
        return min(max(cores // max(tasks, 1), 1), MAX_THREADS)

    @contextmanager
    def started(self, tasks: int) -> Iterator[tuple[Executor, int]]:
        """An executor, and how many tasks it runs at once."""
        with _cluster(self.scheduler) if self.scheduler else self._processes(tasks) as running:
            yield running

    @contextmanager
    def _processes(self, tasks: int) -> Iterator[tuple[Executor, int]]:
        count = min(self.jobs or usable_cores(), tasks)
        if sys.platform == "win32":
            count = min(count, MAX_WINDOWS_WORKERS)
        threads = cv2.getNumThreads()
        others = set(multiprocessing.active_children())
        pool = process_pool(count, self.background)
        try:
            yield pool, count
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
        finally:
            pool.shutdown()
            cv2.setNumThreads(threads)


def process_pool(count: int, background: bool) -> Executor:
    """Python's own `forkserver` and `spawn` run the caller's script again in each worker.

    A script with no `if __name__ == "__main__"` could then not measure a folder, so neither is used.
    """
    # Forking spares each worker the imports, but is safe only on Linux and without threads.
    if sys.platform == "linux" and threading.active_count() == 1:
        cv2.setNumThreads(1)
        context = multiprocessing.get_context("fork")
        return ProcessPoolExecutor(count, context, _prepare, (background,))
    import loky

    return loky.ProcessPoolExecutor(count, initializer=_prepare, initargs=(background,))


def _prepare(background: bool) -> None:
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # pydicom warns of every oddity in a header, and quotes it.
    warnings.simplefilter("ignore")
    if background and hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "win32":
        parent.join()
    else:
        while os.getppid() == parent.pid:
            time.sleep(PARENT_POLL_S)
    os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "--scheduler needs Dask; install fetometry with its 'cluster' extra."
        ) from None
    try:
        client = Client(address, timeout=CLUSTER_WAIT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise FetometryError(
            f"No Dask scheduler answers at {address}; check the address."
        ) from error
    with client:
        threads = sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False), max(threads, 2)  # type: ignore[no-untyped-call]
