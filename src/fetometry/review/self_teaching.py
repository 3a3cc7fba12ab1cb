"""Teach's learning from the scans that have no mask, a short step at a time behind the page."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from fetometry.biometry.record import Status
from fetometry.errors import FetometryError
from fetometry.learning.model import Model
from fetometry.learning.self_training import SelfTraining
from fetometry.learning.training import Fitted
from fetometry.pipeline.unlabelled import evenly_chosen
from fetometry.review.scans import Scans


class SelfTeaching:
    """`labelled` has the input and frame of each mask that `fitted` was trained on, with these `slots`."""

    def __init__(
        self, scans: Scans, fitted: Fitted, labelled: list[tuple[int, int]], slots: list[int]
    ) -> None:
        self.slots = slots
        self._scans = scans
        self._training = SelfTraining(fitted)
        self._labelled = labelled
        self._read_count = 0
        self._steps = self._run()

    def step(self) -> bool:
        """Do a little more, and return whether there was any left."""
        return any(True for _ in self._steps)

    @property
    def model(self) -> Model:
        return replace(self._training.model, unlabelled_count=self._read_count)

    @property
    def inputs(self) -> set[int]:
        """Those that the model has learnt from, with or without a mask."""
        return {number for number, _ in self._labelled}.union(self._training.sources)

    def _run(self) -> Iterator[None]:
        frames = {
            (key.number, record.frame)
            for key, record in list(self._scans.records.items())
            if record.status != Status.FAILED
        }
        panels = []
        for number, frame in evenly_chosen(sorted(frames.difference(self._labelled))):
            with suppress(FetometryError):  # It has gone or changed, which its own page tells.
                panels += self._training.screen(self._scans.scan(number, frame), number)
                self._read_count += 1
            yield
        yield from self._training.learn(panels)
