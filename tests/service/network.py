"""A scanner and a PACS on the loopback, and the service between them."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from queue import Queue

import pydicom
from pynetdicom import AE, StoragePresentationContexts, evt

import fetometry
from fetometry.service.settings import Settings
from tests.helpers import COMMAND, wait_until

LOOPBACK = "127.0.0.1"
PLAIN = Settings(
    host=LOOPBACK,
    port=0,
    ae_title="FETOMETRY",
    senders=(),
    quiet_s=0,
    destination=None,
    segmentations=True,
    keep_days=None,
    identify=False,
    max_object_bytes=10**9,
    idle_s=30,
    receiving_tls=None,
    sending_tls=None,
)


def settings(**changes):
    return replace(PLAIN, **changes)


def associate(port, contexts, title="SCANNER", called="FETOMETRY", **options):
    scanner = AE(title)
    scanner.acse_timeout = scanner.dimse_timeout = 10
    for kind, syntaxes in contexts:
        scanner.add_requested_context(kind, syntaxes)
    return scanner.associate(LOOPBACK, port, ae_title=called, **options)


def contexts_of(datasets):
    return {(each.SOPClassUID, each.file_meta.TransferSyntaxUID) for each in datasets}


def send(port, *objects, **options):
    """Send files or datasets, and return the status of each."""
    datasets = [each if hasattr(each, "file_meta") else pydicom.dcmread(each) for each in objects]
    association = associate(port, contexts_of(datasets), **options)
    statuses = [association.send_c_store(each).get("Status") for each in datasets]
    association.release()
    return statuses


@contextmanager
def pacs(port=0, *, status=lambda dataset: 0, without=None, tls=None):
    """Yield its name for --send-to, and the list of what it has stored."""
    stored = []

    def store(event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        if not (answer := status(dataset)):
            stored.append(dataset)
        return answer

    archive = AE("PACS")
    archive.supported_contexts = [
        each for each in StoragePresentationContexts if each.abstract_syntax != without
    ]
    handlers = [(evt.EVT_C_STORE, store)]
    server = archive.start_server(
        (LOOPBACK, port), block=False, evt_handlers=handlers, ssl_context=tls
    )
    try:
        yield f"PACS@{LOOPBACK}:{server.server_address[1]}", stored
    finally:
        archive.shutdown()


def of_modality(datasets, modality):
    return [each for each in datasets if each.Modality == modality]


@contextmanager
def serving(out, **options):
    """Run the Python call on a thread, and yield its port."""
    stop = threading.Event()
    ports = Queue()
    options = {"port": 0, "quiet_seconds": 0.3, "stop": stop, "on_listening": ports.put} | options
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(fetometry.serve, out, **options)
        try:
            wait_until(lambda: ports.qsize() or call.done())
            yield call.result() if call.done() else ports.get()
        finally:
            stop.set()
        call.result()


@contextmanager
def command(out, log, *options, port=0):
    """Run the command, and yield its process and its port. It is killed at the end."""
    arguments = [*COMMAND, "serve", "-o", out, "--port", port, *options]
    with log.open("w") as file, subprocess.Popen(map(str, arguments), stderr=file) as process:
        try:
            wait_until(lambda: "Listening as" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield process, int(log.read_text().partition(f"@{LOOPBACK}:")[2].split(".")[0])
        finally:
            process.kill()
