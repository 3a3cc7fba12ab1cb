"""What a second pass and the border network each do for HC: `python -m benchmarks.passes`.

It uses the validation patients. The choice between designs is cross-validated on them, so that a
design is never scored on the patients that chose it.
"""

from collections import Counter

import numpy as np

from benchmarks.common import mean_with_interval, print_table
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.border import refine_border
from fetometry.networks.network import bundled_network
from training.data import Row, load_rows

FOLDS = 5
REPEATS = 200
ONE_PASS = "One pass, and the border network"


def errors_mm(row: Row) -> dict[str, float]:
    """By design, the absolute error of HC."""
    network = bundled_network()
    predictions = AugmentedPredictions(network, row.grey())
    whole = predictions.whole.plain.outline("head").ellipse
    close = predictions.close_up("head").mirrored.outline("head").ellipse
    on_border = [
        refine_border(network.border_file, predictions.grey, start, "head").ellipse
        for start in (whole, close)
    ]
    ellipses = {
        "One pass": whole,
        "A second pass, on a close-up": close,
        ONE_PASS: on_border[0],
        "Two passes, and the border network": on_border[1],
    }
    return {
        design: abs(ellipse.length - row.circumference_px) * row.mm_per_px
        for design, ellipse in ellipses.items()
    }


def cross_validated(errors: np.ndarray, groups: np.ndarray) -> tuple[float, Counter[int]]:
    """The error of taking whichever design is best on the other folds, and how often each was.

    `errors` is (scans, designs), and `groups` numbers each scan's patient from 0.
    """
    rng = np.random.default_rng(0)
    chosen: Counter[int] = Counter()
    total = 0.0
    for _ in range(REPEATS):
        folds = rng.permutation(groups.max() + 1)[groups] % FOLDS
        for fold in range(FOLDS):
            best = int(errors[folds != fold].mean(0).argmin())
            chosen[best] += 1
            total += errors[folds == fold, best].sum()
    return total / REPEATS / len(errors), chosen


def main() -> None:
    rows = [row for row in load_rows("validation") if row.source == "hc18"]
    found = list(map(errors_mm, rows))
    designs = list(found[0])
    errors = np.array([list(each.values()) for each in found])
    _, groups = np.unique([row.group for row in rows], return_inverse=True)
    error_of_choosing, chosen = cross_validated(errors, groups)
    beside = errors - errors[:, [designs.index(ONE_PASS)]]
    table = [
        [
            design,
            f"{errors[:, number].mean():.2f}",
            mean_with_interval(beside[:, number]) if design != ONE_PASS else "",
            f"{chosen[number] / chosen.total():.0%}",
        ]
        for number, design in enumerate(designs)
    ]
    header = ["", "HC error, mm", "Beside the third, mm", "Folds that chose it"]
    print_table(f"{len(rows)} heads", header, table)
    print(f"\nChoosing on the other folds gives {error_of_choosing:.2f} mm.")


if __name__ == "__main__":
    main()
