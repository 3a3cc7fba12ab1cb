"""Where the structures should lie, from registering training images to the scan by their features."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fetometry.geometry import transform, turning
from fetometry.learning.encoding import BRIGHTNESS_FEATURES, EncodedImage, coarse_cells
from fetometry.learning.settings import Settings
from fetometry.networks.maps import probability

KEYPOINTS = 120
# Keypoints are drawn from the structures, and from about this many lattice cells round them.
KEYPOINT_REACH = 7.5
# Templates are shortlisted by every sixth keypoint.
SHORTLIST_STEP = 6
MAX_DEPTH = 30.0
# Each round looks for a keypoint's match within this many lattice cells of where the last put it.
SEARCH_RADII = 40, 18, 9, 5
SCALE_RANGE = 0.4, 2.2
# Pulls each fit toward no turn, and toward the same scale in every direction.
TURN_STIFFNESS = 0.1
SHEAR_STIFFNESS = 1.0
CONFIDENCE_POWER = 0.7
MIN_PROBABILITY = 0.02
MIN_EXPONENT = -25
# A keypoint's best match is in place if it lies within this many lattice cells of where it is expected.
IN_PLACE_CELLS = 12
IN_PLACE_WEIGHT = 0.5
MIRRORS = np.eye(2), np.diag([-1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Template:
    """What a model keeps of one training image, which is none of its pixels.

    `points` is (n, 2) on the lattice. `features` is (2, n, channels), of unit length: the encoder
    tells left from right, so the second are the same points' in the mirrored picture. `depths` is
    each structure's signed distance from its border, on a lattice of half the size. `area_factor`
    is 1 for a labelled image, and otherwise its structures' area over the usual.
    """

    points: np.ndarray
    features: np.ndarray
    depths: np.ndarray
    area_factor: float = 1.0

    @classmethod
    def of(cls, image: EncodedImage, masks: list[np.ndarray]) -> Template:
        """`masks` has each structure's, on the lattice."""
        depths = np.array([signed_distance(mask) for mask in masks])
        x, y = _cell_centres(image)
        points = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
        outside = cv2.resize(depths.max(0).clip(None, 0), (len(x), len(y))).ravel()
        noise = np.random.default_rng(0).gumbel(size=len(points))
        chosen = np.argsort((outside / KEYPOINT_REACH) ** 2 / 2 - noise)[:KEYPOINTS]
        halved = np.array([cv2.resize(depth, None, fx=0.5, fy=0.5) for depth in depths])
        mirrored = image.encode(cv2.flip(image.pixels, 1))[:, ::-1]
        features = np.array([_unit_features(each)[chosen] for each in (image.features, mirrored)])
        return cls(points[chosen].astype(float), features, halved)

    @cached_property
    def full_depths(self) -> list[np.ndarray]:
        return [cv2.resize(each, None, fx=2, fy=2) for each in self.depths]

    def has(self, structure: int) -> bool:
        return bool(self.depths[structure].max() > -MAX_DEPTH)


@dataclass(frozen=True)
class Registration:
    """`log_odds` is each structure's prior on the lattice, and `area_factor` the anatomy's size.

    `similarity` is the mean cosine between the best template's keypoints and what lies under them.
    `match_score` is that with their best matches anywhere, and rises as more of those are in place.
    `templates` are those that were fitted.
    """

    log_odds: list[np.ndarray]
    area_factor: float
    similarity: float
    match_score: float
    templates: tuple[Template, ...]


@dataclass(frozen=True)
class _Pose:
    template: Template
    matrix: np.ndarray
    similarity: float
    match_score: float


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """Positive inside, in cells."""
    inside, outside = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) for side in (mask, ~mask)
    )
    return np.where(mask, inside - 0.5, 0.5 - outside).clip(-MAX_DEPTH, MAX_DEPTH)


def moved(depth: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(depth, matrix[:2], depth.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def register(
    templates: tuple[Template, ...], image: EncodedImage, decisions: list[np.ndarray]
) -> Registration:
    """Mix the best templates' poses, by how well they match and how the SVM's `decisions` agree."""
    settings = image.settings
    features = _unit_features(image.features)
    poses = [_pose(*each, image, features) for each in _shortlist(templates, image)]
    probabilities = [_probabilities(pose, settings) for pose in poses]
    scores = np.array([pose.similarity for pose in poses])
    for number, of_pose in enumerate(probabilities):
        agreement = [_weighted_mean(decisions[key], share) for key, share in of_pose.items()]
        scores[number] += settings.agreement_weight * np.mean(agreement or [0])
    weights = np.exp((scores - scores.max()) / settings.pose_temperature)
    log_odds = []
    for structure, decision in enumerate(decisions):
        mixed = np.zeros_like(decision)
        total = 0.0
        for weight, of_pose in zip(weights.tolist(), probabilities, strict=True):
            if structure in of_pose:
                mixed += weight * of_pose[structure]
                total += weight
        if total:
            share = (mixed / total).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
            mixed = np.log(share / (1 - share))
        log_odds.append(mixed)
    log_areas = [
        np.linalg.slogdet(pose.matrix[:, :2])[1] + np.log(pose.template.area_factor)
        for pose in poses
    ]
    area_factor = float(np.exp(np.average(log_areas, weights=weights)))
    return Registration(
        log_odds,
        area_factor,
        similarity=max(pose.similarity for pose in poses),
        match_score=max(pose.match_score for pose in poses),
        templates=tuple(dict.fromkeys(pose.template for pose in poses)),
    )


def quick_matches(templates: tuple[Template, ...], cells: np.ndarray) -> np.ndarray:
    """(templates, 2): how well each side's keypoints match anywhere among a picture's `coarse_cells`."""
    keypoints = np.array([each.features[:, ::SHORTLIST_STEP] for each in templates])
    unit = cells / (np.linalg.norm(cells, axis=1, keepdims=True) + np.float32(1e-6))
    cosines = unit @ keypoints.reshape(-1, cells.shape[1]).T
    return cosines.max(0).reshape(keypoints.shape[:3]).mean(2)


def _shortlist(templates: tuple[Template, ...], image: EncodedImage) -> list[tuple[Template, int]]:
    """The templates and sides worth fitting. Those that match best have a like place and size."""
    choices = [(each, side) for each in templates for side in (0, 1)]
    if len(choices) <= image.settings.max_poses:
        return choices
    matches = quick_matches(templates, coarse_cells(image.features)).ravel()
    return [choices[index] for index in np.argsort(-matches)[: image.settings.max_poses]]


def _probabilities(pose: _Pose, settings: Settings) -> dict[int, np.ndarray]:
    return {
        structure: probability(moved(depth, pose.matrix) / settings.atlas_softness)
        for structure, depth in enumerate(pose.template.full_depths)
        if pose.template.has(structure)
    }


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights) / (weights.sum() + 1e-6))


def _unit_features(features: np.ndarray) -> np.ndarray:
    encoded = features[..., :-BRIGHTNESS_FEATURES]
    return encoded.reshape(-1, encoded.shape[2]) / np.float32(np.sqrt(encoded.shape[2]))


def _cell_centres(image: EncodedImage) -> tuple[np.ndarray, np.ndarray]:
    """The x of each column of the encoder's cells, and the y of each row."""
    rows, columns, _ = image.features.shape
    middle = (image.cell - 1) / 2
    x, y = (np.arange(count, dtype=np.float32) * image.cell + middle for count in (columns, rows))
    return x, y


def _pose(template: Template, side: int, image: EncodedImage, features: np.ndarray) -> _Pose:
    """Soft matches and an affine fit in turn, ever more narrowly. `side` 1 is the mirrored one."""
    x, y = _cell_centres(image)
    points = template.points
    mirror = MIRRORS[side]
    cosines = template.features[side] @ features.T
    matches = np.exp((cosines - cosines.max(1, keepdims=True)) / image.settings.match_temperature)
    matches = (matches / matches.sum(1, keepdims=True)).reshape(-1, len(y), len(x))
    middle = np.array([matches.sum((0, 1)) @ x, matches.sum((0, 2)) @ y]) / len(points)
    matrix = np.column_stack([mirror, middle - mirror @ points.mean(0)])
    for radius in SEARCH_RADII:
        expected = transform(points, matrix).astype(np.float32)
        found, confidence = _matched(matches, x, y, expected, radius)
        matrix = _fitted(points, found, confidence**CONFIDENCE_POWER, mirror)
    judged = cosines, x, y, transform(points, matrix)
    return _Pose(template, matrix, _similarity(*judged), _match_score(*judged))


def _matched(
    matches: np.ndarray, x: np.ndarray, y: np.ndarray, expected: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean place of each keypoint's matches near where it is expected, and their total."""
    # The floor keeps the sums clear of subnormal numbers, which are slow.
    across = np.exp((-(((x - expected[:, :1]) / radius) ** 2) / 2).clip(MIN_EXPONENT))
    down = np.exp((-(((y - expected[:, 1:]) / radius) ** 2) / 2).clip(MIN_EXPONENT))
    by_column, by_column_times_y = (np.stack([down, down * y], 1) @ matches).swapaxes(0, 1)
    weighted = by_column * across
    total = weighted.sum(1, dtype=float) + 1e-30
    sums = np.column_stack([weighted @ x, (by_column_times_y * across).sum(1)])
    return sums / total[:, None], total


def _fitted(
    points: np.ndarray, found: np.ndarray, weights: np.ndarray, mirror: np.ndarray
) -> np.ndarray:
    """The 2x3 map of least squares, held close to the best turn and scale."""
    weights = weights / weights.sum()
    source = points - weights @ points
    target = found - weights @ found
    cross = (target.T * weights) @ source
    spread = (source.T * weights) @ source + 1e-6 * np.eye(2)
    unmirrored = cross @ mirror
    upright = np.trace(unmirrored) + TURN_STIFFNESS * np.trace(spread)
    turn = np.arctan2(unmirrored[1, 0] - unmirrored[0, 1], upright)
    scale = np.clip(np.sqrt(weights @ (target**2).sum(1) / np.trace(spread)), *SCALE_RANGE)
    stiffness = SHEAR_STIFFNESS * np.trace(spread) / 2
    pulled = cross + stiffness * scale * turning(turn) @ mirror
    linear = pulled @ np.linalg.inv(spread + stiffness * np.eye(2))
    return np.column_stack([linear, weights @ found - linear @ (weights @ points)])


def _similarity(cosines: np.ndarray, x: np.ndarray, y: np.ndarray, expected: np.ndarray) -> float:
    """A keypoint that falls outside the picture counts as a poorish match."""
    column, row = ((expected - (x[0], y[0])) / (x[1] - x[0])).round().astype(int).T
    is_seen = (column >= 0) & (column < len(x)) & (row >= 0) & (row < len(y))
    if not is_seen.any():
        return 0.0
    seen = np.sort(cosines[is_seen, (row * len(x) + column)[is_seen]])
    return float(seen.sum() + (~is_seen).sum() * seen[len(seen) // 4]) / len(expected)


def _match_score(cosines: np.ndarray, x: np.ndarray, y: np.ndarray, expected: np.ndarray) -> float:
    row, column = np.divmod(cosines.argmax(1), len(x))
    strays = np.hypot(x[column] - expected[:, 0], y[row] - expected[:, 1])
    return float(cosines.max(1).mean() + IN_PLACE_WEIGHT * (strays < IN_PLACE_CELLS).mean())
