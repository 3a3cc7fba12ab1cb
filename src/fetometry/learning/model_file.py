"""A model on disk: one JSON file, with no code in it."""

import base64
import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from fetometry.errors import FetometryError
from fetometry.files import path_of, write_whole
from fetometry.labels.values import MAX_CLASSES, LabelClass
from fetometry.learning.atlas import KEYPOINTS, MIRRORS, Template
from fetometry.learning.context import Context, StructureModel
from fetometry.learning.encoding import BRIGHTNESS_FEATURES, LATTICE_STRIDE
from fetometry.learning.model import Graph, Model
from fetometry.learning.older_formats import from_version_1, from_version_2
from fetometry.learning.priors import Extent
from fetometry.learning.settings import Settings
from fetometry.learning.version_1 import Offsets
from fetometry.learning.views import ExpectedView, ViewClassifier, pooled_size
from fetometry.networks.encoder import ENCODER_FILE, Encoder, bundled_encoder
from fetometry.networks.manifests import WEIGHTS, bundled_ids
from fetometry.segmentation.crf import class_pairs
from fetometry.segmentation.features import WAVELET_FEATURES, Features, Partition
from fetometry.segmentation.svm import TAU_RANGE, Svm

FORMAT = "fetometry-model"
VERSION = 3
MAX_BYTES = 50_000_000
MAX_NUMBER = 1e6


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
    return json.dumps(content, default=_packed).encode() + b"\n"


def _packed(array: np.ndarray) -> Any:
    """The templates, which are most of a model, go as base 64: lists would be slow to read."""
    if array.dtype == np.float32:
        return base64.b64encode(array.astype("<f4").tobytes()).decode()
    return array.tolist()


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
    stored = from_version_1(content) if content["version"] == 1 else {**content["model"]}
    return stored if content["version"] == VERSION else from_version_2(stored)


def _decoded(stored: dict[str, Any], path: Path) -> Model:
    for key, kind in (("features", Features), ("partition", Partition), ("graph", Graph)):
        if stored[key] not in get_args(kind.__value__):
            raise ValueError(f"unknown {key}")
    settings = Settings(**stored["settings"])
    classes = tuple(
        LabelClass(str(each["name"]), str(each["drawn_as"]), _number(each["share"]))
        for each in stored["classes"]
    )
    tau = _number(stored["tau"])
    if tau < TAU_RANGE[0] / 2 or not 0 < len(classes) == len(stored["svms"]) <= MAX_CLASSES:
        raise ValueError("tau or the number of classes is out of range")
    size = WAVELET_FEATURES
    context = None
    offsets = None
    if stored["features"] == "learned":
        encoder = _encoder(settings, path)
        size = encoder.channels + BRIGHTNESS_FEATURES
        if stored["context"] is None and len(classes) == 1:
            offsets = _offsets(stored["offsets"])
        else:
            context = _context(stored["context"], encoder, settings, len(classes))
    return Model(
        features=stored["features"],
        partition=stored["partition"],
        graph=stored["graph"],
        settings=settings,
        classes=classes,
        svms=tuple(_svm(each, size) for each in stored["svms"]),
        tau=tau,
        h=_numbers(stored["h"], len(class_pairs(len(classes) + 1)), 2),
        context=context,
        offsets=offsets,
        image_count=int(stored["image_count"]),
        left_out_scores=tuple(tuple(map(_number, each)) for each in stored["left_out_scores"]),
        from_strokes=bool(stored["from_strokes"]),
        unlabelled_count=int(stored["unlabelled_count"]),
        pseudo_labelled_count=int(stored["pseudo_labelled_count"]),
    )


def _encoder(settings: Settings, path: Path) -> Encoder:
    if settings.encoder not in bundled_ids(ENCODER_FILE):
        raise FetometryError(
            f"{path} needs encoder {settings.encoder}, which this release lacks; train it again."
        )
    return bundled_encoder(settings.encoder)


def _svm(stored: dict[str, Any], size: int) -> Svm:
    quadratic = _numbers(stored["quadratic"], size, size)
    return Svm(quadratic, _numbers(stored["linear"], size), _number(stored["bias"]))


def _context(
    stored: dict[str, Any], encoder: Encoder, settings: Settings, structures: int
) -> Context:
    width, height = encoder.input_size
    if settings.working_side_px != width or len(stored["structures"]) != structures:
        raise ValueError("the context does not fit the model")
    depths_shape = structures, height // LATTICE_STRIDE // 2, width // LATTICE_STRIDE // 2
    templates = tuple(_template(each, encoder, depths_shape) for each in stored["templates"])
    size = encoder.channels + BRIGHTNESS_FEATURES
    models = tuple(each and _structure_model(each, size) for each in stored["structures"])
    return Context(templates, models, stored["view"] and _expected_view(stored["view"], encoder))


def _template(stored: dict[str, Any], encoder: Encoder, depths_shape: tuple[int, ...]) -> Template:
    area_factor = _number(stored["area_factor"])
    if area_factor < 1 / MAX_NUMBER:
        raise ValueError("a template has no area")
    features = _numbers(stored["features"], len(MIRRORS), KEYPOINTS, encoder.channels)
    return Template(
        points=_numbers(stored["points"], KEYPOINTS, 2),
        features=features.astype(np.float32),
        depths=_numbers(stored["depths"], *depths_shape).astype(np.float32),
        area_factor=area_factor,
    )


def _expected_view(stored: dict[str, Any], encoder: Encoder) -> ExpectedView:
    views = len(stored["expected"])
    weights = _numbers(stored["classifier"]["weights"], views, pooled_size(encoder.channels))
    classifier = ViewClassifier(weights, _numbers(stored["classifier"]["biases"], views))
    return ExpectedView(classifier, _numbers(stored["expected"], views))


def _structure_model(stored: dict[str, Any], size: int) -> StructureModel:
    areas = tuple(map(_number, stored["extent"]["areas"]))
    pieces = tuple(map(int, stored["extent"]["pieces"]))
    if min(areas) < 1 or min(pieces) < 1:
        raise ValueError("an empty extent")
    extent = Extent(areas, pieces, int(stored["extent"]["absences"]))
    return StructureModel(_svm(stored["close_up"], size), _svm(stored["border"], size), extent)


def _offsets(stored: dict[str, Any]) -> Offsets:
    close_up = stored["close_up"]
    return Offsets(_number(stored["whole"]), None if close_up is None else _number(close_up))


def _numbers(value: Any, *shape: int) -> np.ndarray:
    if isinstance(value, str):
        value = np.frombuffer(base64.b64decode(value, validate=True), "<f4")
    numbers = np.asarray(value, float).reshape(shape)
    if not (np.abs(numbers) < MAX_NUMBER).all():
        raise ValueError("a number is out of range")
    return numbers


def _number(value: Any) -> float:
    return float(_numbers(value))
