"""Which class each mark stands for, decided once for a whole set of label files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from fetometry.errors import FetometryError, UsageError
from fetometry.labels.drawing import NOTHING, Drawing, Form, Mark, refuse_too_many
from fetometry.labels.meaning import Reading, background_of, with_strokes_read
from fetometry.labels.outlines import filled
from fetometry.labels.painted import SAME_COLOUR
from fetometry.labels.sources import LabelSource, read_drawing
from fetometry.labels.values import DEFAULT_NAME, LabelClass
from fetometry.tables.reading import comparable

# A margin that Slicer adds to a segment at the picture's edge, as a share of the picture's side.
MAX_OVERHANG = 0.05


@dataclass(frozen=True)
class Survey:
    """One file in brief. `shares` has how much of its picture each structure's mark fills."""

    form: Form
    shares: dict[Mark, float]
    background: Mark | None
    class_names: tuple[str, ...] = ()


def survey(drawing: Drawing, reading: Reading | None) -> Survey:
    drawing = with_strokes_read(drawing, reading)
    if drawing.form == Form.STROKES:
        numbers = range(1, int(drawing.indices.max()) + 1)
        shares = {Mark.of_number(each): float((drawing.indices == each).mean()) for each in numbers}
        return Survey(drawing.form, shares, None)
    background = background_of(drawing, reading)
    shares = {mark: float(mask.mean()) for mark, mask in _masks(drawing, background).items()}
    return Survey(drawing.form, shares, background, drawing.class_names)


def _masks(drawing: Drawing, background: Mark) -> dict[Mark, np.ndarray]:
    """Each structure's, largest first. A thin class that is no closed line is taken as it is."""
    masks: dict[Mark, np.ndarray] = {}
    for index, mark in enumerate(drawing.marks):
        if mark != background:
            masks[mark] = masks.get(mark, False) | (drawing.indices == index)
    if drawing.form != Form.REGIONS:
        masks = {mark: filled(mask, drawing.name) for mark, mask in masks.items()}
    return dict(sorted(masks.items(), key=lambda item: -np.count_nonzero(item[1])))


@dataclass(frozen=True)
class Legend:
    """`numbers` gives each mark its class, counted from 1, or 0 for the background."""

    classes: tuple[LabelClass, ...]
    numbers: dict[Mark, int]
    reading: Reading | None = None

    def labels(self, drawing: Drawing, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """`shape` is that of the scan, which a cropped drawing is filled out to."""
        drawing = with_strokes_read(drawing, self.reading)
        if drawing.form == Form.STROKES:
            return drawing.indices
        labels = np.zeros(drawing.indices.shape, np.int8)
        for mark, mask in _masks(drawing, background_of(drawing, self.reading)).items():
            labels[mask] = self.numbers[mark]
        return _fitted(labels, shape) if drawing.is_cropped and shape else labels


def _fitted(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """At the scan's size, unless they reach so far beyond it that they must be another scan's."""
    if (np.divide(labels.shape, shape) > 1 + MAX_OVERHANG).any():
        return labels
    missing = np.subtract(shape, labels.shape).clip(0)
    return np.pad(labels, [(0, count) for count in missing.tolist()])[: shape[0], : shape[1]]


def legend_of(
    surveys: Sequence[Survey], *, names: Sequence[str] = (), reading: Reading | None = None
) -> Legend:
    """Classes come in the order of their marks' values, or of `names` where the marks are those."""
    backgrounds = {each.background for each in surveys}
    # A picture that is all one colour is empty, if that is the background of the others.
    blanks = {mark for each in surveys for mark, share in each.shares.items() if share == 1}
    blanks &= backgrounds
    groups = _groups(surveys, blanks)
    if (
        len(groups) > 1
        and len(names) < 2
        and reading != "classes"
        and _is_one_class(surveys, groups)
    ):
        groups = [[mark for group in groups for mark in group]]
    refuse_too_many("This set of labels", len(groups))
    has_strokes = any(each.form == Form.STROKES for each in surveys)
    if has_strokes and len(groups) > 1 and len({each.form for each in surveys}) > 1:
        raise FetometryError("Strokes mark one structure, and the masks several; give one kind.")
    classes = []
    numbers = dict.fromkeys(blanks, 0)
    for number, (name, group) in enumerate(_named(groups, names), 1):
        share = sum(each.shares.get(mark, 0) for each in surveys for mark in group) / len(surveys)
        classes.append(LabelClass(name, _drawn_as(group, surveys), round(share, 5)))
        numbers |= dict.fromkeys(group, number)
    return Legend(tuple(classes) or (LabelClass(),), numbers, reading)


def written_names(surveys: Sequence[Survey], reading: Reading | None) -> Sequence[str]:
    """The names that fetometry wrote in its masks, if they agree and every class is in them."""
    written = {each.class_names for each in surveys if each.class_names}
    if len(written) != 1:
        return ()
    (names,) = written
    found = [each.name for each in legend_of(surveys, reading=reading).classes]
    return names if are_unnamed(found) and len(found) == len(names) else ()


def _groups(surveys: Sequence[Survey], blanks: set[Mark]) -> list[list[Mark]]:
    """Marks that mean the same: a name in another case, or a colour that JPEG has moved."""
    is_soft = any(each.form == Form.SOFTENED for each in surveys)
    counts = Counter(mark for each in surveys for mark in each.shares if mark not in blanks)
    groups: list[list[Mark]] = []
    for mark, _ in counts.most_common():
        group = next((each for each in groups if _are_alike(each[0], mark, is_soft)), None)
        if group is None:
            groups.append([mark])
        else:
            group.append(mark)
    return sorted(groups, key=lambda group: (group[0].rank, comparable(str(group[0]))))


def _are_alike(first: Mark, second: Mark, is_soft: bool) -> bool:
    if isinstance(first.value, str) or isinstance(second.value, str):
        return comparable(str(first)) == comparable(str(second))
    if first.is_class_number or second.is_class_number:
        return False
    return is_soft and np.abs(np.subtract(first.value, second.value)).max() < SAME_COLOUR / 2


def _is_one_class(surveys: Sequence[Survey], groups: list[list[Mark]]) -> bool:
    """As when one mask has 0 and 1, and the next 0 and 255."""
    marks = [group[0] for group in groups]
    if any(len(each.shares) > 1 for each in surveys):
        return False
    if any(isinstance(mark.value, str) for mark in marks):
        return sum(isinstance(mark.value, str) for mark in marks) == 1
    plain = [mark for mark in marks if mark.value not in (0, 1, 255, 65535)]
    if len(plain) > 1 and not all(mark.is_class_number for mark in plain):
        raise FetometryError(
            f"Some labels have {plain[0]} and others {plain[1]}; paint one structure in one colour, "
            "or name two with --names."
        )
    return not any(mark.is_class_number for mark in plain)


def _named(groups: list[list[Mark]], names: Sequence[str]) -> list[tuple[str, list[Mark]]]:
    own = [
        next((each.value for each in group if isinstance(each.value, str)), "") for group in groups
    ]
    if not names:
        usual = _usual_names(len(groups))
        return [
            (name or other, group) for name, other, group in zip(own, usual, groups, strict=True)
        ]
    if len(names) != len(groups):
        found = ", ".join(str(group[0]) for group in groups) or "none"
        raise UsageError(f"There are {len(names)} names, but the labels' classes are: {found}.")
    by_name = dict(zip(map(comparable, own), groups, strict=True))
    strangers = [name for name in names if comparable(name) not in by_name]
    if not strangers:
        groups = [by_name[comparable(name)] for name in names]
    elif len(strangers) < len(names):
        found = ", ".join(str(group[0]) for group in groups)
        raise UsageError(
            f"The labels have no class '{strangers[0]}', but some of the other names: {found}; "
            "give the labels' own names, or all new ones in that order."
        )
    return list(zip(names, groups, strict=True))


def _usual_names(count: int) -> list[str]:
    return [DEFAULT_NAME] if count == 1 else [f"class {number + 1}" for number in range(count)]


def are_unnamed(names: Sequence[str]) -> bool:
    """Whether these are only the names that classes get when nobody gives them any."""
    return list(names) == _usual_names(len(names))


def _drawn_as(group: list[Mark], surveys: Sequence[Survey]) -> str:
    holders = [each for each in surveys if each.shares.keys() & set(group)]
    if all(each.form == Form.STROKES for each in holders):
        return "strokes"
    if group[0].value == 0:
        return "black on white" if holders[0].background == Mark(255) else "black"
    return str(group[0])


def checked_options(
    names: str | Iterable[str] | None, reading: str | None
) -> tuple[list[str], Reading | None]:
    """As a user gives them; `names` may be joined by commas."""
    listed = names.split(",") if isinstance(names, str) else list(names or ())
    cleaned = [str(name).strip() for name in listed]
    if "" in cleaned or len(set(map(comparable, cleaned))) < len(cleaned):
        raise UsageError("Give each class a name of its own, with commas between them.")
    if reading is not None and reading not in get_args(Reading.__value__):
        raise UsageError(
            f"'{reading}' is no way to read labels; use {', '.join(get_args(Reading.__value__))}."
        )
    return cleaned, reading  # type: ignore[return-value]


def read_labels(source: LabelSource) -> np.ndarray:
    """The labels of one file on its own."""
    drawing = read_drawing(source)
    return legend_of([survey(drawing, None)]).labels(drawing)


def read_mask_png(path: Path, structures: int) -> np.ndarray:
    """The labels in a mask that fetometry wrote, and that may have been corrected since."""
    drawing = read_drawing(path)
    if structures == 1:
        numbers = [int(mark != NOTHING) for mark in drawing.marks]
    else:
        numbers = [mark.rank if mark.is_class_number else -1 for mark in drawing.marks]
    if not numbers or not 0 <= min(numbers) <= max(numbers) <= structures:
        raise FetometryError(f"{path} holds other values than the numbers of the classes.")
    return np.array(numbers, np.uint8)[drawing.indices]
