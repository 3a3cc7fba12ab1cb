"""Taught masks: in the store, by their picture, and as files for `fetometry train`."""

import base64
import logging
from collections import defaultdict
from functools import cached_property

import cv2
import numpy as np

from fetometry.errors import FetometryError
from fetometry.export.pictures import mask_png, png_bytes
from fetometry.labels.legend import read_mask_png
from fetometry.labels.values import DEFAULT_NAME
from fetometry.pipeline.output_names import OutputNames, split_frame
from fetometry.review.scans import Key, Scans
from fetometry.scans.reader import without_extension
from fetometry.store.history import History, State, Step, picture_key
from fetometry.store.layout import TAUGHT_MASKS
from fetometry.store.outputs import sha256_of
from fetometry.store.store import Store

_NAMES = "taught classes"

logger = logging.getLogger(__name__)


def packed(labels: np.ndarray) -> str:
    """As a PNG of class numbers, in base 64."""
    return base64.b64encode(png_bytes(labels.astype(np.uint8))).decode()


def unpacked(text: str) -> np.ndarray:
    return np.asarray(
        cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_GRAYSCALE)
    )


class TaughtMasks:
    """A frame's state has its `accepted` mask with that one's `file`, and a `draft` of the next."""

    def __init__(self, scans: Scans, store: Store) -> None:
        self._scans = scans
        self._store = store
        self.history = History(store.database, "mask")
        self._frames: dict[bytes, set[int]] = defaultdict(set)
        for (picture, frame), step in self.history.all_latest().items():
            if step.state.get("accepted"):
                self._frames[picture].add(frame)

    @property
    def names(self) -> list[str]:
        return (self._store.database.fact(_NAMES) or DEFAULT_NAME).split("\n")

    def rename(self, names: list[str]) -> None:
        was_single = len(self.names) == 1
        self._store.database.set_fact(_NAMES, "\n".join(names))
        if was_single and len(names) > 1:
            for step in self.history.all_latest().values():
                self._write_file({}, step.state)

    def picture(self, number: int) -> bytes:
        return picture_key(self._scans.record(number))

    def frames(self, number: int) -> list[int]:
        """Those with an accepted mask."""
        return sorted(self._frames.get(self.picture(number), ()))

    def accepted(self) -> list[tuple[int, int]]:
        """The input and frame of each. A picture that is there twice counts once."""
        numbers = [key.number for key in list(self._scans.records) if not key.place]
        firsts = {self.picture(number): number for number in reversed(numbers)}
        return sorted(
            (number, frame) for number in firsts.values() for frame in self.frames(number)
        )

    @property
    def stored_count(self) -> int:
        return sum(map(len, self._frames.values()))

    def latest(self, number: int, frame: int) -> Step:
        return self.history.latest(self.picture(number), frame)

    def put(self, number: int, frame: int, step: Step) -> None:
        self.history.put(self.picture(number), frame, step)
        frames = self._frames[self.picture(number)]
        (frames.add if step.state.get("accepted") else frames.discard)(frame)
        self._scans.changes.append(Key(number, 0))

    def file_for(self, number: int, frame: int) -> str:
        is_cine = self._scans.scan(number, frame).frame_count > 1
        name = self._output_names.of(self._scans.inputs[number])
        return name.picture(TAUGHT_MASKS, frame if is_cine else None)

    @cached_property
    def _output_names(self) -> OutputNames:
        return OutputNames(self._scans.found, self._store, [])

    def follow_with_file(self, before: State, after: State) -> None:
        if before.get("accepted") != after.get("accepted"):
            self._write_file(before, after)

    def _write_file(self, before: State, after: State) -> None:
        outputs = self._store.outputs
        if before.get("file") and before["file"] != after.get("file"):
            outputs.remove(before["file"])
        if after.get("accepted"):
            content = mask_png(unpacked(after["accepted"]), self.names)
            with outputs.staging() as staging:
                outputs.write([staging.write(after["file"], content)])

    def take_in_files(self) -> None:
        """Accept the files that the store lacks: those of version 1, and any corrected since."""
        folder = self._store.folder
        for path in sorted((folder / TAUGHT_MASKS).rglob("*.png")):
            name = path.relative_to(folder).as_posix()
            if not self._store.outputs.wrote(name, sha256_of(path)):
                try:
                    self._take_in(name)
                except FetometryError as error:
                    logger.warning("%s", error)

    def _take_in(self, name: str) -> None:
        path = self._store.folder / name
        stem, frame = split_frame(name.removeprefix(f"{TAUGHT_MASKS}/").removesuffix(".png"))
        number = self._input_named(stem)
        if number is None:
            return
        labels = read_mask_png(path, len(self.names))
        if labels.shape != self._scans.scan(number, frame).pixels.shape:
            raise FetometryError(f"{path} is not the size of its scan, so it is left out.")
        with self._store.database.writing():
            state = {"accepted": packed(labels), "file": name}
            self.put(number, frame, Step(0, state, undo=self.latest(number, frame).id or None))
            self._store.outputs.note(name, sha256_of(path))

    def _input_named(self, stem: str) -> int | None:
        """By its name below the inputs or, where one more has been added, by how that ends."""
        paths = {
            number: f"/{item.relative}"
            for number, item in enumerate(self._scans.inputs)
            if Key(number, 0) in self._scans.records
        }
        for fits in (str.__eq__, str.endswith):
            found = [
                number
                for number, path in paths.items()
                if fits(path, f"/{stem}") or fits(without_extension(path), f"/{stem}")
            ]
            if found:
                return found[0] if len(found) == 1 else None
        return None
