"""Every command and Python call, on a small and a large input: `python -m benchmarks.interfaces`."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import fetometry
from benchmarks.common import COMMAND, linked_archive, median_seconds, print_table
from training.data import load_rows

LARGE = 500


def commands(folder: Path) -> Iterator[list[str]]:
    heads = [row for row in load_rows("test") if row.source == "hc18"]
    for name, rows in (("two", heads[:2]), ("all", heads)):
        for row in rows:
            for kind, file in (("images", row.image), ("masks", row.mask)):
                (folder / name / kind).mkdir(exist_ok=True, parents=True)
                (folder / name / kind / file.name).symlink_to(file)
    linked_archive(folder / "many", LARGE)
    heads[0].image.copy(folder / "one.png")
    (folder / "scales.csv").write_text("file,mm_per_px\n*,0.15\n")

    def timed(line: str | None, repeats: int) -> str:
        def run() -> None:
            shutil.rmtree(folder / "out", ignore_errors=True)
            subprocess.run([COMMAND, *line.split()], cwd=folder, capture_output=True, check=True)

        return f"{median_seconds(run, repeats):.2f} s" if line else ""

    scans, labelled = f"1 scan; {LARGE}", "2 images; 125"
    for name, sizes, small, large in (
        ("--help", "", "--help", None),
        ("demo", "", "demo -o out", None),
        (
            "train",
            labelled,
            "train two/images two/masks -o m",
            "train all/images all/masks -o out/m",
        ),
        (
            "train --features wavelet",
            labelled,
            *(f"train {n}/images {n}/masks -o out/m --features wavelet" for n in ("two", "all")),
        ),
        ("sheet", "2 images", "sheet two/images two/masks one.png -o out/sheet.png", None),
        ("evaluate", labelled, "evaluate two/masks two/masks", "evaluate all/masks all/masks"),
        ("measure", scans, "measure one.png", "measure many"),
        ("measure -o", scans, "measure one.png -o out", "measure many -o out"),
        ("segment", scans, "segment one.png -o out", "segment many -o out"),
        (
            "segment --model",
            scans,
            "segment one.png -o out --model m",
            "segment many -o out --model m",
        ),
        ("audit", f"{scans} in 10 exams", *(f"audit {n} -o out" for n in ("one.png", "many"))),
        (
            "report",
            f"{scans} in 10 exams",
            *(f"report {n} -o out --scale-table scales.csv" for n in ("one.png", "many")),
        ),
    ):
        yield [f"`fetometry {name}`", sizes, timed(small, 5), timed(large, 1)]


def calls(folder: Path) -> Iterator[list[str]]:
    small = folder / "one.png"
    cv2.imwrite(
        str(large := folder / "large.png"),
        cv2.resize(fetometry.read(small).pixels, None, fx=4, fy=4),
    )
    model = fetometry.load_model(folder / "m")

    def row(
        name: str, sizes: str, call: Callable[..., object], *inputs: object, repeats: int = 9
    ) -> list[str]:
        times = [
            f"{1000 * median_seconds(partial(call, given), repeats):,.0f} ms" for given in inputs
        ]
        return [f"`{name}`", sizes, *times, *[""] * (2 - len(times))]

    def corrected(result: object) -> np.ndarray:
        strokes = np.zeros(result.shape, np.int8)
        strokes[100:110, 100:300] = 1
        return result.with_strokes(strokes).mask

    sizes = "800x540 PNG; 3200x2160"
    yield row("read", sizes, fetometry.read, small, large)
    yield row("measure", sizes, fetometry.measure, small, large)
    yield row("segment(...).mask", sizes, lambda path: fetometry.segment(path).mask, small, large)
    yield row(
        "segment(..., model=).mask",
        sizes,
        lambda path: fetometry.segment(path, model=model).mask,
        small,
        large,
    )
    yield row(
        "with_strokes(...).mask",
        sizes,
        corrected,
        *(fetometry.segment(path, model=model) for path in (small, large)),
    )
    yield row(
        "train",
        "2 images; 125",
        lambda n: fetometry.train(folder / n / "images", folder / n / "masks"),
        "two",
        "all",
        repeats=3,
    )
    yield row("load_model", "", fetometry.load_model, folder / "m")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        rows = (row for source in (commands, calls) for row in source(Path(temporary)))
        print_table("Interfaces", ["", "Small; large input", "Small", "Large"], rows)
