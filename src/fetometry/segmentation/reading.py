"""The bundled network's looks at one picture, each taken only when it is needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from fetometry.segmentation.canvas import HEIGHT, WIDTH, Canvas, content_box, place
from fetometry.segmentation.crf import probability
from fetometry.segmentation.outline import OutlineFit, fit_outline, largest_piece

STRUCTURES = ("head", "abdomen", "femur", "sagittal")
CLASSES = (*STRUCTURES, "other", "none")
MAPS = (*STRUCTURES, "femur_ends")
STRIDE = 4
SURE = 0.9
MIN_SIDE_PX, MIN_GREY_SPREAD = 48, 1.0
CLOSE_UP_PX, SMALL_PX, ENLARGEMENT_RANGE = 165, 85, (0.8, 2.2)


@dataclass(frozen=True)
class Look:
    """One pass of the network. `maps` are log-odds at a quarter of the canvas's size."""

    canvas: Canvas
    maps: dict[str, np.ndarray]
    logits: np.ndarray

    def outline(self, view: str) -> OutlineFit | None:
        """The ellipse is in the picture's pixels."""
        left, top, right, bottom = ((edge + 0.5) / STRIDE - 0.5 for edge in self.canvas.filled)
        fit = fit_outline(self.maps[view], (left + 0.25, top + 0.25, right - 0.5, bottom - 0.5))
        return fit and replace(fit, ellipse=fit.ellipse.moved(self.canvas.to_picture(STRIDE)))


class Pair:
    """A canvas as it is and mirrored."""

    def __init__(self, canvas: Canvas, look: Callable[[Canvas], Look]) -> None:
        self.canvas, self._look = canvas, look

    @cached_property
    def plain(self) -> Look:
        return self._look(self.canvas)

    @cached_property
    def mirrored(self) -> Look:
        return self._look(self.canvas.mirrored())

    def both(self) -> list[Look]:
        return [self.plain, self.mirrored]

    def mean(self) -> Look:
        maps = {
            name: (values + self.mirrored.maps[name][:, ::-1]) / 2
            for name, values in self.plain.maps.items()
        }
        return Look(self.canvas, maps, (self.plain.logits + self.mirrored.logits) / 2)


class Reading:
    def __init__(self, look: Callable[[Canvas], Look], grey: np.ndarray, aspect: float) -> None:
        self._look, self.grey, self.aspect = look, grey, aspect
        self.content = content_box(grey)
        self.whole = Pair(place(grey, self.content, aspect=aspect), look)
        self._close_ups: dict[str, Pair] = {}

    def around(self, centre: np.ndarray, size_on_canvas: float) -> Pair:
        """The window in which a structure at `centre` has the size that the network knows best."""
        enlargement = np.clip(CLOSE_UP_PX / size_on_canvas, *ENLARGEMENT_RANGE)
        half = (
            np.array([WIDTH, HEIGHT]) / np.diag(self.whole.canvas.placement)[:2] / enlargement / 2
        )
        window = (*(centre - half), *(centre + half))
        return Pair(place(self.grey, self.content, aspect=self.aspect, window=window), self._look)

    def close_up(self, view: str) -> Pair:
        if view not in self._close_ups:
            x, y, width, height = self._extent(view)
            centre = self.whole.canvas.to_picture(STRIDE) @ (
                x + (width - 1) / 2,
                y + (height - 1) / 2,
                1,
            )
            self._close_ups[view] = (
                self.around(centre[:2], STRIDE * max(width, height)) if width else self.whole
            )
        return self._close_ups[view]

    def _extent(self, view: str) -> tuple[int, ...]:
        return tuple(cv2.boundingRect(largest_piece(self.whole.plain.maps[view])[0].view(np.uint8)))

    def is_small(self, view: str) -> bool:
        return STRIDE * max(self._extent(view)[2:]) < SMALL_PX

    @cached_property
    def chances(self) -> dict[str, float]:
        """The probability of each class, and of a head being off the biometry planes."""
        if self._is_blank():
            return dict.fromkeys((*CLASSES, "off_plane"), 0.0) | {"none": 1.0}
        looks = [self.whole.plain]
        chances = _chances(looks)
        if _top(chances, CLASSES) == "none" and chances["none"] > SURE:
            return chances
        if chances["head"] < SURE or chances["off_plane"] > 1 - SURE:
            chances = _chances(looks := self.whole.both())
        # A small thorax or abdomen in fluid looks like an early head, until it is seen from close by.
        view, likeliest = _top(chances, CLASSES), _top(chances, STRUCTURES)
        if view in STRUCTURES[:2] and self.is_small(view) and chances[view] > SURE:
            return _chances([looks[0], self.close_up(view).mirrored])
        if chances[view] < SURE or (view == "head" and 1 - SURE < chances["off_plane"] < SURE):
            return _chances(self.whole.both() + self.close_up(likeliest).both())
        return chances

    def _is_blank(self) -> bool:
        left, top, right, bottom = self.whole.canvas.filled
        spread = cv2.meanStdDev(self.whole.canvas.pixels[top:bottom, left:right])[1].item()
        smallest = min(self.content[2] - self.content[0], self.content[3] - self.content[1])
        return smallest < MIN_SIDE_PX or spread < MIN_GREY_SPREAD

    @cached_property
    def view(self) -> str:
        """One of CLASSES, where `none` is no ultrasound at all."""
        return _top(self.chances, CLASSES)

    @property
    def likeliest_structure(self) -> str:
        return _top(self.chances, STRUCTURES)


def _top(chances: dict[str, float], names: tuple[str, ...]) -> str:
    return max(names, key=chances.__getitem__)


def _chances(looks: list[Look]) -> dict[str, float]:
    logits = np.add.reduce([look.logits for look in looks]) / len(looks)
    odds = np.exp(logits[:-1] - logits[:-1].max())
    classes = dict(zip(CLASSES, (odds / odds.sum()).tolist(), strict=True))
    return classes | {"off_plane": float(probability(logits[-1]))}
