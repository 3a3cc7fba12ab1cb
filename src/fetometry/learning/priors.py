"""What the training masks say of a structure: how large it is, its pieces and its shape."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.learning.atlas import MIRRORS, moved, signed_distance
from fetometry.learning.settings import Settings
from fetometry.segmentation.scores import dice
from fetometry.segmentation.svm import recentred

# A piece under this share of the largest is a slip of the brush.
MIN_PIECE_SHARE = 0.05
# The square of its perimeter over its area is 13 for a disc, and this for a strip of 13 to 1.
PIECE_SLENDERNESS = 60
# Two masks say little of how the area varies, so this spread of its log counts as two more.
USUAL_AREA_SPREAD = 0.4
THRESHOLD_ROUNDS = 7
# What a piece that is not kept gets at most.
REJECTED = -0.5


@dataclass(frozen=True)
class Extent:
    """Of each training mask that holds the structure: its area in lattice cells, and its pieces.

    `absences` counts the other masks. The model's own masks add no `pieces`.
    """

    areas: tuple[float, ...]
    pieces: tuple[int, ...]
    absences: int = 0

    @classmethod
    def of(cls, mask: np.ndarray) -> Extent:
        return cls((float(mask.sum()),), (_pieces_in(mask),)) if mask.any() else cls((), (), 1)

    @classmethod
    def joined(cls, extents: list[Extent]) -> Extent:
        return cls(
            areas=tuple(area for each in extents for area in each.areas),
            pieces=tuple(count for each in extents for count in each.pieces),
            absences=sum(each.absences for each in extents),
        )

    @property
    def max_pieces(self) -> int:
        """A structure that came in several pieces may come in more."""
        most = max(self.pieces)
        return most if most == 1 else 2 * most


def _pieces_in(mask: np.ndarray) -> int:
    areas = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    pieces = int((areas >= MIN_PIECE_SHARE * areas.max()).sum())
    # A long thin piece, such as a wall, is seen in parts, so it counts as several.
    return max(pieces, int(perimeter_of(mask) ** 2 / areas.sum() / PIECE_SLENDERNESS))


def perimeter_of(mask: np.ndarray) -> float:
    """Of every piece and hole."""
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sum(cv2.arcLength(each, closed=True) for each in contours)


def best_pieces(evidence: np.ndarray, count: int) -> np.ndarray:
    """The mask of the positive pieces with the most evidence."""
    found, numbered = cv2.connectedComponents((evidence > 0).view(np.uint8))
    if found <= count + 1:
        return evidence > 0
    pieces = np.asarray(numbered, np.intp)
    totals = np.bincount(pieces.ravel(), evidence.ravel())[1:]
    is_kept = np.zeros(found, bool)
    is_kept[1 + np.argsort(-totals)[:count]] = True
    return is_kept.take(pieces)


def sized(
    evidence: np.ndarray, extent: Extent, area_factor: float, settings: Settings
) -> np.ndarray:
    """Move the evidence's zero so that only the best pieces are positive, at their likeliest area.

    That lies between the evidence's own area and the training masks'. The encoder's cells blur a
    small structure, so the smaller it is, and the more alike those masks are, the more they count.
    """
    count = extent.max_pieces
    log_areas = np.log(extent.areas)
    usual = float(np.exp(log_areas.mean()))
    variance = (len(log_areas) * log_areas.var() + 2 * USUAL_AREA_SPREAD**2) / (len(log_areas) + 1)
    blur_variance = (settings.blur_area / usual) ** 1.5
    trust = min(blur_variance / (blur_variance + variance), settings.max_area_trust)
    evidence = recentred(evidence, (1 - trust) * settings.max_recentring)
    expected = usual * area_factor**settings.area_scaling
    own_area = max(int(best_pieces(evidence, count).sum()), expected / 3)
    evidence = evidence - _level_for(evidence, own_area ** (1 - trust) * expected**trust, count)
    return only_best_pieces(evidence, count)


def only_best_pieces(evidence: np.ndarray, count: int) -> np.ndarray:
    """The evidence, with every piece but the best `count` rejected."""
    is_dropped = (evidence > 0) & ~best_pieces(evidence, count)
    return np.where(is_dropped, np.float32(REJECTED), evidence)


def _level_for(evidence: np.ndarray, area: float, count: int) -> np.float32:
    """The level above which the best pieces have about this area."""
    descending = np.sort(evidence, None)[::-1]
    # Among the highest cells, some belong to other pieces; so more of them are tried in turn.
    low = min(round(area), len(descending) - 1)
    high = min(4 * low, len(descending) - 1)
    for attempt in range(THRESHOLD_ROUNDS):
        middle = (low + high) // 2 if attempt else low
        if best_pieces(evidence - descending[middle], count).sum() >= 0.98 * area:
            high = middle
        else:
            low = middle
        if high <= low + 1:
            break
    return np.float32(descending[high])


def shape_prior(mask: np.ndarray, depths: list[np.ndarray], settings: Settings) -> np.ndarray:
    """From -1 to 1: the training masks, whose signed distances are `depths`, laid over `mask`.

    Each takes its centre and area, and a stretch between its own and the mask's.
    """
    centre, spread = _moments(mask)
    size = np.sqrt(np.linalg.det(spread))
    fitted = []
    for depth in depths:
        own_centre, own_spread = _moments(depth >= min(depth.max(), 0))
        choices = []
        for mirror in MIRRORS:
            before = mirror @ own_spread @ mirror
            after = _unit(_unit(spread) + settings.shape_stiffness * _unit(before)) * size
            linear = _power(after, 0.5) @ _power(before, -0.5) @ mirror
            choices.append(moved(depth, np.column_stack([linear, centre - linear @ own_centre])))
        fitted.append(max(choices, key=lambda choice: dice(choice > 0, mask)))
    softness = 1 + np.sqrt(mask.sum()) / 4
    mean_depth = np.mean(fitted, 0) if fitted else signed_distance(mask)
    return np.tanh(mean_depth / np.float32(softness))


def _moments(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = cv2.moments(mask.view(np.uint8))
    centre = np.array([found["m10"], found["m01"]]) / found["m00"]
    spread = np.array([[found["mu20"], found["mu11"]], [found["mu11"], found["mu02"]]])
    return centre, spread / found["m00"] + np.eye(2) / 12


def _unit(spread: np.ndarray) -> np.ndarray:
    return spread / np.sqrt(np.linalg.det(spread))


def _power(spread: np.ndarray, exponent: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(spread)
    return (axes * variances**exponent) @ axes.T
