"""`serve`."""

import logging
from collections.abc import Callable
from typing import Any

import click

import fetometry
from fetometry.cli import options


def _number[Command: Callable[..., Any]](
    name: str, default: float | None, help: str
) -> Callable[[Command], Command]:
    return click.option(
        name, type=float, default=default, show_default=True, metavar="N", help=help
    )


def _pem[Command: Callable[..., Any]](name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, type=options.PATH, metavar="FILE", help=help)


@click.command()
@options.folder
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The address to listen on. Any other needs --allow.",
)
@click.option(
    "--port", type=int, default=11112, show_default=True, metavar="N", help="0 takes any free one."
)
@click.option(
    "--ae-title", default="FETOMETRY", show_default=True, metavar="TITLE", help="Our AE title."
)
@click.option(
    "--allow",
    multiple=True,
    metavar="TITLE@HOST",
    help="A sender: its AE title, and its address, network or name. Repeat it for each.",
)
@_number("--quiet-seconds", 60, "Report a study this long after its last object.")
@click.option("--send-to", metavar="TITLE@HOST:PORT", help="The PACS that gets the results.")
@click.option("--segmentations/--no-segmentations", default=True, help="Send those too.")
@_number("--keep-days", None, "Remove received files after this long. Default: never.")
@_number("--max-object-mb", 4000, "Refuse a larger object.")
@_number("--idle-seconds", 600, "End an association that is silent for this long.")
@_pem("--tls-cert", "Our certificate.")
@_pem("--tls-key", "Its key.")
@_pem("--tls-ca", "The authority that signs the peers' certificates. Senders must then show one.")
@click.option(
    "--tls-for",
    type=click.Choice(("both", "receiving", "sending"), case_sensitive=False),
    help="Which way TLS is used. Default: both, with any of those files.",
)
@options.charts
@options.site
@click.option("--identify", is_flag=True, help="Say in each HTML report whose it is.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    metavar="N",
    help="Worker processes.",
)
def serve(**arguments: Any) -> None:
    """Receive studies from scanners, report on each, and send the results to a PACS."""
    logger = logging.getLogger("fetometry")
    logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
    for handler in logger.handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    fetometry.serve(**arguments)
