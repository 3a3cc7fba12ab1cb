"""From the trained measuring network to the folder that the product loads."""

import copy
from dataclasses import asdict
from pathlib import Path

from torch import Tensor, nn

from fetometry.networks.border import BORDER_FILE
from fetometry.networks.manifests import MANIFEST_FILE
from fetometry.networks.network import NETWORK_FILE, Limits
from fetometry.networks.network import Network as LoadedNetwork
from training import calibrate
from training.augment import CANVAS
from training.border import calibration_strips
from training.checkpoint import Models
from training.data import Row
from training.export import calibration_canvases, quantised, store_weights, write_json
from training.network import CLASSES, MAP_STRIDE, SHIPPED_MAPS, Network

IN_8_BITS = "/model/stage", "/model/merge", "/model/maps"
BORDER_IN_8_BITS = "/near", "/far", "/Add_2"
LIMITS = Limits(
    sure_probability=0.9,
    min_view_probability=0.7,
    max_off_plane_probability=0.25,
    close_up_px=165,
    large_px=110,
    max_misfit=0.05,
    max_offset=0.22,
    max_uncertainty={"head": 0.055, "abdomen": 0.055, "femur": 0.05},
)


class _Shipped(nn.Module):
    """Without the outputs that serve only the training."""

    def __init__(self, model: Network) -> None:
        super().__init__()
        self.model = copy.deepcopy(model)
        maps = self.model.maps
        channels = 4 * len(SHIPPED_MAPS)
        maps.weight = nn.Parameter(maps.weight[:channels])
        maps.bias = nn.Parameter(maps.bias[:channels])

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.model(grey)
        return outputs.maps, outputs.logits


def ship(
    models: Models,
    rows: list[Row],
    validation_rows: list[Row],
    weights: Path,
) -> Path:
    """Quantise on `rows`, calibrate on `validation_rows`, and return the new folder in `weights`."""
    manifest = {
        "licence": "CC-BY-NC-SA-4.0",
        "input_size": CANVAS,
        "stride": MAP_STRIDE,
        "classes": CLASSES,
        "maps": SHIPPED_MAPS,
        "limits": asdict(LIMITS),
        "intervals": {},
        "crf_h": {},
    }
    files = {
        NETWORK_FILE: quantised(_Shipped(models.network), IN_8_BITS, calibration_canvases(rows)),
        BORDER_FILE: quantised(models.border, BORDER_IN_8_BITS, calibration_strips(rows)),
    }
    folder = store_weights(files, manifest, weights)
    network = LoadedNetwork.load(folder)
    manifest["intervals"] = calibrate.intervals(network, validation_rows)
    manifest["crf_h"] = calibrate.crf_weights(network, validation_rows)
    write_json(folder / MANIFEST_FILE, manifest)
    return folder
