"""A results folder with many exams, made in a fraction of the time that measuring them would take."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import fetometry
from fetometry.files import file_state
from fetometry.pipeline.demo_clinic import write_clinic
from fetometry.scans.scan import Patient
from fetometry.store.filing import Filing
from fetometry.store.images import MeasuredFile, StoredImage
from fetometry.store.store import Store

VISITS = 3
OPERATORS = 20


def store_exams(folder: Path, count: int) -> None:
    """Fill `folder/in` with links to one simulated exam, and `folder/out` as if they were measured.

    Each has three images and a scanner's report, under a study of its own. `folder/clinic` has
    other exams, which are not stored.
    """
    write_clinic(folder / "clinic")
    template = folder / "clinic/SIM01W20"
    fetometry.report(template.move(folder / "template"), folder / "out")
    rng = np.random.default_rng(0)
    with Store(folder / "out") as store, store.database.writing():
        stamp = store.database.value("SELECT stamp FROM images")
        images = list(map(StoredImage.of, store.database.rows("SELECT * FROM images")))
        filing = Filing(store.database, lambda path: True)
        for number in range(count):
            (folder / f"in/{number:05d}").mkdir(parents=True)
            identity = store.pseudonyms.identity(Patient(id=f"P{number // VISITS}"))
            files = []
            for image in images:
                link = folder / f"in/{number:05d}" / Path(image.path).name
                link.symlink_to(image.path)
                study = {"study_uid": f"1.2.{number}", "operator": f"operator {number % OPERATORS}"}
                header = replace(image.header, **study, instance_uid=f"1.2.{number}.{image.id}")
                if report := image.scanner_report:
                    ((label, given),) = report.values.items()
                    sizes = {name: mm * rng.normal(1, 0.02) for name, mm in given.items()}
                    report = replace(report, header=header, values={label: sizes})
                records = [replace(each, file=str(link), header=header) for each in image.records]
                files.append(
                    MeasuredFile(str(link), file_state(str(link)), stamp, identity, records, report)
                )
            filing.file(files)
    fetometry.measure(folder / "template", output=folder / "out", overlays=False)
