"""Rows of manifests that are kept for files to come."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from fetometry.store.database import Database
from fetometry.store.listings import Listing


@dataclass(frozen=True)
class Giving:
    """One giving of a manifest: its turn and name, its folder, and the folder of that call's inputs."""

    turn: int
    source: str
    folder: str
    root: str


class ManifestRows:
    """A row is known by its `key`, so a later one replaces it. Changes are in the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def are_any(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM manifest_rows LIMIT 1"))

    def keep(self, giving: Giving, key: str, participant: str, row: object) -> None:
        self._database.insert(
            "manifest_rows",
            key=json.dumps(key),
            participant=participant,
            giving=json.dumps(vars(giving)),
            row=json.dumps(row),
        )

    def remove(self, key: str) -> None:
        self._database.rows("DELETE FROM manifest_rows WHERE key = ?", json.dumps(key))

    def by_giving(self) -> dict[Giving, dict[str, Any]]:
        """Return each row by its key, the latest giving first."""
        rows: dict[str, dict[str, Any]] = defaultdict(dict)
        for row in self._database.rows("SELECT * FROM manifest_rows"):
            rows[row["giving"]][json.loads(row["key"])] = json.loads(row["row"])
        givings = {Giving(**json.loads(text)): own for text, own in rows.items()}
        return dict(sorted(givings.items(), key=lambda item: -item[0].turn))

    def name(self, participant: str) -> bool:
        statement = "SELECT 1 FROM manifest_rows WHERE participant = ? LIMIT 1"
        return bool(participant and self._database.rows(statement, participant))

    def remove_of(self, participant: str) -> int:
        """Remove the rows that name her, and return their number."""
        statement = "DELETE FROM manifest_rows WHERE participant = ?1 AND ?1 != '' RETURNING 1"
        return len(self._database.rows(statement, participant))

    def remove_with(self, erased: list[Listing]) -> None:
        """Remove the rows that were only these erased listings', and those of anyone who has no others."""
        if keys := {key for listing in erased for key in listing.keys}:
            statement = "SELECT DISTINCT value FROM listings, json_each(said, '$.keys')"
            for key in keys - {row[0] for row in self._database.rows(statement)}:
                self.remove(key)
        for participant in {listing.participant for listing in erased}:
            if not self._database.rows(
                "SELECT 1 FROM listings WHERE participant = ? LIMIT 1", participant
            ):
                self.remove_of(participant)
