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
from fetometry.exams.identity import Pseudonyms
from fetometry.files import write_whole
from fetometry.formulas.charts import ChartSet
from fetometry.formulas.own_charts import ChartChoice, chart_set_of
from fetometry.store import schema
from fetometry.store.assignments import Assignments
from fetometry.store.attachments import Attachments
from fetometry.store.changes import Changes
from fetometry.store.database import Database
from fetometry.store.decisions import Decisions
from fetometry.store.exams import Exams
from fetometry.store.images import Images
from fetometry.store.inbox import Inbox
from fetometry.store.layout import DATABASE, RUN_FILE
from fetometry.store.listings import Listings
from fetometry.store.manifest_rows import ManifestRows
from fetometry.store.outbox import Outbox
from fetometry.store.outputs import Outputs
from fetometry.store.patients import Patients
from fetometry.store.publications import Publications
from fetometry.store.statements import Statements
from fetometry.store.version_1 import migrate_files
from fetometry.store.version_1_decisions import has_unreadable_decisions, import_decisions
from fetometry.store.version_2 import migrate_rows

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
        try:
            self._bring_up_to_date()
        except BaseException:
            self.database.close()
            raise
        self.pseudonyms = Pseudonyms(self.database.fact("patient key"))
        self.images = Images(self.database)
        self.attachments = Attachments(self.database)
        self.exams = Exams(self.database)
        self.statements = Statements(self.database)
        self.listings = Listings(self.database)
        self.manifest_rows = ManifestRows(self.database)
        self.decisions = Decisions(self.database)
        self.assignments = Assignments(self.database)
        self.patients = Patients(self.database, self.in_force)
        self.changes = Changes(self.database)
        self.publications = Publications(self.database)
        self.outputs = Outputs(self.database, folder)
        self.inbox = Inbox(self.database)
        self.outbox = Outbox(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.database.close()

    def in_force(self, automatic: Record) -> Record:
        """A stored record, after its reviewer's decision and the site's adjustment."""
        return self.site.apply(self.decisions.applied(automatic))

    @property
    def chart_set(self) -> ChartSet:
        """The growth charts that this folder was last given."""
        return chart_set_of(self._chart_choice)

    @property
    def _chart_choice(self) -> ChartChoice:
        stored = self.database.fact("charts") or "intergrowth"
        return json.loads(stored) if stored.startswith("{") else stored

    def use_charts(self, choice: ChartChoice | None) -> None:
        """Remember these charts, a table's numbers included. None leaves the last."""
        if choice not in (None, self._chart_choice):
            with self.database.writing():
                stored = choice if isinstance(choice, str) else json.dumps(choice)
                self.database.set_fact("charts", stored)
                self.changes.mark_everyone()

    def _bring_up_to_date(self) -> None:
        database = self.database
        with database.reading():
            if self._version() == schema.VERSION and not has_unreadable_decisions(database):
                return
        # One transaction, so that a run that is killed here leaves all of it to the next.
        with database.writing():
            version = self._version()
            for step, statements in schema.MIGRATIONS.items():
                for statement in statements if step > version else ():
                    database.rows(statement)
            if version == 0:
                database.rows(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                database.set_fact("patient key", secrets.token_bytes(32))
                migrate_files(database, self.folder)
            if version < 3:
                migrate_rows(database, self.folder)
            if version < schema.VERSION:
                database.rows(f"PRAGMA user_version = {schema.VERSION}")
            if version == 0 or has_unreadable_decisions(database):
                import_decisions(database, self.folder)

    def _version(self) -> int:
        """Return the store's version, or 0 for a new one. One that we cannot open is refused."""
        database = self.database
        if database.value("SELECT count(*) FROM sqlite_master") == 0:
            return 0
        if database.value("PRAGMA application_id") != schema.APPLICATION_ID:
            raise FetometryError(
                f"{database.path} was not stored by fetometry; move it, or choose another folder."
            )
        version = int(database.value("PRAGMA user_version"))
        if version > schema.VERSION:
            raise FetometryError(
                f"{database.path} comes from a newer fetometry; upgrade to open it."
            )
        return version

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
