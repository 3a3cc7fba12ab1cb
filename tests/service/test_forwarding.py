import io
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from pydicom import uid
from pynetdicom import sop_class

from fetometry.service import forwarder
from fetometry.service.forwarder import Forwarder
from fetometry.service.peers import Destination
from fetometry.service.receiver import Receiver
from fetometry.service.tls import Certificates
from fetometry.store.outbox import Outgoing
from tests.helpers import dicom, free_port, wait_until
from tests.service.network import LOOPBACK, associate, pacs, settings

KINDS = uid.SegmentationStorage, uid.SecondaryCaptureImageStorage


@pytest.fixture
def queued(store):
    """A segmentation and a secondary capture wait."""
    objects = []
    for kind in KINDS:
        dataset = dicom(np.zeros((8, 8), np.uint8), SOPClassUID=kind)
        dataset.save_as(content := io.BytesIO(), enforce_file_format=True)
        objects.append(Outgoing(dataset.SOPInstanceUID, kind, content.getvalue()))
    store.outbox.enrol(1)
    store.outbox.put(1, objects)
    return store.outbox


@contextmanager
def forwarding(outbox, name, tls=None, **changes):
    sending = Forwarder(outbox, Destination.parse(name), settings(sending_tls=tls, **changes))
    thread = threading.Thread(target=sending.run)
    thread.start()
    try:
        yield
    finally:
        sending.stop()
        thread.join()


def test_a_pacs_that_is_down_is_tried_with_growing_waits(queued, monkeypatch, caplog):
    monkeypatch.setattr(forwarder, "FIRST_WAIT_S", 0.02)
    port = free_port()
    with forwarding(queued, f"PACS@{LOOPBACK}:{port}"):
        wait_until(lambda: "in 0.16 s" in caplog.text)
        assert (queued.pacs_problem, queued.sent_count()) == ("The PACS does not answer.", 0)
        with pacs(port) as (_, stored):
            wait_until(lambda: queued.sent_count() == 2 and not queued.pacs_problem)
    assert all(f"in {wait} s" in caplog.text for wait in (0.02, 0.04, 0.08))
    assert (len(stored), queued.backlog()) == (2, [])


@pytest.mark.parametrize(
    ("refusal", "problem"),
    [
        ({"without": KINDS[0]}, "does not accept Segmentation Storage"),
        ({"status": lambda each: 0xA700 * (each.SOPClassUID == KINDS[0])}, "status A700"),
    ],
)
def test_a_refused_object_stays_queued_and_holds_up_no_other(queued, refusal, problem):
    with pacs(**refusal) as (name, stored), forwarding(queued, name):
        wait_until(queued.sent_count)
    assert [each.SOPClassUID for each in stored] == [KINDS[1]]
    assert problem in queued.backlog()[0].problem
    assert queued.due(time.time() - 5, 10) == []
    with pacs() as (name, stored), forwarding(queued, name):
        wait_until(lambda: queued.sent_count() == 2)
    assert [each.SOPClassUID for each in stored] == [KINDS[0]]


def test_segmentations_can_be_left_out(queued):
    with pacs() as (name, stored), forwarding(queued, name, segmentations=False):
        wait_until(lambda: not queued.backlog())
    assert [each.SOPClassUID for each in stored] == [KINDS[1]]


@pytest.fixture(scope="module")
def signed(tmp_path_factory, program):
    """Two unrelated certificates for the loopback, each its own authority."""
    made = []
    for name in ("ours", "stranger"):
        pem, key = (tmp_path_factory.mktemp(name) / file for file in ("cert.pem", "key.pem"))
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -addext"
        arguments = f"subjectAltName=IP:{LOOPBACK}", "-subj", f"/CN={name}", "-out", pem
        command = [program("openssl"), *request.split(), *arguments, "-keyout", key]
        subprocess.run(command, check=True, capture_output=True)
        made.append(Certificates(pem, key, pem))
    return made


def test_results_go_over_tls_only_to_a_pacs_that_is_trusted(queued, signed):
    ours, stranger = signed
    impostor = Certificates(stranger.certificate, stranger.key, None).for_receiving()
    with pacs(tls=impostor) as (name, stored), forwarding(queued, name, ours.for_sending()):
        assert "certificate" in wait_until(lambda: queued.pacs_problem)
    assert stored == []
    with pacs(tls=ours.for_receiving()) as (name, _), forwarding(queued, name, ours.for_sending()):
        wait_until(lambda: queued.sent_count() == 2)


def test_over_tls_only_a_signed_sender_is_answered(signed, tmp_path):
    ours, stranger = signed
    unsigned = ssl.create_default_context(cafile=ours.certificate)
    forged = Certificates(stranger.certificate, stranger.key, ours.authority).for_sending()
    receiver = Receiver(settings(receiving_tls=ours.for_receiving()), tmp_path, lambda: None)
    answers = []
    # One that never starts its handshake holds up no other.
    with socket.create_connection((LOOPBACK, receiver.port)):
        for context in (None, unsigned, forged, ours.for_sending()):
            echo = [(sop_class.Verification, uid.ImplicitVRLittleEndian)]
            association = associate(receiver.port, echo, tls_args=context and (context, LOOPBACK))
            answers.append(association.is_established)
            association.release()
    receiver.close()
    assert answers == [False, False, False, True]
