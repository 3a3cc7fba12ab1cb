"""The state behind Teach: strokes on a scan, accepted masks, and the model trained on them."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fetometry.biometry.outliner import Outliner
from fetometry.errors import FetometryError
from fetometry.export.pictures import png_bytes, save_png
from fetometry.pipeline.inputs import Inputs
from fetometry.pipeline.labelled import train_on_pairs
from fetometry.pipeline.output_names import OutputName, OutputNames, split_frame
from fetometry.pipeline.pairing import Pair
from fetometry.scans.masks import read_mask
from fetometry.scans.scan import Scan
from fetometry.segmentation.marginals import Segmentation
from fetometry.segmentation.model import Model, blank_segmentation
from fetometry.segmentation.model_file import load_model, save_model
from fetometry.store.layout import TAUGHT
from fetometry.store.store import Store

Json = dict[str, Any]
MIN_MASKS = 2


class Teaching:
    """A request names what to start from (blank, bundled, model or saved) and all of its strokes."""

    def __init__(
        self,
        inputs: Inputs,
        store: Store,
        scan: Callable[[int, int], Scan],
        model: Model | None,
    ) -> None:
        self._inputs = inputs
        self._store = store
        self._scan = scan
        self._masks = store.folder / TAUGHT / "masks"
        self._model_path = store.folder / TAUGHT / "taught.model"
        self._model = model or (load_model(self._model_path) if self._model_path.exists() else None)
        self._start = lru_cache(maxsize=6)(self._segment)

    @cached_property
    def _names(self) -> list[OutputName]:
        names = OutputNames(self._inputs, self._store, [])
        return [names.of(item) for item in self._inputs]

    def _mask_path(self, index: int, frame: int) -> Path:
        is_cine = self._scan(index, frame).frame_count > 1
        return self._masks / self._names[index].picture(".", frame if is_cine else None)

    def _accepted(self) -> list[tuple[int, Pair]]:
        if not self._masks.exists():
            return []
        by_stem = {
            name.stem: (index, item)
            for index, (name, item) in enumerate(zip(self._names, self._inputs, strict=True))
        }
        accepted = []
        for mask in sorted(self._masks.rglob("*.png")):
            stem, frame = split_frame(mask.relative_to(self._masks).as_posix().removesuffix(".png"))
            if stem in by_stem:
                index, item = by_stem[stem]
                accepted.append((index, Pair(item.path, mask, frame)))
        return accepted

    def state(self) -> Json:
        return {
            "accepted": [(index, pair.frame) for index, pair in self._accepted()],
            "model": self._model and self._model.outlook,
            "folder": str(self._masks.parent),
        }

    def _segment(self, index: int, frame: int, start: str) -> Segmentation:
        scan = self._scan(index, frame)
        if start == "bundled":
            return Outliner().segment(scan)
        if start == "model" and self._model:
            return self._model.segment(scan)
        blank = blank_segmentation(scan)
        if start == "saved":
            return blank.starting_from(read_mask(self._mask_path(index, frame)))
        return blank

    def _result(self, index: int, request: Json) -> Segmentation:
        result = self._start(index, int(request["frame"]), str(request["start"]))
        if not request["strokes"]:
            return result
        labels = np.zeros(result.shape, np.int8)
        for stroke in request["strokes"]:
            points = np.array(stroke["points"], float).reshape(-1, 2)
            pixels = points.clip(-1e5, 1e5).round().astype(np.int32)
            # A click has one point, and OpenCV draws nothing without a second.
            line = np.vstack([pixels, pixels[-1]])
            width = int(np.clip(stroke["width"], 1, 500))
            cv2.polylines(labels, [line], False, 1 if stroke["foreground"] else -1, width)
        return result.with_strokes(labels)

    def marginals(self, index: int, request: Json) -> bytes:
        return png_bytes(self._result(index, request).marginals)

    def accept(self, index: int, request: Json) -> Json:
        mask = self._result(index, request).mask
        if not mask.any():
            raise FetometryError("The mask is empty; brush the structure first.")
        save_png(self._mask_path(index, int(request["frame"])), mask, durable=True)
        self._start.cache_clear()
        return self.state()

    def withdraw(self, index: int, frame: int) -> Json:
        self._mask_path(index, frame).unlink(missing_ok=True)
        return self.state()

    def train(self) -> Json:
        pairs = [pair for _, pair in self._accepted()]
        if len(pairs) < MIN_MASKS:
            raise FetometryError("Accept two masks first.")
        self._model = train_on_pairs(pairs)
        save_model(self._model, self._model_path)
        self._start.cache_clear()
        return self.state()
