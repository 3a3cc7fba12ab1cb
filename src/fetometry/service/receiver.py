"""Answering C-ECHO and C-STORE. Objects go straight to the disk, and the store is never touched."""

import logging
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import AE, build_context, evt
from pynetdicom.association import Association
from pynetdicom.dimse_messages import DIMSEMessage
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import create_file_meta, encode_file_meta
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.pdu_primitives import SOPClassCommonExtendedNegotiation
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from fetometry.errors import FetometryError
from fetometry.scans.dicom import PREAMBLE
from fetometry.service.contexts import contexts_for, is_storage
from fetometry.service.listener import HANDSHAKE_S, Listener
from fetometry.service.settings import MAX_ASSOCIATIONS, Settings
from fetometry.service.spool import Spool

# PS3.4 B.2.3.
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
ERROR_COMMENT_LENGTH = 64
# PS3.8 9.3.4: the result, source and reason of a rejection.
_UNKNOWN_CALLER = 1, 1, 3
_UNKNOWN_CALLED = 1, 1, 7
MAX_PDU_BYTES = 1 << 18
# Some senders overstep the size that they were told.
MAX_TOLERATED_PDU_BYTES = 1 << 22
MAX_COMMAND_BYTES = 1 << 16
# A sender should wait for each answer before its next object.
MAX_UNANSWERED = 8
# Told to stop, it lets senders go on for this long while they are still sending.
FINISH_WITHIN_S = 30
STILL_SENDING_S = 2
POLL_S = 0.05

logger = logging.getLogger(__name__)


@dataclass
class _Tally:
    """What one association has done. `spools` are its objects that are not yet answered."""

    connection: socket.socket
    started: float = field(default_factory=time.monotonic)
    last_heard: float = field(default_factory=time.monotonic)
    stored: int = 0
    stored_bytes: int = 0
    echoes: int = 0
    refusals: Counter[str] = field(default_factory=Counter)
    rejection: str | None = None
    spools: list[Spool] = field(default_factory=list)


class Receiver:
    """It listens from when it is made. `on_stored` is called after each object is on the disk."""

    def __init__(self, settings: Settings, folder: Path, on_stored: Callable[[], object]) -> None:
        self._settings = settings
        self._folder = folder
        self._on_stored = on_stored
        entity = AE(settings.ae_title)
        entity.maximum_associations = MAX_ASSOCIATIONS
        entity.maximum_pdu_size = MAX_PDU_BYTES
        entity.network_timeout = settings.idle_s
        entity.acse_timeout = min(HANDSHAKE_S, settings.idle_s)
        self._tallies: dict[Association, _Tally] = {}
        self._closing = threading.Event()
        try:
            self._listener = entity.make_server(
                (settings.host, settings.port),
                contexts=[build_context(Verification)],
                evt_handlers=[
                    (evt.EVT_CONN_OPEN, self._opened),
                    (evt.EVT_CONN_CLOSE, _stop_awaiting_a_request),
                    (evt.EVT_REQUESTED, self._requested),
                    (evt.EVT_SOP_COMMON, _storage_classes),
                    (evt.EVT_PDU_RECV, self._before_fragment),
                    (evt.EVT_C_ECHO, self._echo),
                    (evt.EVT_C_STORE, self._store),
                ],
                server_class=Listener,
                allows=self._allows_address,
                tls=settings.receiving_tls,
            )
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", error)
            raise FetometryError(
                f"Cannot listen on {settings.host}, port {settings.port} ({cause}); "
                "choose another --host or --port."
            ) from error
        self.port: int = self._listener.server_address[1]
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop listening, let what is being sent arrive, and end every association."""
        self._closing.set()
        self._thread.join()
        self._listener.server_close()
        deadline = time.monotonic() + FINISH_WITHIN_S
        while self._tallies:
            now = time.monotonic()
            for tally in list(self._tallies.values()):
                is_silent = now - tally.last_heard > STILL_SENDING_S
                if now > deadline or (is_silent and not any(each.size for each in tally.spools)):
                    _hang_up(tally.connection)
            time.sleep(POLL_S)
            self._log_ended()

    def _listen(self) -> None:
        self._listener.timeout = POLL_S
        self._listener.socket.settimeout(POLL_S)  # type: ignore[union-attr]
        while not self._closing.is_set():
            self._listener.handle_request()
            self._log_ended()

    def _allows_address(self, address: str) -> bool:
        senders = self._settings.senders
        return not senders or any(sender.may_call_from(address) for sender in senders)

    def _opened(self, event: evt.Event) -> None:
        transport: Any = event.assoc.dul.socket
        self._tallies[event.assoc] = _Tally(transport.socket)
        transport.recv = partial(_read_exactly, transport.socket)

    def _requested(self, event: evt.Event) -> None:
        association = event.assoc
        request: Any = association.requestor.primitive
        caller = association.requestor.ae_title = request.calling_ae_title
        address = association.requestor.address
        senders = self._settings.senders
        if senders and not any(
            sender.ae_title == caller and sender.may_call_from(address) for sender in senders
        ):
            self._reject(association, _UNKNOWN_CALLER, "no --allow names it")
        elif request.called_ae_title != self._settings.ae_title:
            why = f"it called {request.called_ae_title}, not {self._settings.ae_title}"
            self._reject(association, _UNKNOWN_CALLED, why)
        else:
            proposed = request.presentation_context_definition_list
            association.acceptor.supported_contexts = contexts_for(proposed)

    def _reject(self, association: Association, codes: tuple[int, int, int], why: str) -> None:
        self._tallies[association].rejection = why
        association.acse.send_reject(*codes)
        association.kill()

    def _before_fragment(self, event: evt.Event) -> None:
        """Give each new message a spool, before pynetdicom gives it a buffer in memory."""
        if not isinstance(event.pdu, P_DATA_TF):
            return
        association = event.assoc
        tally = self._tallies[association]
        tally.last_heard = time.monotonic()
        message = association.dimse.message
        if message is None:
            message = association.dimse.message = DIMSEMessage()
            start = partial(_file_start, association, message)
            message.data_set = Spool(self._folder, self._settings.max_object_bytes, start)
            tally.spools = [*(each for each in tally.spools if each.size), message.data_set]
        is_too_long = message.encoded_command_set.tell() > MAX_COMMAND_BYTES
        if is_too_long or len(tally.spools) > MAX_UNANSWERED:
            _hang_up(tally.connection)

    def _echo(self, event: evt.Event) -> int:
        self._tallies[event.assoc].echoes += 1
        return SUCCESS

    def _store(self, event: evt.Event) -> int | Dataset:
        tally = self._tallies[event.assoc]
        spool = cast(C_STORE, event.request).DataSet
        assert isinstance(spool, Spool)
        is_kept = spool.keep()
        size, spool.size = spool.size, 0
        tally.last_heard = time.monotonic()
        if is_kept:
            tally.stored += 1
            tally.stored_bytes += size
            self._on_stored()
            return SUCCESS
        reason = str(spool.refusal)
        tally.refusals[reason] += 1
        status = Dataset()
        status.Status = OUT_OF_RESOURCES
        status.ErrorComment = reason.encode("ascii", "replace").decode()[:ERROR_COMMENT_LENGTH]
        return status

    def _log_ended(self) -> None:
        for association, tally in list(self._tallies.items()):
            if _has_ended(association):
                del self._tallies[association]
                tally.connection.close()
                for spool in tally.spools:
                    spool.discard()
                _log(association, tally)


def _has_ended(association: Association) -> bool:
    """`is_alive` is False for a moment after a thread gets its `ident`; `enumerate` has no such gap."""
    has_started = association.ident is not None
    return has_started and {association, association.dul}.isdisjoint(threading.enumerate())


def _hang_up(connection: socket.socket) -> None:
    """pynetdicom takes this for an abort, even in the middle of a read."""
    with suppress(OSError):  # The sender has just done so.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _stop_awaiting_a_request(event: evt.Event) -> None:
    """pynetdicom would wait on, and a monitor that tries the port would use up the associations."""
    if event.assoc.requestor.primitive is None:
        event.assoc.dul.to_user_queue.put(cast(Any, None))


def _read_exactly(connection: socket.socket, size: int) -> bytearray:
    """In place of pynetdicom's, which takes any size that a sender claims, 4 kB at a time."""
    if size > MAX_TOLERATED_PDU_BYTES:
        raise ConnectionError("The message is too long.")
    if sys.platform == "linux":
        # Many senders hold a message's end until its start is acknowledged, which takes 40 ms.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    content = bytearray(size)
    with memoryview(content) as view:
        done = 0
        while done < size and (count := connection.recv_into(view[done:])):
            done += count
    del content[done:]
    return content


def _storage_classes(event: evt.Event) -> dict[UID, SOPClassCommonExtendedNegotiation]:
    """Tell pynetdicom that the private and retired classes are stored as any other is."""
    items = {}
    for context in event.assoc.acceptor.supported_contexts:
        kind = context.abstract_syntax
        if kind and is_storage(kind):
            item = items[kind] = SOPClassCommonExtendedNegotiation()
            item.sop_class_uid = kind
            item.service_class_uid = UID(StorageServiceClass.uid)
    return items


def _file_start(association: Association, message: DIMSEMessage) -> bytes:
    accepted = {context.context_id: context for context in association.accepted_contexts}
    context = accepted.get(message.context_id)
    if context is None:
        raise OSError(0, "No such presentation context")
    command = message.command_set
    meta = create_file_meta(
        sop_class_uid=cast(UID, command.get("AffectedSOPClassUID") or context.abstract_syntax),
        sop_instance_uid=command.get("AffectedSOPInstanceUID") or UID("0"),
        transfer_syntax=context.transfer_syntax[0],
    )
    return PREAMBLE + encode_file_meta(meta)


def _log(association: Association, tally: _Tally) -> None:
    """One line. Of all that the sender wrote, it holds only AE titles and classes."""
    caller = association.requestor
    if not caller.ae_title:
        logger.debug("%s: Connected, but asked for no association.", caller.address)
        return
    who = f"{caller.ae_title}@{caller.address}"
    if association.is_rejected:
        why = tally.rejection or f"{MAX_ASSOCIATIONS} associations are open"
        logger.warning("%s: Refused, as %s.", who, why)
        return
    seconds = tally.last_heard - tally.started
    parts = [f"stored {tally.stored}, {tally.stored_bytes / 1e6:.1f} MB in {seconds:.1f} s"]
    if tally.echoes:
        parts = ["echo answered", *parts[: bool(tally.stored)]]
    parts += [f"{count} refused ({reason})" for reason, count in tally.refusals.items()]
    kinds = (context.abstract_syntax for context in association.rejected_contexts)
    if refused := dict.fromkeys(kind.name for kind in kinds if kind):
        parts.append(f"not offered here: {', '.join(refused)}")
    if not association.is_released:
        parts.append("broken off")
    is_sound = association.is_released and not tally.refusals
    logger.log(logging.INFO if is_sound else logging.WARNING, "%s: %s.", who, "; ".join(parts))
