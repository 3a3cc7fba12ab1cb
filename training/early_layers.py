"""Add an encoder's early layers to its features: `python -m training.early_layers`.

DINOv2's features tell what a region is, but blur what is small. The layers before them keep the
edges and gaps that a cavum is known by. Only pixels are read, and no weight is trained.
"""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fetometry.networks.canvas import content_box, place
from fetometry.networks.encoder import ENCODER_FILE
from fetometry.networks.manifests import read_manifest
from fetometry.networks.runtime import run
from training.augment import CANVAS
from training.command import parse_arguments
from training.data import Row, load_rows
from training.export import store_weights

DISTILLED_ENCODER = "c24b269f126e4833"
CHANNELS = 160
STRIDE = 8
SCANS = 300
CELL_SAMPLING = 3
# Each backbone block's stride, channels and weight beside the distilled features, which have 1.
# The weights and powers were chosen on two-image tasks drawn from training scans.
BLOCKS = {"1.1": (4, 24, 0.4), "2.2": (8, 32, 0.6), "3.3": (16, 64, 0.6), "4.2": (16, 96, 0.6)}
DISTILLED_WHITENING = 0.25
BLOCK_WHITENING = 0.5
VARIANCE_FLOOR = 0.02


def with_early_layers(folder: Path, rows: list[Row], weights: Path) -> Path:
    """From the encoder in `folder` to a new folder in `weights`, with components fitted on `rows`."""
    manifest = read_manifest(folder)
    model = onnx.load(folder / ENCODER_FILE)
    _stack_blocks(model.graph)
    cells = _cells(model, rows)
    mean = cells.mean(0)
    centred = cells - mean
    balance = _balance(centred, manifest["channels"])
    _, axes = np.linalg.eigh(np.cov((centred @ balance).T))
    projection = balance @ axes[:, ::-1][:, :CHANNELS]
    kernel = _constant(model.graph, "kernel", projection.T[:, :, None, None])
    bias = _constant(model.graph, "bias", -mean @ projection)
    model.graph.node.append(helper.make_node("Conv", ["stacked", kernel, bias], ["features"]))
    _set_output(model.graph, "features")
    files = {ENCODER_FILE: model.SerializeToString()}
    return store_weights(files, manifest | {"channels": CHANNELS}, weights)


def _stack_blocks(graph: onnx.GraphProto) -> None:
    """The blocks stay in their 8-bit units, which the projection absorbs."""
    names = [graph.output[0].name]
    for block, (stride, _, _) in BLOCKS.items():
        source = f"/trunk/backbone/blocks.{block[0]}/blocks.{block}/Add_output_0_quantized"
        name = f"block{block}"
        graph.node.append(helper.make_node("Cast", [source], [name], to=TensorProto.FLOAT))
        if stride != STRIDE:
            factor = stride / STRIDE
            scales = _constant(graph, f"{name}/scales", np.array([1, 1, factor, factor]))
            resize = helper.make_node("Resize", [name, "", scales], [f"{name}/8"], mode="linear")
            graph.node.append(resize)
            name += "/8"
        names.append(name)
    graph.node.append(helper.make_node("Concat", names, ["stacked"], axis=1))
    _set_output(graph, "stacked")


def _cells(model: onnx.ModelProto, rows: list[Row]) -> np.ndarray:
    samples = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "stacked.onnx"
        onnx.save(model, file)
        for index in np.random.default_rng(0).permutation(len(rows))[:SCANS]:
            grey = rows[index].grey()
            (stacked,) = run(file, place(grey, content_box(grey), CANVAS, aspect=1).pixels)
            samples.append(stacked.reshape(len(stacked), -1).T[::CELL_SAMPLING])
    return np.vstack(samples).astype(float)


def _balance(cells: np.ndarray, distilled_channels: int) -> np.ndarray:
    """The map that partly whitens each layer, and gives it its weight."""
    layers = [(distilled_channels, 1.0, DISTILLED_WHITENING)]
    layers += [(channels, weight, BLOCK_WHITENING) for _, channels, weight in BLOCKS.values()]
    balance = np.zeros((cells.shape[1],) * 2)
    start = 0
    for channels, weight, whitening in layers:
        own = slice(start, start + channels)
        variances, axes = np.linalg.eigh(np.cov(cells[:, own].T))
        gains = (variances + VARIANCE_FLOOR * variances.mean()) ** (-whitening / 2)
        balance[own, own] = axes * gains * weight / np.sqrt(variances @ gains**2)
        start += channels
    return balance


def _constant(graph: onnx.GraphProto, name: str, values: np.ndarray) -> str:
    graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    return name


def _set_output(graph: onnx.GraphProto, name: str) -> None:
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    training_rows = [row for row in load_rows("train") if not row.held_out]
    print(
        with_early_layers(arguments.weights / DISTILLED_ENCODER, training_rows, arguments.weights)
    )
