"""The only module that imports ONNX Runtime, so that its telemetry is always switched off first."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def load_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@cache
def session(path: Path) -> Any:
    runtime = load_runtime()
    options = runtime.SessionOptions()
    # The networks are too small to share out; the runner has a worker for each core instead.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Not every other provider is local: the stock build also lists one for Azure.
    return runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run(path: Path, canvas: np.ndarray) -> list[np.ndarray]:
    """The outputs, without their batch axis, for one (height, width) uint8 canvas."""
    outputs = session(path).run(None, {"grey": canvas.astype(np.float32)[None, None]})
    return [output[0] for output in outputs]
