"""Model labels: the first run's own results on the training scans that have none."""

from pathlib import Path

import numpy as np

from fetometry.biometry import checks
from fetometry.biometry.locate import locate
from fetometry.biometry.record import Declined
from fetometry.scans.scan import Scan
from fetometry.segmentation.network import Network
from training.data import Row

# Heads and femurs are held tighter than in the product, so that only clear results are learnt from.
MAX_DOUBT = checks.MAX_DOUBT | {"head": 0.045, "femur": 0.035}


def model_labels(network: Network, rows: list[Row]) -> dict[Path, np.ndarray]:
    """Calipers, or a mask for sagittal scans. Barcelona's heads get one in HC18's convention."""
    labels = {}
    for row in rows:
        labelled = row.mask or row.calipers is not None
        if (row.view == "other" and row.plane != "Fetal thorax") or (
            labelled and row.follows_convention
        ):
            continue
        grey = row.grey()
        if row.view == "sagittal":
            result = network.segment(Scan.from_array(grey))
            if result.view == "sagittal":
                labels[row.image] = result.mask
            continue
        # A thorax is outlined as an abdomen would be, only so that it can be transplanted.
        view = "abdomen" if row.view == "other" else row.view
        reading = network.read(grey)
        try:
            placement = locate(reading, view, always_closer=True)
            checks.check_placement(placement, view, reading)
        except Declined:
            continue
        if placement.doubt < MAX_DOUBT[view]:
            labels[row.image] = placement.points
    return labels
