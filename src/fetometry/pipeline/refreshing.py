"""Bringing stale patients up to date: what their outputs lack is taken in, and they are published."""

from collections.abc import Collection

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
    stale = store.changes.stale_links() if links is None else links
    # With no scheduler, so that crops and names stay on this machine.
    local = Workers(workers.jobs, in_process=workers.in_process or len(stale) <= FEW_PATIENTS)
    complete_patients(store, stale, local)
    if links is None:
        # An exam of version 1 may just have been given to its patient.
        stale = store.changes.stale_links()
    return publish(store, stale, local, observer)


def links_to_publish(store: Store, passed_over: Collection[str] = ()) -> list[str]:
    """Return a few of the latest stale patients, but none of whom `serve` awaits more images."""
    with store.database.reading():
        held = store.inbox.held_links().union(passed_over)
        stale = store.changes.stale_links(latest=FEW_PATIENTS + len(held))
    return [link for link in stale if link not in held][-FEW_PATIENTS:]
