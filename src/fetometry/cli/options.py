"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...", help="Files, or folders to search at every depth.", readable=False
    ),
]
Folder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", file_okay=False, help="The results folder.")
]
ModelFile = Annotated[
    str | None,
    Option(
        metavar="FILE", help="A model from 'train', or 'paper' for the bundled one of that kind."
    ),
]
MmPerPx = Annotated[float | None, Option(metavar="X", help="The pixel size of one plain image.")]
ScaleTable = Annotated[
    Path | None, Option(metavar="FILE", help="A CSV table with the columns file and mm_per_px.")
]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Worker processes. Default: one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
