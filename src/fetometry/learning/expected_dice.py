"""The Dice to expect of a model, from training images that were left out in turn."""

import numpy as np

# With fewer, each is scored by a model of one or two images, which says little of this one.
MIN_SCORES = 4
# The range is this many standard errors each way, and a margin for a few scores that happen to agree.
STANDARD_ERRORS = 2.0
MARGIN = 0.15
# A few training images seldom include one of the rare scans that go badly wrong.
RARE_FAILURES = 0.04


def dice_range(scores: tuple[float, ...]) -> tuple[float, float] | None:
    """Where the mean Dice on new scans is likely to lie, or None if `scores` are too few to tell."""
    if len(scores) < MIN_SCORES:
        return None
    mean = float(np.mean(scores))
    error = float(np.std(scores, ddof=1) / np.sqrt(len(scores)))
    half_width = STANDARD_ERRORS * error + MARGIN * (1 - mean)
    return max(mean - half_width - RARE_FAILURES, 0.0), min(mean + half_width, 1.0)


def describe_expected_dice(
    image_count: int, scores: dict[str, tuple[float, ...]], *, from_strokes: bool
) -> str:
    """`scores` are by structure."""
    if from_strokes:
        return "Strokes cannot tell how good it is; evaluate it against full masks."
    ranges = {name: found for name, each in scores.items() if (found := dice_range(each))}
    if not ranges and image_count >= MIN_SCORES:
        return "Evaluate it on other scans to tell how good it is."
    if not ranges:
        return (
            "The labelled images are too few to tell how good it is; "
            f"label {MIN_SCORES} or more, or evaluate it on other scans."
        )
    parts = [
        f"{low:.2f} to {high:.2f}" + (f" for {name}" if len(scores) > 1 else "")
        for name, (low, high) in ranges.items()
    ]
    return f"On scans like these, expect a mean Dice of {', '.join(parts)}."
