"""From file to HC for an archive, beside MONAI's U-Net: `python -m benchmarks.archive`.

Train the peers first, with `python -m benchmarks.peers`.
"""

import json
import subprocess
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.common import COMMAND, print_table
from training.data import load_rows

SCANS = 700
ROUNDS = 3
OURS = "`fetometry measure`"
PEERS = {
    "MONAI U-Net, 384x256": "monai",
    "The same in 8 bits": "monai.8-bit",
    "MONAI U-Net, 288x192, batch norm": "monai-small",
    "The same, in 8 bits": "monai-small.8-bit",
}


def run_ours(folder: Path) -> tuple[float, list[float]]:
    """Seconds for the whole command, start-up included, and each HC in pixels."""
    started = time.perf_counter()
    command = [COMMAND, "measure", folder, "--format", "jsonl"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    seconds = time.perf_counter() - started
    found = (json.loads(line)["measurements"] for line in printed.splitlines())
    return seconds, [each["HC"]["value"] if "HC" in each else np.nan for each in found]


def main() -> None:
    heads = [row for row in load_rows("test") if row.source == "hc18"]
    with tempfile.TemporaryDirectory() as temporary:
        paths = [
            row.image.copy(Path(temporary, f"{number:04d}.png"))
            for number, row in enumerate(islice(cycle(heads), SCANS))
        ]
        entrants = {OURS: partial(run_ours, Path(temporary))}
        entrants |= {name: partial(peers.run_in_onnx, file, paths) for name, file in PEERS.items()}
        rounds = [{name: run() for name, run in entrants.items()} for _ in range(ROUNDS)]
    rates = {name: SCANS / np.median([each[name][0] for each in rounds]) for name in entrants}
    table = []
    for name, rate in rates.items():
        found = zip(rounds[0][name][1], heads, strict=False)
        errors = [abs(hc - row.circumference_px) * row.mm_per_px for hc, row in found]
        lead = "" if name == OURS else f"{rates[OURS] / rate:.1f}"
        table.append(
            [name, f"{rate:.0f}", lead, f"{np.nanmean(errors):.2f}", np.isnan(errors).sum()]
        )
    header = [
        "",
        "Scans a second",
        "fetometry's lead",
        "HC error, mm",
        f"No value, of {len(heads)}",
    ]
    print_table(f"{SCANS} scans", header, table)


if __name__ == "__main__":
    main()
