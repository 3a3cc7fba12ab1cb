"""Operators' codes. Each is given once, and never changes."""

from collections.abc import Iterable

from fetometry.exams.identity import Pseudonyms
from fetometry.store.database import Database
from fetometry.tables.reading import comparable


def operator_codes(
    database: Database, pseudonyms: Pseudonyms, names: Iterable[str]
) -> dict[str, str]:
    """Return the code for each spelling of a name. New operators get theirs in the order given."""
    codes = {}
    with database.writing():
        for name in dict.fromkeys(names):
            key = operator_key(pseudonyms, name)
            number = database.value("SELECT id FROM operators WHERE name = ?", key)
            codes[name] = f"operator-{number or database.insert('operators', name=key):02d}"
    return codes


def operator_key(pseudonyms: Pseudonyms, name: str) -> str:
    """Return a keyed hash that is the same whatever the name's letter case and punctuation."""
    return pseudonyms.hashed(" ".join(comparable(name).replace("^", " ").replace(",", " ").split()))
