"""Rebuild the encoder's view classifier: `python -m training.view_classifier`."""

import csv
import json
from collections import defaultdict

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fetometry.learning.augmentation import WHOLE_JITTER, augmented
from fetometry.learning.encoding import EncodedImage
from fetometry.learning.settings import learned_settings
from fetometry.learning.views import CLASSIFIER_FILE, pooled
from fetometry.networks.manifests import WEIGHTS
from training.data import Row, load_rows, scans_folder

MAX_SCANS_OF_A_KIND = 260
SHRINKAGE = 0.1
# The discriminant takes its features for Gaussian, and is far too sure. Chosen on training scans.
TEMPERATURE = 7.0


def chosen_rows(rng: np.random.Generator) -> list[Row]:
    """Of each plane from each source, without the patients whom the benchmark's pairs come from."""
    rows = load_rows("train")
    with (scans_folder() / "two_image_draws.csv").open(newline="") as file:
        drawn = {scans_folder() / line["image"] for line in csv.DictReader(file)}
    left_out = {row.group for row in rows if row.image in drawn}
    kinds = defaultdict(list)
    for index in rng.permutation(len(rows)):
        if (row := rows[index]).group not in left_out:
            kinds[row.view, row.plane, row.source].append(row)
    return [row for kind in kinds.values() for row in kind[:MAX_SCANS_OF_A_KIND]]


def fitted(features: np.ndarray, views: list[str]) -> dict[str, list]:
    """Every view is as likely beforehand."""
    count = len(set(views))
    mean, spread = features.mean(0), features.std(0)
    analysis = LinearDiscriminantAnalysis("lsqr", SHRINKAGE, priors=np.full(count, 1 / count))
    analysis.fit((features - mean) / spread, views)
    weights = analysis.coef_ / spread / TEMPERATURE
    biases = analysis.intercept_ / TEMPERATURE - weights @ mean
    return {
        "views": analysis.classes_.tolist(),
        "weights": weights.round(4).tolist(),
        "biases": biases.round(4).tolist(),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    settings = learned_settings()
    features = []
    views = []
    for row in chosen_rows(rng):
        image = EncodedImage(row.grey(), 1.0, settings)
        changed, _ = augmented(rng, image, np.eye(3), WHOLE_JITTER, mirrored=True)
        features += [pooled(image.features), pooled(changed)]
        views += 2 * [row.kind if row.view == "other" else row.view]
    content = json.dumps(fitted(np.array(features, float), views))
    (WEIGHTS / settings.encoder / CLASSIFIER_FILE).write_text(content + "\n")


if __name__ == "__main__":
    main()
