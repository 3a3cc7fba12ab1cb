import errno
import logging
import os
import shutil
import socket
import struct
import time
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pynetdicom import _config, sop_class
from pynetdicom.association import Association

from fetometry import FetometryError
from fetometry.service import receiver, spool
from fetometry.service.peers import Sender
from fetometry.service.receiver import Receiver
from tests.helpers import dicom, save_dicom, wait_until
from tests.service.network import LOOPBACK, associate, contexts_of, send, settings

ECHO = [(sop_class.Verification, uid.ImplicitVRLittleEndian)]
PRIVATE_CLASS = "1.2.840.113619.4.26"
RETIRED_CLASS = "1.2.840.10008.5.1.4.1.1.6"


def small(side=64, **attributes):
    details = {"PatientName": "PLANTED^Ann", "PatientID": "PLANTED7"} | attributes
    return dicom(np.zeros((side, side), np.uint8), 0.2, **details)


@pytest.fixture
def receiving(tmp_path):
    @contextmanager
    def start(**changes):
        listening = Receiver(settings(**changes), tmp_path, lambda: None)
        try:
            yield listening.port
        finally:
            listening.close()

    return start


def stored(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.glob("*.dcm"))]


def test_every_kind_of_object_is_stored_as_it_was_sent(receiving, tmp_path):
    kinds = uid.UltrasoundImageStorage, RETIRED_CLASS, PRIVATE_CLASS, uid.CTImageStorage
    sent = [small(SOPClassUID=kind) for kind in kinds]
    sent[1].file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    sent[0].compress(uid.RLELossless)
    with receiving() as port:
        assert send(port, *sent) == [0] * 4
    for ours, theirs in zip(stored(tmp_path), sent, strict=True):
        assert (ours.SOPInstanceUID, ours.PixelData) == (theirs.SOPInstanceUID, theirs.PixelData)
        assert ours.file_meta.TransferSyntaxUID == theirs.file_meta.TransferSyntaxUID


def test_an_association_whose_thread_is_slow_to_start_is_not_taken_for_ended(
    receiving, monkeypatch
):
    # A starting thread has its identity, but is not yet alive, while it takes its name.
    monkeypatch.setattr(Association, "_set_os_name", lambda _: time.sleep(4 * receiver.POLL_S))
    with receiving() as port:
        assert send(port, small()) == [0]


def test_a_syntax_that_can_be_decoded_is_chosen_and_other_services_are_refused(receiving, caplog):
    caplog.set_level(logging.INFO, "fetometry")
    proposed = [
        (uid.UltrasoundMultiFrameImageStorage, [uid.MPEG4HP41, uid.JPEGBaseline8Bit]),
        (uid.UltrasoundImageStorage, [uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit]),
        (uid.VideoEndoscopicImageStorage, [uid.MPEG4HP41]),
        (sop_class.StorageCommitmentPushModel, [uid.ImplicitVRLittleEndian]),
    ]
    with receiving() as port:
        association = associate(port, proposed)
        chosen = [context.transfer_syntax[0] for context in association.accepted_contexts]
        association.release()
    assert chosen == [uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian, uid.MPEG4HP41]
    assert "not offered here: Storage Commitment" in caplog.text


def test_success_comes_after_the_file_and_its_folder_are_synced(receiving, tmp_path, monkeypatch):
    synced = []

    def note(descriptor):
        names = [path.suffix for path in tmp_path.iterdir()]
        synced.append((os.fstat(descriptor).st_ino, os.fstat(descriptor).st_size, names))

    monkeypatch.setattr(os, "fsync", note)
    with receiving() as port:
        association = associate(port, contexts_of([small()]))
        assert association.send_c_store(small()).Status == 0
        before_the_answer = list(synced)
        association.release()
    file, folder = next(tmp_path.iterdir()).stat(), tmp_path.stat()
    assert before_the_answer == [
        (file.st_ino, file.st_size, [".part"]),
        (folder.st_ino, folder.st_size, [".dcm"]),
    ]


@pytest.mark.parametrize("fault", ["little space", "no space", "too large"])
def test_what_cannot_be_kept_gets_the_standard_status(receiving, tmp_path, monkeypatch, fault):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with receiving(max_object_bytes=500_000) as port:
        association = associate(port, contexts_of([small()]))
        with monkeypatch.context() as patch:
            if fault == "little space":
                patch.setattr(spool, "MIN_FREE_BYTES", 2 * shutil.disk_usage(tmp_path).total)
            elif fault == "no space":
                patch.setattr(os, "fsync", no_space)
            refused = association.send_c_store(small(1000 if fault == "too large" else 64))
        assert (refused.Status, list(tmp_path.iterdir())) == (0xA700, [])
        assert refused.ErrorComment
        assert association.send_c_store(small()).Status == 0
        association.release()


def test_a_large_object_is_never_in_memory(receiving, tmp_path, tmp_path_factory, monkeypatch):
    cine = dicom(np.zeros((40, 1000, 1000), np.uint8), 0.2)
    path = save_dicom(tmp_path_factory.mktemp("cine") / "cine.dcm", cine)
    monkeypatch.setattr(_config, "STORE_SEND_CHUNKED_DATASET", True)
    with receiving() as port:
        association = associate(port, contexts_of([cine]))
        tracemalloc.start()
        held = []
        keep = spool.Spool.keep
        monkeypatch.setattr(
            spool.Spool,
            "keep",
            lambda self: held.append(tracemalloc.get_traced_memory()[0]) or keep(self),
        )
        status = association.send_c_store(path).Status
        tracemalloc.stop()
        association.release()
    assert status == 0
    assert held[0] < 5e6
    assert stored(tmp_path)[0].PixelData == cine.PixelData


@pytest.mark.parametrize(
    ("allow", "title", "called", "is_let_in"),
    [
        (["US1@127.0.0.1"], "US1", "FETOMETRY", True),
        (["US2@192.0.2.1", "US1@127.0.0.0/24"], "US1", "FETOMETRY", True),
        (["US1@127.0.0.1"], "US2", "FETOMETRY", False),
        (["US1@192.0.2.1"], "US1", "FETOMETRY", False),
        (["US1@192.0.2.1", "US2@127.0.0.1"], "US1", "FETOMETRY", False),
        ([], "US1", "PACS", False),
    ],
)
def test_only_allowed_senders_are_answered(receiving, caplog, allow, title, called, is_let_in):
    with receiving(senders=tuple(map(Sender.parse, allow))) as port:
        association = associate(port, ECHO, title, called)
        assert association.is_established == is_let_in
        if is_let_in:
            assert association.send_c_echo().Status == 0
            association.release()
    assert ("Refused, as" in caplog.text) != is_let_in


def test_past_the_limit_a_sender_is_told_to_try_later(receiving, monkeypatch):
    monkeypatch.setattr(receiver, "MAX_ASSOCIATIONS", 2)
    with receiving() as port:
        *others, last = [associate(port, ECHO) for _ in range(3)]
        assert [each.is_established for each in others] == [True, True]
        assert (last.is_rejected, last.acceptor.primitive.result) == (True, 2)
        for each in others:
            each.release()


def test_a_monitor_that_tries_the_port_uses_up_no_association(receiving, monkeypatch):
    monkeypatch.setattr(receiver, "MAX_ASSOCIATIONS", 2)
    with receiving() as port:
        for _ in range(4):
            socket.create_connection((LOOPBACK, port)).close()
        time.sleep(0.2)
        wait_until(lambda: associate(port, ECHO).is_established, 5)


def test_an_idle_association_is_ended(receiving):
    with receiving(idle_s=0.3) as port:
        association = associate(port, ECHO)
        assert association.is_established
        wait_until(lambda: association.is_aborted, 10)


@pytest.mark.parametrize("claimed_bytes", [100, 2**32 - 1], ids=["stalled", "too long"])
def test_a_message_that_never_ends_is_dropped(receiving, claimed_bytes):
    with (
        receiving(idle_s=0.3 if claimed_bytes == 100 else 60) as port,
        socket.create_connection((LOOPBACK, port), timeout=5) as connection,
    ):
        connection.sendall(struct.pack(">BBL", 1, 0, claimed_bytes))
        assert connection.recv(100) == b""


def test_an_object_that_is_broken_off_leaves_nothing(receiving, tmp_path):
    with receiving() as port:
        association = associate(port, contexts_of([small()]))
        pass_on = association.dul.send_pdu

        def all_but_the_last(primitive):
            fragments = getattr(primitive, "presentation_data_value_list", [])
            if not any(data[0] == 2 for _, data in fragments):
                return pass_on(primitive)
            wait_until(lambda: list(tmp_path.iterdir()), 10)
            return association.abort()

        association.dul.send_pdu = all_but_the_last
        association.dimse_timeout = 0.1
        assert "Status" not in association.send_c_store(small(1000))
        wait_until(lambda: not list(tmp_path.iterdir()), 10)


def test_each_association_has_one_line_with_no_patient_in_it(receiving, caplog):
    with receiving() as port:
        caplog.set_level(logging.DEBUG)
        send(port, small(), small())
    ours = [each.message for each in caplog.records if each.name.startswith("fetometry")]
    assert len(ours) == 1
    assert ours[0].startswith("SCANNER@127.0.0.1: stored 2,")
    assert "PLANTED" not in caplog.text


def test_a_port_in_use_is_named(receiving, tmp_path):
    with receiving() as port, pytest.raises(FetometryError, match=f"port {port} .* choose another"):
        Receiver(settings(port=port), tmp_path, lambda: None)
