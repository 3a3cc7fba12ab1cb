"""From a trained model to a folder of weights: an 8-bit ONNX file and its manifest."""

import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from fetometry.networks.canvas import content_box, place
from fetometry.networks.manifests import MANIFEST_FILE
from fetometry.networks.runtime import load_runtime
from training import augment
from training.data import Row

CALIBRATION_SCANS = 200
ID_LENGTH = 16


def store_weights(files: dict[str, bytes], manifest: dict[str, Any], weights: Path) -> Path:
    """The folder is named by the files' content, so no other weights are ever overwritten."""
    joined = b"".join(files[name] for name in sorted(files))
    folder = weights / hashlib.sha256(joined).hexdigest()[:ID_LENGTH]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    write_json(folder / MANIFEST_FILE, manifest)
    return folder


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")


def quantised(model: nn.Module, layers: tuple[str, ...], inputs: list[np.ndarray]) -> bytes:
    """ONNX, in which the nodes whose names start with `layers` have 8 bits, ranged on `inputs`."""
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder) / "exact.onnx"
        small = Path(folder) / "small.onnx"
        example = (torch.zeros(inputs[0].shape),)
        torch.onnx.export(
            model.cpu().eval(), example, exact, input_names=["grey"], dynamo=False, opset_version=17
        )
        quantise_file(
            exact,
            small,
            inputs,
            layers=layers,
            options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05},
        )
        return small.read_bytes()


def quantise_file(
    exact: Path,
    small: Path,
    inputs: list[np.ndarray],
    *,
    layers: tuple[str, ...] = ("",),
    options: dict[str, object] | None = None,
) -> None:
    """Write `small`, ranged on the `inputs`. By default every layer gets 8 bits."""
    load_runtime()
    from onnxruntime import quantization

    class Inputs(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.remaining = ({"grey": each} for each in inputs)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.remaining, None)

    quantization.quant_pre_process(str(exact), str(small), skip_symbolic_shape=True)
    nodes = [node.name for node in onnx.load(small).graph.node if node.name.startswith(layers)]
    quantization.quantize_static(
        small,
        small,
        Inputs(),
        quant_format=quantization.QuantFormat.QOperator,
        nodes_to_quantize=nodes,
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        # Full 8-bit weights overflow on processors without VNNI.
        reduce_range=True,
        extra_options=options,
    )


def calibration_canvases(rows: list[Row]) -> list[np.ndarray]:
    """Inputs on which to range a network that takes the whole canvas."""
    rng = np.random.default_rng(0)
    inputs = []
    for index in rng.permutation(len(rows))[:CALIBRATION_SCANS]:
        grey = rows[index].grey()
        canvas = place(grey, content_box(grey), augment.CANVAS, aspect=1).pixels
        if index % 3 == 0:
            canvas = augment.other_settings(rng, canvas)
        inputs.append(canvas.astype(np.float32)[None, None])
    return inputs
