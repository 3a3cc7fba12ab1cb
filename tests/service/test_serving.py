"""The whole service: as a command and a call, and killed."""

import random
import re
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pydicom
import pytest

import fetometry
from fetometry.cli import serve_command
from fetometry.errors import FetometryError, UsageError
from fetometry.scans.dicom import DECODABLE_SYNTAXES
from fetometry.scans.object_keys import MEASURED_CLASSES
from fetometry.store.store import Store
from tests.clinic import VIEWS, image, rows_in, study
from tests.helpers import csv_rows, wait_until
from tests.service.network import (
    associate,
    command,
    contexts_of,
    of_modality,
    pacs,
    send,
    serving,
)


def test_no_acknowledged_object_is_lost_or_doubled_by_kills(tmp_path, out):
    chance = random.Random(24)
    unsent = [
        pydicom.dcmread(image(tmp_path / f"{day}{view}", view, study(day, f"P{day}"), day % 2))
        for day in range(140, 148)
        for view in VIEWS
    ]
    everything = sorted(each.SOPInstanceUID for each in unsent)

    def scanner(port):
        """As a scanner does, it sends again whatever was not acknowledged."""
        association = associate(port, contexts_of(unsent))
        with suppress(RuntimeError):
            while unsent and association.send_c_store(unsent[0]).get("Status") == 0:
                unsent.pop(0)
                time.sleep(chance.uniform(0, 0.4))
        association.release()

    with pacs() as (name, stored):
        options = "--quiet-seconds", 0.3, "--send-to", name
        for longest_s in (0.3, 0.3, 1.5, 3, 3):
            with command(out, tmp_path / "log", *options) as (process, port):
                threading.Timer(chance.uniform(0.3, 1) * longest_s, process.kill).start()
                if unsent:
                    scanner(port)
                process.wait()
        assert len(unsent) < len(everything)
        with command(out, tmp_path / "log", *options) as (process, port), Store(out) as store:
            if unsent:
                scanner(port)
            wait_until(
                lambda: (
                    store.inbox.counts() == {"measured": len(everything)}
                    and not (store.inbox.open_studies() or store.changes.stale_links())
                )
            )
            process.terminate()
            assert process.wait() == 0
    kept = [pydicom.dcmread(path).SOPInstanceUID for path in out.glob("received/*/*")]
    assert sorted(kept) == everything
    assert len(csv_rows(out / "results.csv")) == len(everything)
    assert [row["images"] for row in rows_in(out)] == ["3"] * 8
    published = {pydicom.dcmread(path).SOPInstanceUID for path in out.glob("reports/*/*.dcm")}
    assert len(published) == 8 * 5
    assert published <= {each.SOPInstanceUID for each in stored}
    assert [path.name for path in (out / ".arrivals").iterdir()] == ["lock"]


def test_sigterm_lets_a_sender_finish_and_the_next_start_reports(files, out, tmp_path):
    log = tmp_path / "log"
    datasets = list(map(pydicom.dcmread, files))
    with command(out, log) as (process, port):
        association = associate(port, contexts_of(datasets))
        statuses = [association.send_c_store(datasets[0]).Status]
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: "Stopping" in log.read_text())
        statuses += [association.send_c_store(each).Status for each in datasets[1:]]
        # It is left open, as scanners do between images.
        assert (process.wait(30), statuses) == (0, [0, 0, 0])
    assert "<h3>Studies waiting</h3><b>1</b>" in (out / "index.html").read_text("utf-8")
    with command(out, log, "--quiet-seconds", 1, "--verbose"):
        wait_until(lambda: "exam-0001: Reported. Images: 3." in log.read_text())
        with pytest.raises(FetometryError, match="Another 'fetometry serve'"):
            fetometry.serve(out, port=0)
    assert "PLANTED" not in log.read_text()


CRASHING = """
import os, sys
if "loky" in " ".join(sys.orig_argv):
    from fetometry.scans import dicom
    frames = dicom.dicom_frames
    def crashing(source, first):
        return os._exit(1) if b"CRASHES" in source.read_bytes() else frames(source, first)
    dicom.dicom_frames = crashing
"""


def test_a_file_that_crashes_a_decoder_fails_alone(files, out, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(CRASHING)
    monkeypatch.setenv("PYTHONPATH", ":".join([str(tmp_path), *sys.path]))
    bad = image(tmp_path / "bad", "other", study(154, ImageComments="CRASHES"))
    with pacs() as (name, stored), serving(out, send_to=name) as port:
        assert send(port, files[0], bad, *files[1:]) == [0] * 4
        wait_until(lambda: len(of_modality(stored, "SEG")) == 3)
    statuses = sorted(row["status"] for row in csv_rows(out / "results.csv"))
    assert statuses == ["failed", "measured", "measured", "measured"]
    assert "<h3>Objects failed</h3><b>1</b>" in (out / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "127.0.0.2"}, "needs --allow"),
        ({"allow": "127.0.0.1"}, "TITLE@HOST"),
        ({"allow": "US1@127.0.0.1:104"}, "with no port"),
        ({"allow": "US1@127.0.0.010"}, "no address"),
        ({"send_to": "PACS@127.0.0.1"}, "TITLE@HOST:PORT"),
        ({"send_to": "PACS@127.0.0.1:70000"}, "TITLE@HOST:PORT"),
        ({"ae_title": "SEVENTEEN_LETTERS"}, "no AE title"),
        ({"quiet_seconds": float("nan")}, "--quiet-seconds"),
        ({"keep_days": -1}, "--keep-days"),
        ({"port": 70000}, "no port"),
        ({"tls_ca": "authority.pem"}, "needs --tls-cert"),
        ({"tls_cert": "missing.pem"}, "missing.pem"),
    ],
    ids=str,
)
def test_a_wrong_option_is_named_before_anything_starts(out, options, message):
    stop = threading.Event()
    stop.set()
    with pytest.raises(UsageError, match=message):
        fetometry.serve(out, **{"port": 0} | options, stop=stop)
    assert not out.exists()


def test_the_manual_has_every_class_and_syntax_and_a_unit_that_parses():
    page = (Path(__file__).parents[2] / "docs/service.md").read_text("utf-8")
    classes = {f"1.2.840.10008.5.1.4.1.1{end}" for end in re.findall(r"`(\.[\d.]+)`", page)}
    assert classes == set(MEASURED_CLASSES)
    assert set(re.findall(r"`(1\.2\.840\.10008\.1\.2[\d.]*)`", page)) == set(DECODABLE_SYNTAXES)
    arguments = re.search(r"ExecStart=\S+ serve (.*)", page.replace("\\\n", ""))[1].split()
    assert serve_command.serve.make_context("serve", arguments).params["keep_days"] == 90
