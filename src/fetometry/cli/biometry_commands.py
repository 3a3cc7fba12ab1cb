"""`measure`, `report`, `forget`, `audit` and `review`."""

import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

import fetometry
from fetometry.anatomy.views import View
from fetometry.cli import options
from fetometry.cli.progress import Progress, make_way_for_a_result
from fetometry.text import printable


@click.command()
@options.inputs
@click.option(
    "-o",
    "--output",
    type=options.FOLDER,
    metavar="DIR",
    help="Keep results and overlays here, and resume from them.",
)
@options.manifest
@options.scale
@options.choice("--format", "table", "jsonl", "csv", help="What to print.")
@click.option(
    "--view",
    type=click.Choice([view.value for view in View], case_sensitive=False),
    help="Take every image as this view.",
)
@options.model
@click.option(
    "--overlays/--no-overlays", default=True, help="With -o, save each image with its calipers."
)
@options.site
@options.workers
def measure(format: str, **arguments: Any) -> None:
    """Measure HC, BPD and OFD, AC, or FL, or decline and say why."""
    from fetometry.export.table import CsvWriter, record_line, record_row

    progress = Progress()
    table = CsvWriter(sys.stdout, line_end="\n")
    with closing(fetometry.measure_each(**arguments, observer=progress)) as records:
        for record in records:
            make_way_for_a_result()
            if format == "csv":
                table.add(record_row(record))
            else:
                print(json.dumps(record.to_json()) if format == "jsonl" else record_line(record))
    progress.finish("measured", "declined", "failed")


@click.command()
@click.argument("inputs", metavar="[INPUT...]", nargs=-1, type=options.PATH)
@options.folder
@options.manifest
@options.scale
@click.option("--lmp", metavar="DATE", help="First day of the last period, for one exam.")
@click.option("--edd", metavar="DATE", help="The settled due date, for one exam.")
@options.dates
@click.option("--scan-date", metavar="DATE", help="The day of the scan, which plain images lack.")
@click.option("--crl-mm", type=float, metavar="X", help="A crown-rump length from this exam.")
@click.option("--clear-dates", is_flag=True, help="Forget the dates that these exams were given.")
@options.charts
@click.option(
    "--dicom", is_flag=True, help="Also write a structured report and segmentation objects."
)
@click.option("--identify", is_flag=True, help="Say in each report whose it is.")
@options.site
@options.workers
def report(inputs: tuple[Path, ...], output: Path, **arguments: Any) -> None:
    """Write each exam's biometry, age, weight and growth.

    DIR remembers what it is given. With no INPUT, what is out of date in it is written again.
    """
    from fetometry.export.exam_table import exam_line

    progress = Progress()
    rows = fetometry.report(inputs or None, output, **arguments, observer=progress)
    make_way_for_a_result()
    for row in rows:
        print(exam_line(row, output))
    progress.finish("reported", *(("measured", "declined", "failed") if inputs else ()))


@click.command()
@options.folder
@click.option("--exam", metavar="CODE", help="An exam's code, such as exam-0007.")
@click.option("--patient", metavar="ID", help="A patient's ID, for all of her exams.")
def forget(**arguments: Any) -> None:
    """Remove an exam or a patient from DIR. Your own files are never touched."""
    forgotten = fetometry.forget(**arguments)
    for path in forgotten.files:
        print(printable(f"Removed {path}"))
    for path in forgotten.kept:
        print(printable(f"Kept {path}, which you have edited; delete it yourself."))
    print(
        f"Forgot {', '.join(forgotten.exam_codes) or 'no exam'}. Images and scanners' reports: "
        f"{forgotten.images}. Rows of dates under her ID: {forgotten.dates_rows}."
    )


@click.command()
@options.inputs
@options.folder
@options.manifest
@options.scale
@click.option(
    "--reference",
    type=options.PATH,
    metavar="TABLE",
    help="The department's sizes in mm, by file, accession number or study.",
)
@options.choice("--by", "operator", "scanner", "month", help="The groups to compare.")
@click.option("--from", "from_date", metavar="DATE", help="The first day or month to audit.")
@click.option("--to", "to_date", metavar="DATE", help="The last day or month to audit.")
@options.dates
@options.charts
@click.option("--identify", is_flag=True, help="Name the operators, in place of their codes.")
@options.workers
def audit(output: Path, **arguments: Any) -> None:
    """Compare a department's own measurements with fetometry's."""
    from fetometry.auditing.audit import EVERYONE
    from fetometry.export.audit_tables import audit_line
    from fetometry.store.layout import AUDIT_PAGE

    progress = Progress()
    rows = fetometry.audit(**arguments, output=output, observer=progress)
    make_way_for_a_result()
    flagged = [row for row in rows if row["flagged"] == "yes"]
    for row in flagged + [row for row in rows if row["group"] == EVERYONE]:
        print(audit_line(row))
    print(output / AUDIT_PAGE)
    progress.finish("measured", "declined", "failed")


@click.command()
@options.inputs
@options.folder
@options.manifest
@options.scale
@options.site
@click.option(
    "--only",
    type=options.PATH,
    metavar="TABLE",
    help="Show only the images in its image_code column, as in an audit's disagreements.csv.",
)
@options.charts
@click.option("--model", metavar="FILE", help="A model from 'train', for Teach to start from.")
@click.option("--identify", is_flag=True, help="Show and search patients' names and IDs.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one."
)
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def review(**arguments: Any) -> None:
    """Check, correct and teach in the browser."""
    fetometry.open_review(**arguments, on_link=partial(print, flush=True))
