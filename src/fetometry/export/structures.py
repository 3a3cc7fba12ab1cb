"""structures.csv: the sizes of every mask that `segment` has made in a results folder."""

import json
import os

from fetometry.export.table import STRUCTURE_COLUMNS, Row, csv_bytes
from fetometry.store.layout import STRUCTURES_CSV
from fetometry.store.outputs import StagedFile
from fetometry.store.store import Store


def save_structure_rows(store: Store, name: str, rows: list[Row]) -> None:
    store.database.insert("structures", name=os.fsencode(name), rows=json.dumps(rows))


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
                rows = (row for stored in page for row in json.loads(stored["rows"]))
                file.write(csv_bytes(STRUCTURE_COLUMNS, rows, header=False))
        store.outputs.write_latest([StagedFile.of(STRUCTURES_CSV, path)], revision)
