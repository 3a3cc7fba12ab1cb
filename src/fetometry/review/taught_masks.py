"""Taught masks: in the store, by their picture, and as files for `fetometry train`."""

import base64
import logging
import threading
import time
from collections import defaultdict
from functools import cached_property

import cv2
import numpy as np

from fetometry.errors import FetometryError
from fetometry.export.pictures import mask_png, png_bytes
from fetometry.labels.legend import read_mask_png
from fetometry.pipeline.output_names import OutputNames, split_frame
from fetometry.review.scans import Key, Scans
from fetometry.review.taught_classes import TaughtClasses
from fetometry.scans.reader import without_extension
from fetometry.store.history import History, State, Step, picture_key
from fetometry.store.layout import TAUGHT_MASKS
from fetometry.store.outputs import sha256_of
from fetometry.store.store import Store

logger = logging.getLogger(__name__)


def as_text(labels: np.ndarray) -> str:
    """As a PNG of class numbers, in base 64."""
    return base64.b64encode(png_bytes(labels.astype(np.uint8))).decode()


def _from_text(text: str) -> np.ndarray:
    return np.asarray(
        cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_GRAYSCALE)
    )


class TaughtMasks:
    """A frame's state has its `accepted` mask, that one's `file` and `time`, and a `draft` of the next.

    Whoever changes a mask or the classes holds `lock`, since a file is read by the classes' numbers.
    """

    def __init__(self, scans: Scans, store: Store) -> None:
        self._scans = scans
        self._store = store
        self.classes = TaughtClasses(store.database)
        self.lock = threading.RLock()
        self.history = History(store.database, "mask")
        self._frames: dict[bytes, set[int]] = defaultdict(set)
        for (picture, frame), step in self.history.all_latest().items():
            if step.state.get("accepted"):
                self._frames[picture].add(frame)

    def packed(self, labels: np.ndarray) -> str:
        """Return class numbers as a state holds them."""
        return as_text(self.classes.in_slots(labels))

    def unpacked(self, text: str) -> np.ndarray:
        return self.classes.numbered(_from_text(text))

    def accepting(self, number: int, frame: int, labels: np.ndarray) -> State:
        file = self._file_for(number, frame)
        return {"accepted": self.packed(labels), "file": file, "time": time.time()}

    def picture(self, number: int) -> bytes:
        return picture_key(self._scans.record(number))

    def frames(self, number: int) -> list[int]:
        """Those with an accepted mask."""
        return sorted(self._frames.get(self.picture(number), ()))

    def has_had_any(self, number: int) -> bool:
        """Whether it has an accepted mask, or has lost one in this run."""
        return self.picture(number) in self._frames

    def count_holding(self, label: int) -> int:
        """Return how many frames have any of a class, accepted or as a draft."""
        states = (step.state for step in self.history.all_latest().values())
        masks = (filter(None, (state.get("accepted"), state.get("draft"))) for state in states)
        return sum(any((self.unpacked(text) == label).any() for text in own) for own in masks)

    def files(self) -> set[str]:
        """Those of all accepted masks, whether their scans are here or not."""
        states = (step.state for step in self.history.all_latest().values())
        return {state["file"] for state in states if state.get("accepted")}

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
        if step.state.get("accepted"):
            self._frames[self.picture(number)].add(frame)
        elif self.has_had_any(number):
            self._frames[self.picture(number)].discard(frame)
        self._scans.changes.append(Key(number, 0))

    def _file_for(self, number: int, frame: int) -> str:
        is_cine = self._scans.scan(number, frame).frame_count > 1
        name = self._output_names.of(self._scans.inputs[number])
        return name.picture(TAUGHT_MASKS, frame if is_cine else None)

    @cached_property
    def _output_names(self) -> OutputNames:
        return OutputNames(self._scans.found, self._store, [])

    def follow_with_file(self, number: int, frame: int, before: State, after: State) -> None:
        """Write the mask that now stands. It is later than any edit that its file holds."""
        if before.get("accepted") != after.get("accepted"):
            if name := before.get("file") or after.get("file"):
                self._take_in(number, frame, name, is_overtaken=True)
            self._write_file(before, after)

    def write_all_files(self) -> None:
        for step in self.history.all_latest().values():
            self._write_file({}, step.state)
        self._scans.changes.extend(Key(number, 0) for number, _ in self.accepted())

    def _write_file(self, before: State, after: State) -> None:
        outputs = self._store.outputs
        if before.get("file") and before["file"] != after.get("file"):
            outputs.remove(before["file"])
        if after.get("accepted"):
            names = self.classes.names
            content = mask_png(self.unpacked(after["accepted"]), names, always_named=True)
            with outputs.staging() as staging:
                outputs.write([staging.write(after["file"], content)])

    def take_in_files(self) -> None:
        """Accept the files that the store lacks: those of version 1, and any corrected since."""
        folder = self._store.folder
        for path in sorted((folder / TAUGHT_MASKS).rglob("*.png")):
            name = path.relative_to(folder).as_posix()
            stem, frame = split_frame(name.removeprefix(f"{TAUGHT_MASKS}/").removesuffix(".png"))
            if self._is_edited(name) and (number := self._input_named(stem)) is not None:
                self._take_in(number, frame, name)

    def take_in_edit(self, number: int, frame: int) -> None:
        """Accept this frame's file, if it has been corrected in another program."""
        if name := self.latest(number, frame).state.get("file"):
            self._take_in(number, frame, name)

    def _is_edited(self, name: str) -> bool:
        path = self._store.folder / name
        return path.is_file() and not self._store.outputs.wrote(name, sha256_of(path))

    def _take_in(self, number: int, frame: int, name: str, *, is_overtaken: bool = False) -> None:
        """An edit that is older than the frame's mask goes behind that, where Undo finds it."""
        path = self._store.folder / name
        with self.lock:
            labels = self._read(number, frame, name) if self._is_edited(name) else None
            if labels is None:
                return
            edited_at = path.stat().st_mtime
            edit = {"accepted": self.packed(labels), "file": name, "time": edited_at}
            with self._store.database.writing():
                standing = self.latest(number, frame).state
                is_older = is_overtaken or edited_at < standing.get("time", 0)
                for state in (edit, standing) if is_older else (standing | edit,):
                    undo = self.latest(number, frame).id or None
                    self.put(number, frame, Step(0, state, undo=undo))
                self._store.outputs.note(name, sha256_of(path))
            if is_older:
                self._write_file(edit, standing)

    def _read(self, number: int, frame: int, name: str) -> np.ndarray | None:
        path = self._store.folder / name
        try:
            labels = read_mask_png(path, len(self.classes.names))
            if labels.shape == self._scans.scan(number, frame).pixels.shape:
                return labels
            logger.warning("%s is not the size of its scan, so it is left out.", path)
        except FetometryError as error:
            logger.warning("%s", error)
        return None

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
