"""Removing an exam or a patient from a results folder, so that no bytes of her are left in it."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.exams.assessment import exams_by_woman
from fetometry.exams.facts import exam_code
from fetometry.exams.identity import links_visits
from fetometry.export.publishing import export_exams, published_site
from fetometry.export.results import export_results
from fetometry.export.structures import export_structures
from fetometry.pipeline.arrivals import file_arrivals, remove_file, study_key
from fetometry.pipeline.refreshing import refresh
from fetometry.store import layout
from fetometry.store.erasing import Traces, erase_rows, traces_of
from fetometry.store.inbox import Received, State
from fetometry.store.outputs import sha256_of
from fetometry.store.participants import Participants
from fetometry.store.store import Store
from fetometry.store.taught_model import remove_model_of
from fetometry.store.version_1 import strike_from_files
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers

# A run that is alive puts a staged file in its place sooner than this.
STAGED_FOR_AT_MOST_S = 600
_TABLES = layout.RESULTS_CSV, layout.RESULTS_JSONL, layout.EXAMS_CSV, layout.STRUCTURES_CSV


@dataclass(frozen=True)
class Forgotten:
    """What `forget` removed. `kept` are files about her that the user has edited, and so stay."""

    exam_codes: list[str]
    images: int
    dates_rows: int
    files: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)


def exams_of_patient(store: Store, patient_id: str) -> list[int]:
    """Return the exams under this ID, or refuse one that is more than one woman's."""
    file_arrivals(store)
    hashed = store.pseudonyms.of_id(patient_id)
    exams = store.exams.under_id(hashed)
    women = exams_by_woman(store.patients.load(hashed).facts.exams)
    is_shared = len(women) > 1 or (len(exams) > 1 and not links_visits(hashed))
    exams, are_several = Participants(store.database, store.pseudonyms).under_id(
        patient_id.strip(), exams
    )
    if is_shared or are_several:
        codes = ", ".join(map(exam_code, exams[:20])) + (" and more" if exams[20:] else "")
        raise UsageError(f"More than one woman may have this ID ({codes}); forget hers by --exam.")
    has_rows = store.statements.name_patient(hashed) or store.manifest_rows.name(patient_id.strip())
    if not (exams or has_rows or _received_under(store, hashed)):
        raise UsageError(f"{store.folder} has no patient with this ID; check it, or use --exam.")
    return exams


def forget_exams(store: Store, exams: list[int], patient_id: str | None = None) -> Forgotten:
    """Remove these exams and, with `patient_id`, the rows of dates and received files that name her."""
    store.outputs.refuse_to_lose(*(name for name in _TABLES if not store.outputs.is_foreign(name)))
    file_arrivals(store)
    with store.database.writing():
        links = list(dict.fromkeys(filter(None, map(store.exams.link, exams))))
        traces = traces_of(store.database, exams)
        # The files go first, so that a run that is killed here can be made again.
        removed, kept = _remove_files(store, traces)
        removed += _remove_received(store, traces, patient_id)
        removed += remove_model_of(store.database, store.folder, traces.records)
        strike_from_files(store.folder, traces)
        erase_rows(store.database, traces)
        patients = [link for link in links if not store.exams.linked(link)]
        patients += [store.pseudonyms.of_id(patient_id)] if patient_id else []
        dates_rows = sum(map(store.statements.clear_patient, dict.fromkeys(patients)))
        dates_rows += store.manifest_rows.remove_of((patient_id or "").strip())
    _publish_without_her(store, links)
    with store.database.writing():
        for link in patients:
            store.changes.settle(store.changes.mark_of(link) or 0)
    # Pages that were freed or rearranged before `secure_delete` was set may still hold her.
    store.database.rows("VACUUM")
    return Forgotten(list(map(exam_code, exams)), len(traces.images), dates_rows, removed, kept)


def _remove_files(store: Store, traces: Traces) -> tuple[list[Path], list[Path]]:
    removed = []
    kept = []
    for name, hashes in (traces.outputs | _audit_files(store, traces)).items():
        path = store.folder / name
        if not path.is_file():
            continue
        present = sha256_of(path)
        if present in hashes and store.outputs.remove(name):
            removed.append(path)
        # Otherwise a later patient's picture has taken that name, or the user has changed it.
        elif not store.outputs.wrote(name, present):
            kept.append(path)
    # It has the last run's paths and dates.
    (store.folder / layout.RUN_FILE).unlink(missing_ok=True)
    half_received = (store.folder / layout.ARRIVALS).glob("*.part")
    for staged in (*(store.folder / layout.STAGING).glob("*/*"), *half_received):
        with suppress(FileNotFoundError):
            if time.time() - os.path.getmtime(staged) > STAGED_FOR_AT_MOST_S:
                staged.unlink()
    return removed, kept


def _received_under(store: Store, hashed_id: str) -> list[Received]:
    return store.inbox.of_patient(hashed_id) if links_visits(hashed_id) else []


def _remove_received(store: Store, traces: Traces, patient_id: str | None) -> list[Path]:
    """Remove all that `serve` has of her studies, measured or not, and return those files."""
    images = {image.id for image in traces.images}
    studies = store.inbox.studies_of(images)
    for image in traces.images:
        if study_uid := image.header.study_uid:
            studies.add(study_key(store, study_uid, image.identity.patient_id))
    hers = [
        each
        for study in sorted(studies)
        for each in store.inbox.of_study(study)
        # Two women can share a study and an ID.
        if each.state != State.MEASURED or each.image in images
    ]
    if patient_id:
        hers += _received_under(store, store.pseudonyms.of_id(patient_id))
    removed = []
    for each in dict.fromkeys(hers):
        if remove_file(store, each):
            removed.append(store.folder / each.name)
        store.inbox.remove(each)
        if each.state == State.FAILED and each.image and each.image not in images:
            store.images.remove(each.image)
    return removed


def _audit_files(store: Store, traces: Traces) -> dict[str, set[str]]:
    """Return the audit's files that show her among the largest disagreements."""
    names = layout.AUDIT_PAGE, layout.DISAGREEMENTS_CSV
    paths = {name: store.folder / name for name in names if (store.folder / name).is_file()}
    return {
        name: {sha256_of(path)}
        for name, path in paths.items()
        if traces.are_named_in(path.read_bytes())
    }


def _publish_without_her(store: Store, links: list[str]) -> None:
    """Write again the tables that there are, each with the site file that it was last written with."""
    if store.outputs.wrote_any(layout.EXAMS_CSV):
        store.site = published_site(store)
        refresh(store, Workers(in_process=True), Observer(), links)
        export_exams(store)
    if store.outputs.wrote_any(layout.RESULTS_JSONL):
        store.site = published_site(store, "results site")
        export_results(store)
    if store.outputs.wrote_any(layout.STRUCTURES_CSV):
        export_structures(store)
