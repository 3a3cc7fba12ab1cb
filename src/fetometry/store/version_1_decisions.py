"""Reading version 1's `decisions.jsonl`. While a line of it is unreadable, it can still be mended."""

import hashlib
import json
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fetometry.biometry.decision import Decision
from fetometry.errors import FetometryError
from fetometry.store.changes import Changes
from fetometry.store.database import Database
from fetometry.store.version_1 import DECISIONS_FILE, MALFORMED

_DIGEST = "[0-9a-f]{20}"
# A damaged line end joins two decisions.
_NEXT_DECISION = re.compile(r'(?<=.)(?=\{"name": )')
_STRUCTURE_IN = {"head": "head", "abdomen": "abdomen", "femur": "femur", "sagittal": "crown-rump"}
_BAD_BYTE = "\N{REPLACEMENT CHARACTER}"

logger = logging.getLogger(__name__)


def has_unreadable_decisions(database: Database) -> bool:
    return bool(database.fact("unreadable decisions"))


def import_decisions(database: Database, folder: Path) -> None:
    """Take in the lines that the store lacks, and name those that cannot be read."""
    path = folder / DECISIONS_FILE
    if not path.exists():
        return
    content = path.read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    if database.fact("decisions file") != sha256:
        unreadable = _import(database, content.decode("utf-8-sig", errors="replace"))
        database.set_fact("decisions file", sha256)
        database.set_fact("unreadable decisions", ", ".join(map(str, unreadable)))
        changes = Changes(database)
        for image in database.rows("SELECT id FROM images"):
            changes.mark_image(image["id"])
    if numbers := database.fact("unreadable decisions"):
        logger.warning(
            "%s: line %s cannot be read, and is kept there. An image that it names does not count "
            "until it is reviewed again; mend or remove the line to end this message.",
            path,
            numbers,
        )


def _import(database: Database, text: str) -> list[int]:
    """Returns the numbers of the lines that cannot be read."""
    database.rows("DELETE FROM decisions WHERE is_unreadable")
    unreadable = []
    repeats: Counter[str] = Counter()
    for number, entry in _entries(text):
        try:
            columns = _columns(entry)
        except (*MALFORMED, FetometryError):
            unreadable.append(number)
            for picture in _pictures_named_in(entry, database):
                database.insert("decisions", **picture, is_unreadable=True, line=number)
            continue
        sha256 = hashlib.sha256(json.dumps(columns, default=bytes.hex).encode()).hexdigest()
        repeats[sha256] += 1
        database.insert("decisions", **columns, line=number, line_key=f"{sha256} {repeats[sha256]}")
    return list(dict.fromkeys(unreadable))


def _entries(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        for entry in _NEXT_DECISION.split(line.strip()):
            if entry:
                yield number, entry


def _columns(entry: str) -> dict[str, Any]:
    line, _ = json.JSONDecoder().raw_decode(entry)
    essentials = json.dumps([line["name"], line["decision"]], ensure_ascii=False)
    if _BAD_BYTE in essentials or not re.fullmatch(_DIGEST, line["digest"]):
        raise ValueError("damaged")
    return {
        "digest": line["digest"],
        "panel": int(line["panel"]),
        "name": os.fsencode(line["name"]),
        "time": str(line.get("time")),
        "decision": None if line["decision"] is None else _decision(line["decision"]),
        "automatic": json.dumps(line.get("automatic")),
    }


def _decision(stored: dict[str, Any]) -> str:
    """Version 1 had one set of calipers, on the structure that went with the view."""
    points = {_STRUCTURE_IN[stored["view"]]: stored["points"]} if stored["points"] else {}
    half_widths = stored["half_widths"] or {}
    decision = Decision.from_json(stored | {"points": points, "half_widths": half_widths})
    return json.dumps(asdict(decision))


def _pictures_named_in(entry: str, database: Database) -> list[dict[str, Any]]:
    """What a damaged line was about, as far as its digest or else its file's name can tell."""
    if digest := re.search(f'"({_DIGEST})"', entry):
        return [{"digest": digest[1]}]
    name = re.search(r'"name": ("(?:[^"\\\x00-\x1f]|\\["\\]|\\u[0-9a-f]{4})*")', entry)
    if name is None:
        return []
    file_name = json.loads(name[1]).encode(errors="replace")
    rows = database.rows("SELECT digest FROM images WHERE name = ?", file_name)
    return [{"digest": each, "name": file_name} for row in rows for each in row["digest"].split()]
