"""What earlier versions of the model file stored, in the form of the next."""

from dataclasses import asdict
from typing import Any

from fetometry.labels.values import LabelClass

# Version 1 stored no settings, as all of its models had these.
_VERSION_1_SETTINGS = {
    "encoder": "c24b269f126e4833",
    "working_side_px": 400,
    "smoothing_sigma": 0.7,
    "texture_window": 3,
    "cell": 4,
    "clusters": 12,
    "fcm_crumb": 5,
    "hybrid_rounds": 3,
    "hybrid_compactness": 0.08,
    "mean_removed": 0.5,
    "brightness_weight": 1.5,
    "surroundings_cells": 3.0,
}
_RENAMED_IN_VERSION_3 = {
    "layout_softness": "atlas_softness",
    "layout_weight": "atlas_weight",
    "min_likeness": "min_similarity",
    "familiarity_weight": "match_weight",
}
# Version 2 fitted both sides of all its templates, of which it had up to four.
_VERSION_2_SETTINGS = {"max_poses": 8}


def from_version_1(content: Any) -> dict[str, Any]:
    """It had one structure, and kept only the mean of its left-out scores."""
    stored = content["model"]
    encoder = content["encoder"] or _VERSION_1_SETTINGS["encoder"]
    dice = stored["left_out_dice"]
    return {
        **stored,
        "settings": _VERSION_1_SETTINGS | {"encoder": encoder},
        "classes": [asdict(LabelClass())],
        "svms": [stored["svm"]],
        "context": None,
        "left_out_scores": [] if dice is None else [[dice]],
    }


def from_version_2(stored: Any) -> dict[str, Any]:
    """It never learnt from unlabelled scans, and did not check the view."""
    named = dict(stored["settings"]).items()
    settings = {_RENAMED_IN_VERSION_3.get(name, name): value for name, value in named}
    context = stored["context"] and {
        "templates": [{**each, "area_factor": 1} for each in stored["context"]["templates"]],
        "structures": stored["context"]["priors"],
        "view": None,
    }
    return {
        **stored,
        "settings": settings | _VERSION_2_SETTINGS,
        "context": context,
        "unlabelled_count": 0,
        "pseudo_labelled_count": 0,
    }
