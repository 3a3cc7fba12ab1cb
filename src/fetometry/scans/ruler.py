"""Finding the depth ruler that a scanner draws: a column of evenly spaced ticks, some of them long.

The limits were chosen on the training scans.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

# A tick is brighter than what lies above and below it, by this share of the way to white.
# The second share is for noisy pictures.
CONTRASTS = 0.3, 0.65
MIN_GREY_STEP = 20
# As shares of the picture's height, which grows with the resolution as the ticks do.
MAX_TICK_THICKNESS = 0.008
MAX_TICK_LENGTH = 0.05
MIN_STEP = 0.012
MIN_SPAN = 0.4
MIN_EVEN_SPAN = 0.2
TOLERANCE = 0.0018
MIN_TOLERANCE_PX = 0.9
MIN_TICKS = 6
# Of the places where the ruler should have a tick, and of the marks in its column.
MIN_SHARE_SEEN = 0.75
MIN_SHARE_OF_MARKS = 0.6
MAX_COLUMNS_TRIED = 8
LONG_RATIO = 1.5
MIDDLE_RATIO = 1.25
# How many steps there may be from one long tick to the next.
PERIODS = 2, 5, 10
# Where every other tick is long, it must be this long, or it may be another ruler's middle tick.
MIN_ALTERNATE_LENGTH = 0.012
MIN_ALTERNATE_LENGTH_PX = 5.5


@dataclass(frozen=True)
class Ruler:
    """`rows` are the ticks that were seen, and `long_rows` the long ones among them.

    `period` is the number of steps from one long tick to the next, or None where that is in doubt.
    """

    column: int
    rows: tuple[float, ...]
    long_rows: tuple[float, ...]
    step_px: float
    period: int | None

    @property
    def long_step_px(self) -> float | None:
        return self.period and self.period * self.step_px


def find_rulers(grey: np.ndarray) -> Iterator[Ruler]:
    """Yield each upright ruler in a picture. The search goes only as far as the caller takes it."""
    thickness = max(round(MAX_TICK_THICKNESS * len(grey)), 4)
    behind = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((thickness + 1 | 1, 1), np.uint8))
    stands_out = cv2.subtract(grey, behind) > MIN_GREY_STEP
    for contrast in CONTRASTS:
        ink = grey > cv2.convertScaleAbs(behind, alpha=1 - contrast, beta=255 * contrast - 0.5)
        ink &= stands_out
        rulers = _rulers_in(ink, grey, behind, thickness)
        if first := next(rulers, None):
            yield first
            yield from rulers
            return


def _rulers_in(
    ink: np.ndarray, grey: np.ndarray, behind: np.ndarray, thickness: int
) -> Iterator[Ruler]:
    """Try the columns that cross the most patches of ink."""
    starts = (ink[1:] > ink[:-1]).view(np.uint8)
    crossings = cv2.reduce(starts, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
    longest = round(MAX_TICK_LENGTH * len(grey))
    for _ in range(MAX_COLUMNS_TRIED):
        column = int(crossings.argmax())
        if crossings[column] < MIN_TICKS:
            return
        ruler = None
        # Every picture with no scale is searched, so speckle and text are passed over cheaply.
        if _even_gaps(np.flatnonzero(starts[:, column]), len(grey)) is not None:
            ruler = _ruler_through(column, _marks_in(ink, column, longest, thickness), grey, behind)
        beside = longest // (2 if ruler else 8)
        crossings[max(column - beside, 0) : column + beside + 1] = 0
        if ruler:
            yield ruler


def _marks_in(ink: np.ndarray, column: int, longest: int, thickness: int) -> np.ndarray:
    """Return the left, top, width and height of each small, flat patch that the column crosses."""
    start = max(column - longest, 0)
    strip = np.ascontiguousarray(ink[:, start : column + longest + 1]).view(np.uint8)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(strip)
    crossed = sorted(set(numbers[:, column - start].tolist()) - {0})
    marks = boxes[crossed, :4] + (start, 0, 0, 0)
    return marks[(marks[:, 3] <= thickness) & (marks[:, 2] <= longest)]


def _ruler_through(
    column: int, marks: np.ndarray, grey: np.ndarray, behind: np.ndarray
) -> Ruler | None:
    height = len(grey)
    marks = marks[marks[:, 1].argsort()]
    centres = marks[:, 1] + (marks[:, 3] - 1) / 2
    lattice = _lattice(centres, height)
    if lattice is None:
        return None
    chosen, places = lattice
    rows, lengths = np.transpose([_row_and_length(box, grey, behind) for box in marks[chosen]])
    is_long = lengths > lengths.max() / LONG_RATIO
    if is_long.all():
        is_long[:] = False
    step, _ = _line_through(places, rows)
    period = _period(places, lengths, is_long)
    if period == 2 and np.median(lengths[is_long]) < max(
        MIN_ALTERNATE_LENGTH * height, MIN_ALTERNATE_LENGTH_PX
    ):
        period = None
    return Ruler(column, tuple(rows.tolist()), tuple(rows[is_long].tolist()), step, period)


def _tolerance(height: int) -> float:
    return max(TOLERANCE * height, MIN_TOLERANCE_PX)


def _even_gaps(rows: np.ndarray, height: int) -> np.ndarray | None:
    """Return which gaps between the sorted `rows` have the usual size, if enough do for a ruler."""
    if len(rows) < MIN_TICKS:
        return None
    tolerance = _tolerance(height)
    gaps = rows[1:] - rows[:-1]
    are_alike = np.abs(gaps - gaps[:, None]) <= 2 * tolerance
    votes = are_alike.sum(1) * (gaps >= max(MIN_STEP * height, 6 * tolerance))
    winner = votes.argmax()
    is_enough = votes[winner] >= 3 and votes[winner] * gaps[winner] >= MIN_EVEN_SPAN * height
    return are_alike[winner] if is_enough else None


def _line_through(places: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The slope and intercept, ten times as quickly as by `polyfit`."""
    mean_place = places.sum() / len(places)
    offsets = places - mean_place
    slope = float(offsets @ rows / (offsets @ offsets))
    return slope, float(rows.sum() / len(rows) - slope * mean_place)


def _lattice(centres: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return which of the sorted `centres` are evenly spaced, and how many steps down each is."""
    usual = _even_gaps(centres, height)
    if usual is None:
        return None
    tolerance = _tolerance(height)
    usual_step = np.diff(centres)[usual].mean()
    best = None
    most = max(MIN_TICKS, MIN_SHARE_OF_MARKS * len(centres))
    for start in np.flatnonzero(usual)[:: max(usual.sum() // 4, 1)]:
        step, first = usual_step, centres[start]
        # The fit reaches ever further, so that an error in the step cannot slip by a whole tick.
        for reach, slack in ((3, 2), (10, 2), (np.inf, 1.5), (np.inf, 1)):
            places = np.round((centres - first) / step)
            is_on = np.abs(centres - first - places * step) <= slack * tolerance
            is_on &= np.abs(places) <= reach
            seen = places[is_on].astype(int)
            if not len(seen) or seen[0] == seen[-1]:
                break
            step, first = _line_through(seen, centres[is_on])
        if len(seen) >= most and np.diff(seen).all():
            is_whole = len(seen) >= MIN_SHARE_SEEN * (np.ptp(seen) + 1)
            if is_whole and np.ptp(seen) * step >= MIN_SPAN * height:
                best = np.flatnonzero(is_on), seen
                most = len(seen) + 1
        if most > len(centres):
            break
    return best


def _row_and_length(box: np.ndarray, grey: np.ndarray, behind: np.ndarray) -> tuple[float, float]:
    """Of a tick, to a fraction of a pixel."""
    left, top, width, height = box.tolist()
    first_row = max(top - 1, 0)
    around = np.s_[first_row : top + height + 1, max(left - 1, 0) : left + width + 1]
    under = behind[around].astype(float)
    cover = (grey[around] - under) / np.maximum(255 - under, MIN_GREY_STEP)
    cover[cover < cover.max() / 4] = 0
    row = first_row + np.average(np.arange(len(cover)), weights=cover.sum(1))
    return float(row), float(cover.max(0).sum() / cover.max())


def _period(places: np.ndarray, lengths: np.ndarray, is_long: np.ndarray) -> int | None:
    """Return how many steps part the long ticks, if the ticks in view allow only one answer."""
    if not is_long.any() or lengths[is_long].min() < LONG_RATIO * lengths[~is_long].max():
        return None
    from_long = places - places[is_long][0]
    fitting = [period for period in PERIODS if np.array_equal(from_long % period == 0, is_long)]
    is_even = from_long % 2 == 0
    if _alternate(lengths[is_even & ~is_long], lengths[~is_even]) and np.abs(from_long).max() >= 4:
        # Halves, wholes and fives. Here one long tick is enough, as is usual when zoomed in.
        fitting = [period for period in fitting if period % 2 == 0]
    elif is_long.sum() < 2:
        return None
    return fitting[0] if len(fitting) == 1 else None


def _alternate(even: np.ndarray, odd: np.ndarray) -> bool:
    """Whether the ticks at even places are of a middle length."""
    if min(len(even), len(odd)) < 2:
        return False
    is_in_order = (even[:, None] > odd).mean() > 0.85
    return bool(is_in_order and np.median(even) > MIDDLE_RATIO * np.median(odd))
