"""From file to HC for an archive, beside the usual U-Nets: `python -m benchmarks.archive`.

Train the peers first, with `python -m benchmarks.peers`.
"""

import csv
import json
import shutil
import subprocess
import tempfile
import time
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.common import COMMAND, print_table
from training.data import Row, load_rows

SCANS, SLOW_PEER_SCANS, ROUNDS = 700, 125, 3


def run_ours(folder: Path, rows: list[Row], *options: str) -> tuple[float, list[float]]:
    """The whole command, start-up included."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    started = time.perf_counter()
    command = [
        COMMAND,
        "measure",
        "scans",
        "--scale-table",
        "scales.csv",
        "--format",
        "jsonl",
        *options,
    ]
    printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    seconds = time.perf_counter() - started
    found = [
        json.loads(line)["measurements"].get("HC", {"value": np.nan})
        for line in printed.splitlines()
    ]
    return seconds, [hc["value"] / row.mm_per_px for hc, row in zip(found, rows, strict=True)]


def main() -> None:
    rows = list(islice(cycle(row for row in load_rows("test") if row.source == "hc18"), SCANS))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "scans").mkdir()
        paths = [
            Path(shutil.copy(row.image, folder / f"scans/{n:04d}.png"))
            for n, row in enumerate(rows)
        ]
        with (folder / "scales.csv").open("w", newline="") as file:
            scales = [(path.name, row.mm_per_px) for path, row in zip(paths, rows, strict=True)]
            csv.writer(file).writerows([("file", "mm_per_px"), *scales])
        entrants = {
            "`fetometry measure`": lambda: run_ours(folder, rows),
            "The same with `-o` and `--no-overlays`": lambda: run_ours(
                folder, rows, "-o", "out", "--no-overlays"
            ),
            "The same with `-o`, drawing overlays": lambda: run_ours(folder, rows, "-o", "out"),
            "MONAI U-Net, PyTorch": lambda: peers.run_in_pytorch("monai", paths),
            "MONAI U-Net, ONNX Runtime": lambda: peers.run_in_onnx("monai", paths),
            "ResNet-34 U-Net, PyTorch": lambda: peers.run_in_pytorch(
                "resnet34", paths[:SLOW_PEER_SCANS]
            ),
            "ResNet-34 U-Net, ONNX Runtime": lambda: peers.run_in_onnx(
                "resnet34", paths[:SLOW_PEER_SCANS]
            ),
        }
        rounds = {name: [] for name in entrants}
        for turn, (name, run) in product(range(ROUNDS), entrants.items()):
            if turn == 0 or "ResNet" not in name:
                rounds[name].append(run())
    rates = {
        name: np.median([len(values) / seconds for seconds, values in runs])
        for name, runs in rounds.items()
    }
    table = []
    for name, rate in rates.items():
        values = rounds[name][0][1][:SLOW_PEER_SCANS]
        errors = [
            abs(hc - row.circumference_px) * row.mm_per_px
            for hc, row in zip(values, rows, strict=False)
        ]
        lead = f"{next(iter(rates.values())) / rate:.1f}" if "U-Net" in name else ""
        table.append(
            [name, f"{rate:.0f}", lead, f"{np.nanmean(errors):.2f}", np.isnan(errors).sum()]
        )
    print_table(
        f"{SCANS} scans",
        ["", "Scans a second", "fetometry's lead", "HC error, mm", "No value, of 125"],
        table,
    )


if __name__ == "__main__":
    main()
