"""Teach: brushing a mask, accepting it, and the model trained on those accepted."""

import base64
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache

import numpy as np

from fetometry.biometry.outliner import Outliner
from fetometry.errors import FetometryError
from fetometry.export.overlay import CLASS_INKS
from fetometry.export.pictures import png_bytes
from fetometry.labels.legend import checked_options
from fetometry.labels.values import MAX_CLASSES, LabelClass
from fetometry.learning.brush import Brush, stroke_mask
from fetometry.learning.examples import Example
from fetometry.learning.model import Model
from fetometry.learning.result import Segmentation
from fetometry.learning.self_training import can_self_train
from fetometry.learning.training import fit_model
from fetometry.review.requests import BadRequestError, Json, StaleError, choice, parsing
from fetometry.review.scans import Key, Scans
from fetometry.review.self_teaching import SelfTeaching
from fetometry.review.taught_masks import TaughtMasks, as_text
from fetometry.review.taught_model import TaughtModel
from fetometry.review.taught_sizes import TaughtSizes
from fetometry.store.history import State, Step
from fetometry.store.store import Store

MIN_MASKS = 2
MAX_BRUSH_PX = 500
STARTS = "blank", "bundled", "model"


class Teaching:
    """A frame that has no mask yet shows what `start` names: blank, bundled or model."""

    def __init__(self, scans: Scans, store: Store, model: Model | None) -> None:
        self._scans = scans
        self._store = store
        self._masks = TaughtMasks(scans, store)
        self._classes = self._masks.classes
        if model and not self._masks.stored_count:
            # Drafts may hold further classes than the model has.
            further = self._classes.names[len(model.names) :]
            self._classes.rename(list(dict.fromkeys([*model.names, *further])))
        self._model = TaughtModel(store, self._classes, model)
        self.sizes = TaughtSizes(scans, store, self._masks)
        self._training = threading.Lock()
        self._trainings = 0
        self._self_teaching: SelfTeaching | None = None
        # Until the user trains again, no better model changes an outline that has been shown.
        self._proposers: dict[tuple[int, int], Model] = {}
        self._is_open = False
        self._has_taken_in = False
        self._doubts: dict[int, float] = {}
        self._proposal = lru_cache(maxsize=6)(self._propose)
        self._brush = lru_cache(maxsize=3)(lambda number, frame: Brush(scans.scan(number, frame)))

    @property
    def revision(self) -> str:
        """It changes whenever `state` does, so that another window can follow."""
        return repr(
            (
                self._classes.by_slot,
                self._masks.stored_count,
                self._model.edition,
                bool(self._self_teaching),
            )
        )

    def state(self) -> Json:
        self._is_open = True
        if self._scans.is_complete and not self._has_taken_in:
            self._has_taken_in = True
            self._masks.take_in_files()
        return {
            "revision": self.revision,
            "names": self._classes.names,
            "inks": CLASS_INKS,
            "accepted": len(self._masks.accepted()),
            "model": self._model_in_words(),
            "problem": self._model.problem,
            "folder": str(self._model.path.parent),
        }

    def _model_in_words(self) -> str | None:
        model = self._model.current
        note = " It is now learning from the other scans." if self._self_teaching else ""
        return model.outlook + note if model else None

    def row(self, number: int) -> Json:
        return {"taught": self._masks.frames(number), "unsure": self._doubts.get(number)}

    def rename(self, request: Json) -> Json:
        """Rename classes, or add some at the end. `before` has the names that the page showed."""
        with parsing():
            typed = [" ".join(name.split()) for name in request["names"]]
        names, _ = checked_options(typed, None)
        with self._changing_classes(request):
            if not len(self._classes.names) <= len(names) <= MAX_CLASSES:
                raise FetometryError(f"There can be up to {MAX_CLASSES} classes.")
            self._classes.rename(names)
        return self.state()

    def remove(self, request: Json) -> Json:
        """Remove a class. Unless it `is_confirmed`, one that masks hold stays, and they are counted."""
        with parsing():
            place = range(len(self._classes.names)).index(request["place"])
        if len(self._classes.names) == 1:
            raise FetometryError("The only class can be renamed, but not removed.")
        if not request.get("is_confirmed") and (count := self._masks.count_holding(place + 1)):
            return self.state() | {"held_by": count}
        with self._changing_classes(request):
            self._classes.remove(place)
        return self.state()

    @contextmanager
    def _changing_classes(self, request: Json) -> Iterator[None]:
        """The masks' files, their sizes and the model all follow."""
        with self._masks.lock:
            for place in self._masks.accepted():
                self._masks.take_in_edit(*place)
            with self._store.database.writing():
                before = self._classes.by_slot
                if request.get("before") != self._classes.names:
                    raise StaleError
                yield
            after = self._classes.by_slot
            self.sizes.rename({before[slot]: after[slot] for slot in before.keys() & after.keys()})
            self._masks.write_all_files()
            self._model.follow_names()

    def learn_a_little(self) -> bool:
        """Take a step in learning from the scans that have no mask, if any is left."""
        learning = self._self_teaching
        if learning is None:
            return False
        if learning.step():
            return True
        with self._training:
            if learning is self._self_teaching:
                self._self_teaching = None
                if learning.model.pseudo_labelled_count:
                    self._install(learning.model, learning.slots, learning.inputs)
        return True

    def rank_one(self) -> bool:
        """Find how unsure the model is of one more scan, if Teach is in use and any is left."""
        model = self._model.current
        doubts = self._doubts
        number = len(doubts)
        if not (model and self._is_open) or number >= self._scans.done:
            return False
        doubts[number] = 0.0
        record = self._scans.records.get(Key(number, 0))
        if record and not self._scans.problem(number):
            doubts[number] = _doubt(model.segment(self._scans.scan(number, record.frame)))
            self._scans.changes.append(Key(number, 0))
        return True

    def _propose(
        self, number: int, frame: int, start: str
    ) -> tuple[Segmentation | None, str | None]:
        """An outline to start from, and what the user should know of it."""
        scan = self._scans.scan(number, frame)
        if start == "bundled":
            found = Outliner().segment(scan)
            return found, None if found.mask.any() else "No fetal view was found to outline here."
        model = self._model.current
        if start != "model" or model is None:
            return None, None
        model = self._proposers.setdefault((number, frame), model)
        found = model.segment(scan)
        if found.mask.any():
            return found, None
        guessed = model.segment(scan, insist=True)
        return (
            guessed,
            "Nothing here is like the accepted masks. This is only the likeliest place; Clear takes it away.",
        )

    def _started(self, number: int, frame: int, start: str) -> np.ndarray:
        proposal, _ = self._proposal(number, frame, start)
        if proposal is None:
            return np.zeros_like(self._scans.scan(number, frame).pixels)
        if start == "model":
            return self._model.numbered(proposal.labels)
        return proposal.labels * (proposal.labels <= len(self._classes.names))

    def _shown(self, number: int, frame: int, state: State, start: str) -> np.ndarray:
        stored = _own_mask(state)
        return self._masks.unpacked(stored) if stored else self._started(number, frame, start)

    def view(self, number: int, frame: int, request: Json) -> Json:
        start = choice(request, "start", *STARTS)
        self._masks.take_in_edit(number, frame)
        step = self._masks.latest(number, frame)
        labels = self._shown(number, frame, step.state, start)
        is_fresh = not _own_mask(step.state)
        proposal, note = self._proposal(number, frame, start) if is_fresh else (None, None)
        sizes = self.sizes.of(number, frame, labels)
        unsure = None
        if proposal and request.get("unsure"):
            unsure = png_bytes(1 - np.abs(2 * proposal.marginals - 1))
        return {
            "version": self._version(step),
            "labels": as_text(labels),
            "unsure": base64.b64encode(unsure).decode() if unsure else None,
            "sizes": list(map(asdict, sizes)),
            "is_accepted": bool(step.state.get("accepted")),
            "is_edited": bool(step.state.get("draft")),
            "note": note,
            "taught": self._masks.frames(number),
        }

    def _version(self, step: Step) -> str:
        """With no mask of its own, what a frame shows depends on the model."""
        edition = 0 if _own_mask(step.state) else self._trainings
        return f"{step.id}.{self._classes.removed_count}.{edition}"

    def preview(self, number: int, frame: int, request: Json) -> Json:
        """What a stroke would make of the mask if it ended here. Nothing is saved."""
        start = choice(request, "start", *STARTS)
        labels = self._shown(number, frame, self._masks.latest(number, frame).state, start)
        return {"labels": as_text(self._stroked(number, frame, labels, request))}

    def act(self, number: int, frame: int, request: Json) -> Json:
        """Stroke, restart, accept, withdraw, undo or redo, on the `version` that the page shows."""
        action = choice(
            request, "action", "stroke", "restart", "accept", "withdraw", "undo", "redo"
        )
        before = self._masks.latest(number, frame)
        if request.get("version") != self._version(before):
            raise StaleError
        if action in ("undo", "redo"):
            step = self._travelled(before, action)
        else:
            step = Step(0, self._after(number, frame, before.state, request), undo=before.id)
        with self._masks.lock:
            with self._store.database.writing():
                if request["version"] != self._version(self._masks.latest(number, frame)):
                    raise StaleError
                self._masks.put(number, frame, step)
            self._masks.follow_with_file(number, frame, before.state, step.state)
        return self.view(number, frame, request)

    def _travelled(self, current: Step, action: str) -> Step:
        step = self._masks.history.travelled(current, back=action == "undo")
        if step is None:
            raise FetometryError(f"There is nothing to {action} on this picture.")
        if step.state.get("accepted") or not current.state.get("accepted") or action == "redo":
            return step
        # Undo brings back what was shown, but only Withdraw takes an accepted mask away.
        blank = as_text(0 * self._masks.unpacked(current.state["accepted"]))
        return replace(step, state=current.state | {"draft": step.state.get("draft") or blank})

    def _after(self, number: int, frame: int, state: State, request: Json) -> State:
        start = choice(request, "start", *STARTS)
        labels = self._shown(number, frame, state, start)
        packed = self._masks.packed
        match request["action"]:
            case "stroke":
                return state | {"draft": packed(self._stroked(number, frame, labels, request))}
            case "restart":
                return state | {"draft": packed(self._started(number, frame, start))}
            case "withdraw":
                # With no draft, the proposal would show again.
                return {"draft": packed(0 * labels)}
        return self._masks.accepting(number, frame, labels)

    def _stroked(self, number: int, frame: int, labels: np.ndarray, request: Json) -> np.ndarray:
        label_count = len(self._classes.names) + 1
        with parsing():
            points = np.asarray_chkfinite(request["points"], float).reshape(-1, 2)
            width = int(np.clip(round(request["width"]), 1, MAX_BRUSH_PX))
            label = range(label_count).index(request["label"])
        if not len(points):
            raise BadRequestError
        pixels = points.clip(-1e5, 1e5).round().astype(np.int32)
        if request.get("is_plain"):
            return np.where(stroke_mask(pixels, width, labels.shape), np.uint8(label), labels)
        return self._brush(number, frame).apply(labels, pixels, width, label)

    def train(self) -> Json:
        with self._training:
            places = [each for each in self._masks.accepted() if not self._scans.problem(each[0])]
            if not self._scans.is_complete and len(places) < self._masks.stored_count:
                raise FetometryError(
                    "Some masks' scans are still being found; train when that ends."
                )
            if len(places) < MIN_MASKS:
                raise FetometryError("Accept two masks first.")
            slots = self._classes.slots
            fitted = fit_model(
                self._examples(places),
                len(places),
                self._label_classes(places),
                features="learned",
                partition="grid",
                graph="loopy",
            )
            if slots != self._classes.slots:
                raise StaleError
            self._install(fitted.model, slots, {number for number, _ in places})
            self._proposers = {}
            self._proposal.cache_clear()
            self._trainings += 1
            self._self_teaching = None
            if can_self_train(fitted.model):
                self._self_teaching = SelfTeaching(self._scans, fitted, places, slots)
        return self.state()

    def _install(self, model: Model, slots: list[int], inputs: set[int]) -> None:
        self._model.install(model, slots, [self._scans.record(number) for number in inputs])
        self._doubts = {}

    def _labels(self, number: int, frame: int) -> np.ndarray:
        accepted = self._masks.latest(number, frame).state["accepted"]
        return self._masks.unpacked(accepted).view(np.int8)

    def _examples(self, places: list[tuple[int, int]]) -> Iterator[Example]:
        for place in places:
            yield Example("An accepted mask", self._scans.scan(*place), self._labels(*place))

    def _label_classes(self, places: list[tuple[int, int]]) -> tuple[LabelClass, ...]:
        names = self._classes.names
        shares = np.zeros(len(names) + 1)
        for place in places:
            labels = self._labels(*place)
            shares += np.bincount(labels.ravel(), minlength=len(shares)) / labels.size / len(places)
        for name, share in zip(names, shares[1:], strict=True):
            if not share:
                raise FetometryError(
                    f"No accepted mask has any {name}; brush it on one, or remove it."
                )
        return tuple(
            LabelClass(name, "brushed", share)
            for name, share in zip(names, shares[1:].tolist(), strict=True)
        )


def _own_mask(state: State) -> str | None:
    """Packed. A draft shows in place of the accepted one."""
    return state.get("draft") or state.get("accepted")


def _doubt(result: Segmentation) -> float:
    """From 0 to 1: the share of the outline that could as well be wrong."""
    log_odds = np.concatenate([part.lattice.ravel() for part in result.parts])
    wrong = float((1 / (1 + np.exp(np.abs(log_odds)))).sum())
    return round(wrong / (wrong + int((log_odds > 0).sum())), 4)
