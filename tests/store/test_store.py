import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

import fetometry
from fetometry import FetometryError
from fetometry.store.database import LOCK_WAIT_S
from fetometry.store.store import Store
from tests.helpers import dicom, save_dicom, simulated, wait_until
from tests.pipeline.test_archive import start


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.jsonl", '{"format_version": 3}\n', "newer"),
        ("results.jsonl", '{"mine": 1}\n', "not stored by"),
        ("results.jsonl", "notes\n", "not stored by"),
        ("fetometry.sqlite", "notes\n" * 100, "not fetometry's"),
    ],
)
def test_a_foreign_file_is_refused_rather_than_rewritten(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    for _ in range(2):
        with pytest.raises(FetometryError, match=message):
            Store(tmp_path)
    assert (tmp_path / name).read_text() == content


def test_a_newer_store_is_refused(store):
    with closing(sqlite3.connect(store.database.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(FetometryError, match="newer"):
        Store(store.folder)


def test_a_patients_id_and_name_are_nowhere_in_the_folder(tmp_path):
    scan = simulated("head")
    named = dicom(scan.pixels, scan.mm_per_px, PatientID="PLANTED1", PatientName="PLANTED^TWO")
    save_dicom(tmp_path / "in/a.dcm", named)
    hashes = set()
    for folder in (tmp_path / "first", tmp_path / "second"):
        fetometry.report(tmp_path / "in", folder)
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert not [path for path in files if b"planted" in path.read_bytes().lower()]
        with Store(folder) as store:
            hashes |= {store.exams.patient_id(1), store.images.get(1).identity.names}
    assert len(hashes) == 4


def test_the_run_and_its_versions_are_noted(exam, tmp_path):
    fetometry.measure(exam[0], output=tmp_path / "out", view="head")
    run = json.loads((tmp_path / "out/fetometry-run.json").read_text())
    assert (run["options"]["view"], run["versions"]["fetometry"]) == ("head", fetometry.__version__)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("command", ["report", "review"])
def test_ctrl_c_works_while_another_program_holds_the_store(exam, store, command):
    arguments = [command, exam[0], "-o", store.folder] + ["--no-browser"] * (command == "review")
    fetometry.report(exam[0] / "head.png", store.folder)
    (store.folder / "fetometry-run.json").unlink()
    with store.database.writing(), start(*arguments) as run:
        wait_until((store.folder / "fetometry-run.json").exists)
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(3)
        run.send_signal(signal.SIGINT)
        try:
            run.wait(LOCK_WAIT_S / 4)
        finally:
            run.kill()
