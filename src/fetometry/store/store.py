"""Opening a results folder. Any number of runs may have it open at once."""

import json
import platform
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from fetometry import __version__
from fetometry.biometry.record import Record
from fetometry.biometry.site import NO_SITE, Site
from fetometry.errors import FetometryError
from fetometry.files import write_whole
from fetometry.store import schema
from fetometry.store.database import Database
from fetometry.store.decisions import Decisions
from fetometry.store.identity import Pseudonyms
from fetometry.store.images import Images
from fetometry.store.layout import DATABASE, RUN_FILE
from fetometry.store.outputs import Outputs
from fetometry.store.version_1 import migrate_files
from fetometry.store.version_1_decisions import import_decisions
from fetometry.store.visits import Visits

RUN_FILE_VERSION = 1
_LIBRARIES = "numpy", "opencv-python-headless", "onnxruntime", "pillow", "pydicom"


class Store:
    """The folder is made, or brought up to this release's format, as it opens.

    `site` adjusts what is read out. What is stored is never adjusted.
    """

    def __init__(self, folder: Path, site: Site = NO_SITE) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.site = site
        self.database = Database(folder / DATABASE)
        self.images = Images(self.database)
        self.decisions = Decisions(self.database)
        self.visits = Visits(self.database, self.in_force)
        self.outputs = Outputs(self.database, folder)
        try:
            # One transaction, so that a run that is killed here leaves all of it to the next.
            with self.database.writing():
                self._migrate()
                import_decisions(self.database, folder)
        except BaseException:
            self.database.close()
            raise
        self.pseudonyms = Pseudonyms(self.database.fact("patient key"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.database.close()

    def in_force(self, automatic: Record) -> Record:
        """A stored record, after its reviewer's decision and the site's adjustment."""
        return self.site.apply(self.decisions.applied(automatic))

    def _migrate(self) -> None:
        database = self.database
        is_new = database.value("SELECT count(*) FROM sqlite_master") == 0
        if not is_new and database.value("PRAGMA application_id") != schema.APPLICATION_ID:
            raise FetometryError(
                f"{database.path} was not stored by fetometry; move it, or choose another folder."
            )
        version = database.value("PRAGMA user_version")
        if version > schema.VERSION:
            raise FetometryError(
                f"{database.path} comes from a newer fetometry; upgrade to open it."
            )
        for step, statements in schema.MIGRATIONS.items():
            if step > version:
                for statement in statements:
                    database.rows(statement)
                database.rows(f"PRAGMA user_version = {step}")
        if is_new:
            database.rows(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            database.set_fact("patient key", secrets.token_bytes(32))
            migrate_files(database, self.folder)

    def note_run(self, options: Mapping[str, object]) -> None:
        """Leave the run's options, and the versions that it ran on, beside its results."""
        from importlib.metadata import distributions

        versions = {"fetometry": __version__, "python": platform.python_version()}
        for name in _LIBRARIES:
            for found in distributions(name=name):
                versions[name] = found.version
        content = {
            "format_version": RUN_FILE_VERSION,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "options": options,
            "versions": versions,
        }
        write_whole(self.folder / RUN_FILE, json.dumps(content, indent=2, default=str).encode())
