"""The state behind Teach: strokes on a scan, accepted masks, and the model trained on them."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fetometry.errors import FetometryError
from fetometry.export.pictures import png_bytes, save_png
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.labelled import train_on_pairs
from fetometry.pipeline.names import OutputName, claim_names, split_frame
from fetometry.pipeline.pairing import Pair
from fetometry.scans.masks import read_mask
from fetometry.scans.scan import Scan
from fetometry.segmentation.model import Model, blank_segmentation
from fetometry.segmentation.model_file import load_model, save_model
from fetometry.segmentation.network import bundled_network
from fetometry.segmentation.result import Segmentation

Json = dict[str, Any]
MIN_MASKS = 2


class Teaching:
    """A request names what to start from (blank, bundled, model or saved) and all of its strokes."""

    def __init__(
        self,
        inputs: list[Input],
        folder: Path,
        scan: Callable[[int, int], Scan],
        model: Model | None,
    ) -> None:
        self._inputs, self._folder, self._scan = inputs, folder, scan
        self._masks, self._model_path = folder / "taught/masks", folder / "taught/taught.model"
        self._model = model or (load_model(self._model_path) if self._model_path.exists() else None)
        self._start = lru_cache(maxsize=6)(self._segment)

    @cached_property
    def _names(self) -> list[OutputName]:
        return claim_names(self._inputs, self._folder, [])

    def _mask_path(self, index: int, frame: int) -> Path:
        return self._names[index].picture(
            self._masks, frame if self._scan(index, frame).frame_count > 1 else None
        )

    def _accepted(self) -> list[tuple[int, Pair]]:
        if not self._masks.exists():
            return []
        indices = {name.stem: index for index, name in enumerate(self._names)}
        found = (
            (mask, *split_frame(mask.relative_to(self._masks).as_posix()[:-4]))
            for mask in sorted(self._masks.rglob("*.png"))
        )
        return [
            (indices[stem], Pair(self._inputs[indices[stem]].path, mask, frame))
            for mask, stem, frame in found
            if stem in indices
        ]

    def state(self) -> Json:
        return {
            "accepted": [(index, pair.frame) for index, pair in self._accepted()],
            "model": self._model and self._model.outlook,
            "folder": str(self._masks.parent),
        }

    def _segment(self, index: int, frame: int, start: str) -> Segmentation:
        scan = self._scan(index, frame)
        if start == "bundled":
            return bundled_network().segment(scan)
        if start == "model" and self._model:
            return self._model.segment(scan)
        blank = blank_segmentation(scan)
        return (
            blank.starting_from(read_mask(self._mask_path(index, frame)))
            if start == "saved"
            else blank
        )

    def _result(self, index: int, request: Json) -> Segmentation:
        result = self._start(index, int(request["frame"]), str(request["start"]))
        if not request["strokes"]:
            return result
        labels = np.zeros(result.shape, np.int8)
        for stroke in request["strokes"]:
            points = (
                np.array(stroke["points"], float)
                .reshape(-1, 2)
                .clip(-1e5, 1e5)
                .round()
                .astype(np.int32)
            )
            width = int(np.clip(stroke["width"], 1, 500))
            cv2.polylines(
                labels,
                [np.vstack([points, points[-1]])],
                False,
                1 if stroke["foreground"] else -1,
                width,
            )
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
