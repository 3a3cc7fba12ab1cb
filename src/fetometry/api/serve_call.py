"""`serve`."""

import threading
from collections.abc import Callable, Iterable

from fetometry.api.arguments import charts_in, listed, optional_path, site_in
from fetometry.errors import UsageError
from fetometry.export.publishing import mark_if_another_edition, published_site
from fetometry.files import PathLike, path_of
from fetometry.service.peers import MAX_PORT, Destination, Sender, ae_title_in
from fetometry.service.running import as_only_service, run_service
from fetometry.service.settings import Settings
from fetometry.service.tls import Certificates
from fetometry.store.store import Store
from fetometry.workers.standing import StandingWorkers

LOOPBACK = "127.0.0.1"
# Sockets and clocks cannot count much further.
MAX_AMOUNT = 1_000_000
_DIRECTIONS = "both", "receiving", "sending"


def serve(
    output: PathLike,
    *,
    host: str = LOOPBACK,
    port: int = 11112,
    ae_title: str = "FETOMETRY",
    allow: str | Iterable[str] = (),
    quiet_seconds: float = 60,
    send_to: str | None = None,
    segmentations: bool = True,
    keep_days: float | None = None,
    max_object_mb: float = 4000,
    idle_seconds: float = 600,
    tls_cert: PathLike | None = None,
    tls_key: PathLike | None = None,
    tls_ca: PathLike | None = None,
    tls_for: str | None = None,
    charts: PathLike | None = None,
    site: PathLike | None = None,
    identify: bool = False,
    jobs: int = 1,
    stop: threading.Event | None = None,
    on_listening: Callable[[int], object] = lambda port: None,
) -> None:
    """Receive studies over DICOM, report on each, and send the results on, until interrupted.

    It logs a line for each association and exam to `fetometry.service`, at the level INFO.

    Parameters
    ----------
    output : The results folder, which keeps the received files too.
    host : The address to listen on. Any but 127.0.0.1 needs `allow`.
    port : 0 takes any free one.
    ae_title : What senders must call, and what we call the PACS as.
    allow : The senders, each as TITLE@HOST. HOST is an address, a network or a name.
    quiet_seconds : How long after its last object a study is reported.
    send_to : The PACS, as TITLE@HOST:PORT. With none, nothing is sent.
    segmentations : Whether the PACS gets those too. Many take none.
    keep_days : How long received files are kept. By default, until they are forgotten.
    max_object_mb : A larger object is refused.
    idle_seconds : An association that is silent for this long is ended.
    tls_cert, tls_key : Our certificate and its key, as PEM files.
    tls_ca : The authority that signs the peers' certificates. With it, senders must show one.
    tls_for : `both`, `receiving` or `sending`. By default both, if any of those files is given.
    charts, identify : As for `report`.
    site : As for `report`. By default, the one that the folder was last published with.
    jobs : Worker processes.
    stop : Setting it ends the call, as Ctrl-C does.
    on_listening : It is given the port, once senders can connect.
    """
    senders = tuple(map(Sender.parse, listed(allow or ())))
    if host != LOOPBACK and not senders:
        raise UsageError("--host needs --allow; name each sender as TITLE@HOST.")
    if not (isinstance(port, int) and 0 <= port <= MAX_PORT):
        raise UsageError(f"{port!r} is no port; give a number up to {MAX_PORT}.")
    if tls_for not in (None, *_DIRECTIONS):
        raise UsageError(f"'{tls_for}' is no direction for TLS; use both, receiving or sending.")
    direction = tls_for or ("both" if tls_cert or tls_key or tls_ca else None)
    certificates = Certificates(*map(optional_path, (tls_cert, tls_key, tls_ca)))
    settings = Settings(
        host=host,
        port=port,
        ae_title=ae_title_in(ae_title),
        senders=senders,
        quiet_s=_amount("--quiet-seconds", quiet_seconds, at_least=0),
        destination=None if send_to is None else Destination.parse(send_to),
        segmentations=segmentations,
        keep_days=None if keep_days is None else _amount("--keep-days", keep_days, at_least=0),
        identify=identify,
        max_object_bytes=round(1e6 * _amount("--max-object-mb", max_object_mb, at_least=0.001)),
        idle_s=_amount("--idle-seconds", idle_seconds, at_least=0.1),
        receiving_tls=certificates.for_receiving() if direction in ("both", "receiving") else None,
        sending_tls=certificates.for_sending() if direction in ("both", "sending") else None,
    )
    workers = StandingWorkers(jobs, background=True)
    chart_choice = charts_in(charts)
    with Store(path_of(output).absolute(), site_in(site)) as store, as_only_service(store.folder):
        if site is None:
            store.site = published_site(store)
        store.use_charts(chart_choice)
        mark_if_another_edition(store)
        run_service(store, settings, workers, stop or threading.Event(), on_listening)


def _amount(option: str, given: object, *, at_least: float) -> float:
    if not (isinstance(given, int | float) and at_least <= given <= MAX_AMOUNT):
        raise UsageError(f"{given!r} will not do for {option}; give {at_least:g} to {MAX_AMOUNT}.")
    return given
