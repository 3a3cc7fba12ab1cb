"""What one label file holds, before anything is decided about what it means."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from fetometry.errors import FetometryError
from fetometry.labels.values import MAX_CLASSES

type Colour = tuple[int, int, int]
# Up to this, a grey level is a class's number, as nobody could have seen it.
MAX_CLASS_NUMBER = 31


@dataclass(frozen=True)
class Mark:
    """A number or grey level, a colour, or a name. `rank` puts classes in order."""

    value: int | Colour | str
    rank: int = field(default=0, compare=False)

    @classmethod
    def of_number(cls, number: int) -> Mark:
        return cls(number, number)

    @classmethod
    def of_colour(cls, red: int, green: int, blue: int) -> Mark:
        """Red comes before green, and green before blue, as labelling tools hand them out."""
        if red == green == blue:
            return cls.of_number(red)
        return cls((red, green, blue), red + 256 * green + 256**2 * blue)

    @property
    def is_class_number(self) -> bool:
        return isinstance(self.value, int) and self.value <= MAX_CLASS_NUMBER

    def __str__(self) -> str:
        if isinstance(self.value, tuple):
            return "colour #" + bytes(self.value).hex()
        return f"'{self.value}'" if isinstance(self.value, str) else f"value {self.value}"


NOTHING = Mark.of_number(0)


class Form(Enum):
    PAINTED = auto()
    PALETTE = auto()
    # Its values are only near those that were painted, as after JPEG.
    SOFTENED = auto()
    # From a labelling tool, so that nothing in it is a stroke or an outline.
    REGIONS = auto()
    # It holds labels as they are in memory, and no marks.
    STROKES = auto()


@dataclass(frozen=True)
class Drawing:
    """`indices` is (height, width), and picks each pixel's mark from `marks`.

    One that `is_cropped` need not end where its scan does, at the bottom and right. `class_names`
    are those of the numbers from 1 on, in a mask that `segment` wrote.
    """

    name: str
    form: Form
    indices: np.ndarray
    marks: tuple[Mark, ...] = ()
    is_cropped: bool = False
    class_names: tuple[str, ...] = ()


def numbered(name: str, form: Form, numbers: np.ndarray) -> Drawing:
    """From an array of whole numbers."""
    values = np.unique(numbers)
    refuse_too_many(name, len(values) - 1)
    marks = tuple(Mark.of_number(int(value)) for value in values)
    return Drawing(name, form, np.searchsorted(values, numbers).astype(np.uint8), marks)


def stacked(name: str, masks: Iterator[tuple[Mark, np.ndarray]], shape: tuple[int, ...]) -> Drawing:
    """Where classes overlap, the smaller lies on top, so that a cavum stays in its head."""
    by_mark: dict[Mark, np.ndarray] = {}
    for mark, mask in masks:
        by_mark[mark] = by_mark.get(mark, False) | mask
        refuse_too_many(name, len(by_mark.keys() - {NOTHING}))
    marks = [NOTHING, *(mark for mark in by_mark if mark != NOTHING)]
    indices = np.zeros(shape, np.uint8)
    for mark in sorted(by_mark, key=lambda each: -by_mark[each].sum()):
        indices[by_mark[mark]] = marks.index(mark)
    return Drawing(name, Form.REGIONS, indices, tuple(marks))


def refuse_too_many(name: str, classes: int) -> None:
    if classes > MAX_CLASSES:
        raise FetometryError(
            f"{name} holds {classes} classes, where the limit is {MAX_CLASSES}; "
            "give each structure one value, the same in every file."
        )


@contextmanager
def understood(source: object, format_name: str) -> Iterator[None]:
    """While a file's fields are taken on trust, a missing or odd one is the file's fault."""
    try:
        yield
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FetometryError(f"{source} is not whole {format_name}; save it again.") from error
