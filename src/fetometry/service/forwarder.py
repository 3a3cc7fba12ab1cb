"""Sending the queue to the PACS, and trying again with growing waits."""

import io
import logging
import socket
import threading
import time
from collections import Counter

import pydicom
from pydicom import uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from fetometry.errors import FetometryError
from fetometry.exams.facts import exam_code
from fetometry.service.peers import Destination
from fetometry.service.settings import Settings
from fetometry.store.outbox import Outbox, Queued

SENT_SYNTAXES = uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian
OBJECTS_PER_ASSOCIATION = 100
FIRST_WAIT_S = 1
MAX_WAIT_FOR_THE_PACS_S = 300
MAX_WAIT_FOR_AN_OBJECT_S = 3600
# Only an administrator can make a PACS accept another class.
WAIT_FOR_A_CLASS_S = 24 * 3600
ANSWER_WITHIN_S = 30
# `review` adds to the queue from another process.
POLL_S = 0.5
# PS3.7 C.5.9: the PACS has it already.
DUPLICATE_INSTANCE = 0x0111

logger = logging.getLogger(__name__)


def wait_after(failures: int, at_most_s: float) -> float:
    """Return the seconds to wait after so many failures in a row.

    >>> [wait_after(failures, 300) for failures in (1, 2, 3, 10, 5000)]
    [1, 2, 4, 300, 300]
    """
    return min(FIRST_WAIT_S * 2 ** (failures - 1), at_most_s)


class _Unreachable(Exception):
    """The PACS took no object, through no fault of theirs."""


class Forwarder:
    """An object leaves the queue only once the PACS has it. A kill may so send it twice."""

    def __init__(self, outbox: Outbox, destination: Destination, settings: Settings) -> None:
        self._outbox = outbox
        self._destination = destination
        self._tls = settings.sending_tls
        self._entity = AE(settings.ae_title)
        self._entity.connection_timeout = self._entity.acse_timeout = ANSWER_WITHIN_S
        self._entity.dimse_timeout = self._entity.network_timeout = ANSWER_WITHIN_S
        self._classes = [uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage]
        if settings.segmentations:
            self._classes.append(uid.SegmentationStorage)
        for kind in self._classes:
            self._entity.add_requested_context(kind, list(SENT_SYNTAXES))
        self._wake = threading.Event()
        self._stopping = threading.Event()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Have `run` return, once it has sent what is due to a PACS that answers."""
        self._stopping.set()
        self._wake.set()

    def run(self) -> None:
        failures = 0
        self._outbox.retry_all_now()
        while True:
            is_last = self._stopping.is_set()
            self._wake.clear()
            try:
                is_busy = self._send_some()
                failures = 0
            except (_Unreachable, FetometryError) as error:
                failures += 1
                wait_s = wait_after(failures, MAX_WAIT_FOR_THE_PACS_S)
                logger.warning("%s: %s The next try is in %g s.", self._destination, error, wait_s)
                if self._stopping.wait(wait_s):
                    return
                continue
            if is_last:
                return
            if not is_busy:
                self._wake.wait(POLL_S)

    def _send_some(self) -> bool:
        """Send what is due over one association, and return whether anything was."""
        due = self._outbox.due(time.time(), OBJECTS_PER_ASSOCIATION)
        if not due:
            return False
        if unwanted := [each for each in due if each.class_uid not in self._classes]:
            self._outbox.drop(unwanted)
            return True
        try:
            association = self._associate()
        except _Unreachable as error:
            self._outbox.note_pacs_problem(str(error))
            raise
        sent: list[Queued] = []
        refusals: list[tuple[Queued, str, float]] = []
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        try:
            for queued in due:
                if not association.is_established:
                    break
                if queued.class_uid not in accepted:
                    problem = f"The PACS does not accept {uid.UID(queued.class_uid).name}."
                    refusals.append((queued, problem, time.time() + WAIT_FOR_A_CLASS_S))
                elif (content := self._outbox.content(queued)) is None:
                    continue
                elif refusal := _store(association, content):
                    wait_s = wait_after(queued.refusals + 1, MAX_WAIT_FOR_AN_OBJECT_S)
                    refusals.append((queued, refusal, time.time() + wait_s))
                else:
                    sent.append(queued)
        finally:
            association.release()
            self._outbox.note_sent(sent)
        if refusals:
            self._outbox.note_refused(refusals)
        elif not (sent or association.is_released):
            raise _Unreachable("The PACS broke off.")
        self._outbox.note_pacs_problem(None)
        self._log(sent, Counter(problem for _, problem, _ in refusals))
        return True

    def _associate(self) -> Association:
        destination = self._destination
        connected = threading.Event()
        try:
            association = self._entity.associate(
                destination.host,
                destination.port,
                ae_title=destination.ae_title,
                tls_args=(self._tls, destination.host) if self._tls else None,
                evt_handlers=[
                    (evt.EVT_CONN_OPEN, _tune),
                    (evt.EVT_CONN_OPEN, lambda _: connected.set()),
                ],
            )
        except OSError, UnicodeError:
            raise _Unreachable("The name of the PACS was not found.") from None
        if association.is_established:
            return association
        if association.is_rejected:
            raise _Unreachable("The PACS rejected us; check both AE titles there.")
        if association.rejected_contexts:
            raise _Unreachable("The PACS accepts none of our classes.")
        if connected.is_set():
            raise _Unreachable("The PACS broke off; check its port, and whether it expects TLS.")
        tls = ", or its certificate is not trusted for that host" if self._tls else ""
        raise _Unreachable(f"The PACS does not answer{tls}.")

    def _log(self, sent: list[Queued], refusals: Counter[str]) -> None:
        codes = ", ".join(dict.fromkeys(exam_code(each.exam) for each in sent))
        parts = [f"Objects sent: {len(sent)}{codes and ', of '}{codes}."]
        parts += [f"To be tried again: {count}. {problem}" for problem, count in refusals.items()]
        level = logging.WARNING if refusals else logging.INFO
        logger.log(level, "%s: %s", self._destination, " ".join(parts))


def _tune(event: evt.Event) -> None:
    """Without these, each object waits 40 ms for an acknowledgement, and a stalled PACS for ever."""
    transport = event.assoc.dul.socket
    if connection := transport and transport.socket:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(ANSWER_WITHIN_S)


def _store(association: Association, content: bytes) -> str | None:
    """Send one object, and return why the PACS does not have it, if it does not."""
    dataset = pydicom.dcmread(io.BytesIO(content))
    try:
        status = association.send_c_store(dataset).get("Status")
    except RuntimeError:  # The association has just ended.
        status = None
    if status is None:
        return "The PACS broke off."
    if status == DUPLICATE_INSTANCE or code_to_category(status) in ("Success", "Warning"):
        return None
    # Its own comment is left out, as that may name the patient.
    return f"The PACS answered with status {status:04X}."
