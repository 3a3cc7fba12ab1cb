"""A model on disk: one JSON file, with no code in it."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from fetometry.errors import FetometryError
from fetometry.files import write_whole
from fetometry.segmentation.association import Offsets
from fetometry.segmentation.encoder import encoder_id
from fetometry.segmentation.features import SIZES, Features, Partition
from fetometry.segmentation.model import Graph, Model
from fetometry.segmentation.runtime import WEIGHTS
from fetometry.segmentation.svm import Svm

FORMAT, VERSION = "fetometry-model", 1
MAX_BYTES = 10_000_000


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    write_whole(Path(path), _encoded(model), durable=True)


def model_id(model: Model) -> str:
    return hashlib.sha256(_encoded(model)).hexdigest()[:16]


def _encoded(model: Model) -> bytes:
    encoder = encoder_id() if model.features == "learned" else None
    content = {"format": FORMAT, "version": VERSION, "encoder": encoder, "model": asdict(model)}
    return json.dumps(content, default=np.ndarray.tolist).encode() + b"\n"


def load_model(source: str | os.PathLike[str]) -> Model:
    """A file from `train`, or `"paper"`: the paper's method, trained on sagittal fetus outlines."""
    path = WEIGHTS / "paper.model" if source == "paper" else Path(source)
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(MAX_BYTES))
        if content["format"] != FORMAT:
            raise ValueError
        if content["version"] > VERSION:
            raise FetometryError(f"{path} comes from a newer fetometry; upgrade to open it.")
        model = _decoded(content["model"])
        if model.features == "learned" and content["encoder"] != encoder_id():
            raise FetometryError(
                f"{path} needs encoder {content['encoder']}, which this release lacks; train it again."
            )
    except OSError as error:
        raise FetometryError(
            f"{path} cannot be opened ({error.strerror}); check the path."
        ) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FetometryError(
            f"{path} is not a whole fetometry model; make one with 'fetometry train'."
        ) from error
    return model


def _decoded(stored: dict[str, Any]) -> Model:
    size = SIZES[stored["features"]]

    def numbers(value: Any, *shape: int) -> np.ndarray:
        return np.asarray_chkfinite(value, float).reshape(shape)

    svm = Svm(
        numbers(stored["svm"]["quadratic"], size, size),
        numbers(stored["svm"]["linear"], size),
        float(numbers(stored["svm"]["bias"])),
    )
    nested: dict[str, Any] = {
        "svm": svm,
        "h": numbers(stored["h"], 2),
        "offsets": stored["offsets"] and Offsets(**stored["offsets"]),
    }
    model = Model(**stored | nested)
    choices = (model.features, Features), (model.partition, Partition), (model.graph, Graph)
    if not model.tau > 0 or any(choice not in get_args(kind) for choice, kind in choices):
        raise ValueError
    return model
