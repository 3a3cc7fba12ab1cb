"""Starting the service's parts, and stopping them in turn."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from fetometry.errors import FetometryError
from fetometry.files import remove_partial_files, sync_folder
from fetometry.service.forwarder import Forwarder
from fetometry.service.receiver import Receiver
from fetometry.service.reporter import Reporter
from fetometry.service.settings import Settings
from fetometry.store import layout
from fetometry.store.store import Store
from fetometry.workers.standing import StandingWorkers

POLL_S = 0.2

logger = logging.getLogger(__name__)


def run_service(
    store: Store,
    settings: Settings,
    workers: StandingWorkers,
    stop: threading.Event,
    on_listening: Callable[[int], object],
) -> None:
    """Serve until `stop` is set or the caller is interrupted, and then finish what is in hand.

    The caller holds `as_only_service`.
    """
    arrivals = store.folder / layout.ARRIVALS
    errors: list[BaseException] = []
    with ExitStack() as stack:
        stack.enter_context(closing(workers))
        remove_partial_files(arrivals)
        forwarder = settings.destination and Forwarder(store.outbox, settings.destination, settings)
        reporter = Reporter(store, settings, workers, forwarder.wake if forwarder else lambda: None)
        # Each part is stopped before those that were started ahead of it.
        with ExitStack() as until_started:
            receiver = Receiver(settings, arrivals, reporter.note_arrival)
            until_started.callback(receiver.close)
            stack.callback(reporter.finish)
            if forwarder:
                stack.enter_context(_on_a_thread(forwarder.run, forwarder.stop, errors))
            stack.enter_context(_on_a_thread(reporter.run, reporter.stop, errors))
            stack.push(until_started.pop_all())
        with suppress(KeyboardInterrupt):
            _log_start(settings, receiver.port)
            on_listening(receiver.port)
            while not (errors or stop.wait(POLL_S)):
                pass
        logger.info("Stopping, once what is in hand is finished.")
    if errors:
        raise errors[0]


@contextmanager
def as_only_service(folder: Path) -> Iterator[None]:
    """Hold a lock that the system frees after a kill. SQLite's is the same on every platform."""
    arrivals = folder / layout.ARRIVALS
    arrivals.mkdir(exist_ok=True)
    sync_folder(folder)
    with closing(sqlite3.connect(arrivals / "lock", timeout=1, isolation_level=None)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise FetometryError(
                f"Another 'fetometry serve' is using {folder}; stop it, or choose another folder."
            ) from None
        yield


@contextmanager
def _on_a_thread(
    work: Callable[[], None], stop: Callable[[], None], errors: list[BaseException]
) -> Iterator[None]:
    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()


def _log_start(settings: Settings, port: int) -> None:
    def over(tls: object) -> str:
        return ", over TLS" if tls else ""

    results = "No results are sent"
    if settings.destination:
        results = f"Results go to {settings.destination}{over(settings.sending_tls)}"
    place = f"{settings.ae_title}@{settings.host}:{port}"
    logger.info("Listening as %s%s. %s.", place, over(settings.receiving_tls), results)
