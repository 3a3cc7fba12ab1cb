"""Write a trained network as an 8-bit ONNX file."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from fetometry.segmentation.canvas import HEIGHT, WIDTH, content_box, place
from fetometry.segmentation.runtime import load_runtime
from training import augment
from training.data import load_rows

CALIBRATION_SCANS = 200


def _calibration_inputs() -> list[dict[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    rows = [row for row in load_rows("train") if not row.held_out]
    inputs = []
    for index in rng.permutation(len(rows))[:CALIBRATION_SCANS]:
        grey = rows[index].grey()
        canvas = place(grey, content_box(grey), aspect=1).pixels
        if index % 3 == 0:
            canvas = augment.other_settings(rng, canvas)
        inputs.append({"grey": canvas.astype(np.float32)[None, None]})
    return inputs


def export(model: nn.Module, path: Path, *, quantise: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    load_runtime()
    from onnxruntime import quantization

    class Inputs(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.remaining = iter(_calibration_inputs())

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.remaining, None)

    with tempfile.TemporaryDirectory() as folder:
        exact = str(Path(folder) / "exact.onnx" if quantise else path)
        example = (torch.zeros(1, 1, HEIGHT, WIDTH),)
        torch.onnx.export(
            model.cpu().eval(), example, exact, input_names=["grey"], dynamo=False, opset_version=17
        )
        if not quantise:
            return
        quantization.quant_pre_process(exact, exact, skip_symbolic_shape=True)
        convolutional = ("/trunk/backbone", "/trunk/to_tokens", "/trunk/merge", "/merge")
        quantization.quantize_static(
            exact,
            path,
            Inputs(),
            quant_format=quantization.QuantFormat.QOperator,
            nodes_to_quantize=[
                node.name
                for node in onnx.load(exact).graph.node
                if node.name.startswith(convolutional)
            ],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Full 8-bit weights overflow on processors without VNNI.
            reduce_range=True,
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.05},
        )
