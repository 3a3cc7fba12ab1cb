"""Bringing stale patients up to date: what their outputs lack is taken in, and they are published."""

from fetometry.export.publishing import publish
from fetometry.pipeline.completing import complete_patients
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers

# Starting workers takes longer than publishing this many patients.
FEW_PATIENTS = 4


def refresh(
    store: Store, workers: Workers, observer: Observer, links: list[str] | None = None
) -> list[int]:
    """Publish the patients with these `links`, or every stale one, and return their exams' ids."""
    # Crops and names stay on this machine.
    workers = Workers(workers.jobs, in_process=workers.in_process)
    stale = store.changes.stale_links() if links is None else links
    if len(stale) <= FEW_PATIENTS:
        workers = Workers(in_process=True)
    complete_patients(store, stale, workers)
    # An exam of version 1 may just have been given to its patient.
    return publish(
        store, store.changes.stale_links() if links is None else links, workers, observer
    )
