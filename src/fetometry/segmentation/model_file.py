"""A model on disk: one JSON file, with no code in it."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from fetometry.errors import FetometryError
from fetometry.files import path_of, write_whole
from fetometry.networks.encoder import ENCODER_FILE
from fetometry.networks.manifests import WEIGHTS, bundled_ids
from fetometry.segmentation.association import Offsets
from fetometry.segmentation.features import Features, Partition, feature_count
from fetometry.segmentation.model import Graph, Model
from fetometry.segmentation.settings import Settings
from fetometry.segmentation.svm import Svm

FORMAT = "fetometry-model"
VERSION = 2
MAX_BYTES = 10_000_000
# Version 1 stored no settings, as all of its models had these.
_VERSION_1_SETTINGS = {
    "encoder": "c24b269f126e4833",
    "working_side_px": 400,
    "smoothing_sigma": 0.7,
    "texture_window": 3,
    "cell": 4,
    "clusters": 12,
    "fcm_crumb": 5,
    "hybrid_rounds": 3,
    "hybrid_compactness": 0.08,
    "mean_removed": 0.5,
    "brightness_weight": 1.5,
    "surroundings_cells": 3.0,
    "recentring_rounds": 8,
    "max_recentring": 0.6,
    "close_up_margin": 1.2,
    "max_enlargement": 2.5,
    "learned_blur": 2.0,
}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model from `train`, whole or not at all. The same model gives the same bytes.

    Parameters
    ----------
    model : The model.
    path : The file to write. One that is there is replaced.
    """
    if not isinstance(model, Model):
        raise FetometryError(f"A {type(model).__name__} is no model; give one from train().")
    write_whole(path_of(path), _encoded(model), durable=True)


def model_id(model: Model) -> str:
    return hashlib.sha256(_encoded(model)).hexdigest()[:16]


def _encoded(model: Model) -> bytes:
    content = {"format": FORMAT, "version": VERSION, "model": asdict(model)}
    return json.dumps(content, default=np.ndarray.tolist).encode() + b"\n"


def load_model(source: str | os.PathLike[str]) -> Model:
    """Read a model, of this release or an earlier one.

    Parameters
    ----------
    source : A file from `train`, or `"paper"` for the paper's method as trained on sagittal fetus
        outlines.
    """
    path = WEIGHTS / "paper.model" if source == "paper" else path_of(source)
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(MAX_BYTES))
        return _decoded(_current_form(content, path), path)
    except OSError as error:
        raise FetometryError(
            f"{path} cannot be opened ({error.strerror}); check the path."
        ) from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise FetometryError(
            f"{path} is not a whole fetometry model; make one with 'fetometry train'."
        ) from error


def _current_form(content: Any, path: Path) -> dict[str, Any]:
    if content["format"] != FORMAT:
        raise ValueError("another format")
    if content["version"] > VERSION:
        raise FetometryError(f"{path} comes from a newer fetometry; upgrade to open it.")
    if content["version"] == 1:
        encoder = content["encoder"] or _VERSION_1_SETTINGS["encoder"]
        return {**content["model"], "settings": _VERSION_1_SETTINGS | {"encoder": encoder}}
    return {**content["model"]}


def _decoded(stored: dict[str, Any], path: Path) -> Model:
    for key, kind in (("features", Features), ("partition", Partition), ("graph", Graph)):
        if stored[key] not in get_args(kind):
            raise ValueError(f"unknown {key}")
    settings = Settings(**stored["settings"])
    is_learned = stored["features"] == "learned"
    if is_learned and settings.encoder not in bundled_ids(ENCODER_FILE):
        raise FetometryError(
            f"{path} needs encoder {settings.encoder}, which this release lacks; train it again."
        )
    size = feature_count(stored["features"], settings)
    svm = Svm(
        quadratic=_numbers(stored["svm"]["quadratic"], size, size),
        linear=_numbers(stored["svm"]["linear"], size),
        bias=_number(stored["svm"]["bias"]),
    )
    tau = _number(stored["tau"])
    if tau <= 0:
        raise ValueError("tau is not positive")
    dice = stored["left_out_dice"]
    return Model(
        features=stored["features"],
        partition=stored["partition"],
        graph=stored["graph"],
        settings=settings,
        svm=svm,
        tau=tau,
        h=_numbers(stored["h"], 2),
        offsets=_offsets(stored["offsets"]) if is_learned else None,
        image_count=int(stored["image_count"]),
        left_out_dice=None if dice is None else _number(dice),
        left_out_count=int(stored["left_out_count"]),
        from_strokes=bool(stored["from_strokes"]),
    )


def _offsets(stored: dict[str, Any]) -> Offsets:
    close_up = stored["close_up"]
    return Offsets(_number(stored["whole"]), None if close_up is None else _number(close_up))


def _numbers(value: Any, *shape: int) -> np.ndarray:
    return np.asarray_chkfinite(value, float).reshape(shape)


def _number(value: Any) -> float:
    return float(_numbers(value))
