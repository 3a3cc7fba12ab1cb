"""structures.csv: the sizes of every mask that `segment` has made, or Teach has accepted."""

import json
import os

from fetometry.export.table import STRUCTURE_COLUMNS, Row, csv_bytes
from fetometry.store.layout import STRUCTURES_CSV, TAUGHT_MASKS
from fetometry.store.outputs import StagedFile
from fetometry.store.store import Store

# What a row from before Teach had sizes leaves unsaid.
_EARLIER: Row = {"source": "segment"}


def save_structure_rows(store: Store, name: str, rows: list[Row]) -> None:
    """`name` is an input's among the masks, or the file of a mask that was accepted."""
    store.database.insert("structures", name=os.fsencode(name), rows=json.dumps(rows))


def remove_structure_rows(store: Store, name: str) -> None:
    store.database.rows("DELETE FROM structures WHERE name = ?", os.fsencode(name))


def taught_structure_rows(store: Store) -> dict[str, list[Row]]:
    """Return those of the accepted masks, by file."""
    # The character after a slash is 0.
    bounds = f"{TAUGHT_MASKS}/".encode(), f"{TAUGHT_MASKS}0".encode()
    stored = store.database.rows("SELECT * FROM structures WHERE name > ? AND name < ?", *bounds)
    named = {os.fsdecode(each["name"]): json.loads(each["rows"]) for each in stored}
    return {name: rows for name, rows in named.items() if name.endswith(".png")}


def export_structures(store: Store) -> None:
    revision = store.database.revise()
    statement = "SELECT name, rows FROM structures WHERE name > ? ORDER BY name LIMIT 1000"
    with store.outputs.staging() as staging:
        path = staging.new_file()
        with path.open("wb") as file:
            file.write(csv_bytes(STRUCTURE_COLUMNS, []))
            last = b""
            while page := store.database.rows(statement, last):
                last = page[-1]["name"]
                rows = (_EARLIER | row for stored in page for row in json.loads(stored["rows"]))
                file.write(csv_bytes(STRUCTURE_COLUMNS, rows, header=False))
        store.outputs.write_latest([StagedFile.of(STRUCTURES_CSV, path)], revision)
