"""Moving the objects that `serve` has acknowledged into their studies' folders, and removing them.

A receiver only leaves a whole file in `layout.ARRIVALS`, so it never waits for the store. The
file is noted in the store before it leaves there, so a kill at any point loses none.
"""

import filecmp
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fetometry.errors import UnreadableError
from fetometry.files import sync_folder
from fetometry.store import layout
from fetometry.store.inbox import Received, State
from fetometry.store.outputs import sha256_of
from fetometry.store.store import Store

if TYPE_CHECKING:
    from fetometry.scans.object_keys import ObjectKeys

FILES_PER_TRANSACTION = 500
_UNREADABLE = "unreadable"
_NO_HEADER = "Its header cannot be read."


class _Arrival(NamedTuple):
    path: Path
    received: Received
    study_uid: str


def file_arrivals(store: Store) -> list[Received]:
    """File all that has arrived, and return it. The same object again is dropped."""
    paths = sorted((store.folder / layout.ARRIVALS).glob("*.dcm"))
    filed = []
    batch: dict[str, _Arrival] = {}
    for path in paths:
        try:
            arrival = _arrival(store, path)
        except FileNotFoundError:  # `forget` files them too.
            continue
        if arrival.received.name in batch or len(batch) == FILES_PER_TRANSACTION:
            filed += _file(store, batch.values())
            batch = {}
        batch[arrival.received.name] = arrival
    return filed + _file(store, batch.values())


def _file(store: Store, arrivals: Iterable[_Arrival]) -> list[Received]:
    moves = []
    for arrival in arrivals:
        with suppress(FileNotFoundError):
            moves += _moves_for(store, arrival)
    if not moves:
        return []
    with store.database.writing():
        moves = [each for each in moves if each.path.exists()]
        for each in moves:
            store.inbox.add(each.received, each.study_uid)
    folders = set()
    for each in moves:
        target = store.folder / each.received.name
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            each.path.replace(target)
        folders |= {target.parent, target.parent.parent, store.folder}
    for folder in folders:
        with suppress(FileNotFoundError):
            sync_folder(folder)
    return [each.received for each in moves]


def _moves_for(store: Store, arrival: _Arrival) -> list[_Arrival]:
    """Drop a repeat. Another version of the object is set aside first, as it was acknowledged."""
    present = store.folder / arrival.received.name
    earlier = store.inbox.get(arrival.received.name) if present.exists() else None
    if earlier is None:
        return [arrival]
    if filecmp.cmp(arrival.path, present, shallow=False):
        arrival.path.unlink()
        return []
    version = store.pseudonyms.hashed(sha256_of(present))
    name = f"{layout.RECEIVED_OTHER}/{earlier.study}/{version}.dcm"
    replaced = Received(name, earlier.study, earlier.patient, earlier.arrived_s, State.REPLACED)
    return [_Arrival(present, replaced, arrival.study_uid), arrival]


def _arrival(store: Store, path: Path) -> _Arrival:
    """Its names are keyed hashes. One under a corrected ID gets new ones, and so replaces nothing."""
    from fetometry.scans.object_keys import object_keys  # pydicom takes 0.15 s to import.

    arrived_s = path.stat().st_mtime
    try:
        keys = object_keys(path)
    except UnreadableError:
        name = f"{layout.RECEIVED_OTHER}/{_UNREADABLE}/{path.name}"
        failure = Received(name, _UNREADABLE, "", arrived_s, State.FAILED, problem=_NO_HEADER)
        return _Arrival(path, failure, "")
    patient = store.pseudonyms.of_id(keys.patient_id)
    study = study_key(store, keys.study_uid, patient)
    state = _state_of(keys)
    top = layout.RECEIVED if state == State.WAITING else layout.RECEIVED_OTHER
    name = f"{top}/{study}/{store.pseudonyms.hashed(keys.instance_uid or path.name)}.dcm"
    return _Arrival(path, Received(name, study, patient, arrived_s, state), keys.study_uid)


def _state_of(keys: ObjectKeys) -> State:
    return State.OWN if keys.is_own else State.WAITING if keys.is_measured else State.OTHER


def study_key(store: Store, study_uid: str, patient: str) -> str:
    """Return the name of the folder for this study, under this hashed patient ID."""
    return store.pseudonyms.hashed(f"{study_uid} {patient}")


def expire(store: Store, before_s: float) -> int:
    """Remove files that came before that Unix time, and return how many. Their results stay."""
    count = 0
    while old := store.inbox.finished_before(before_s, FILES_PER_TRANSACTION):
        with store.database.writing():
            for each in old:
                remove_file(store, each)
                store.inbox.note_expired(each.name)
        count += len(old)
    return count


def remove_file(store: Store, received: Received) -> bool:
    """Remove its file, and its folder if that empties it. Return whether the file was there."""
    path = store.folder / received.name
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    with suppress(OSError):  # The folder holds more.
        os.rmdir(path.parent)
    return True
