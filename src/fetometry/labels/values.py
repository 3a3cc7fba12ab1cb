"""Labels in memory: (height, width) int8, with 0 on background and 1 and up on the structures."""

from dataclasses import dataclass

import numpy as np

from fetometry.errors import FetometryError

UNLABELLED = -1
MAX_CLASSES = 12
DEFAULT_NAME = "structure"
# The PNG text in which a mask of several classes has their names, one to a line.
CLASS_NAMES_KEY = "fetometry classes"


@dataclass(frozen=True)
class LabelClass:
    """A structure, how the labels show it, and its mean share of their pictures."""

    name: str = DEFAULT_NAME
    drawn_as: str = ""
    share: float = 0.0


def from_signed(strokes: np.ndarray) -> np.ndarray:
    """From an array with -1 on background, a class's number on that class, and 0 elsewhere."""
    labels = np.nan_to_num(strokes).clip(0, MAX_CLASSES + 1).astype(np.int8)
    labels[labels == 0] = UNLABELLED
    labels[strokes < 0] = 0
    return labels


def sides_of(labels: np.ndarray, number: int) -> np.ndarray:
    """1 on the class `number`, -1 on every other class and on background, 0 where unlabelled."""
    return np.where(labels == number, 1, -1) * (labels != UNLABELLED)


def require_same_size(name: str, mask: np.ndarray, other_name: str, other: np.ndarray) -> None:
    if mask.shape != other.shape:
        sizes = ["x".join(map(str, array.shape[::-1])) for array in (mask, other)]
        raise FetometryError(
            f"{name} is {sizes[0]} but {other_name} is {sizes[1]}; save masks at the scan's size."
        )
