"""Which pictures Teach's model has learnt from. It holds their features, so it goes when one does."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from fetometry.biometry.record import Record
from fetometry.store.database import Database
from fetometry.store.history import picture_key
from fetometry.store.layout import TAUGHT_MODEL

_FACT = "taught from"


def note_pictures_of_model(database: Database, records: Iterable[Record]) -> None:
    database.set_fact(_FACT, json.dumps(sorted(_keys(records))))


def remove_model_of(database: Database, folder: Path, records: Iterable[Record]) -> list[Path]:
    """Remove the model if it has learnt from any of these, and return what was removed."""
    if _keys(records).isdisjoint(json.loads(database.fact(_FACT) or "[]")):
        return []
    removed = [path for path in [folder / TAUGHT_MODEL] if path.is_file()]
    for path in removed:
        path.unlink()
    note_pictures_of_model(database, [])
    return removed


def _keys(records: Iterable[Record]) -> set[str]:
    return {os.fsdecode(picture_key(record)) for record in records}
