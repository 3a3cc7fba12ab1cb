"""The accuracy benchmark's pictures."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

import fetometry
from benchmarks.cases import Case, scored
from fetometry.export.overlay import overlay

TILE = 384, 264
COLUMNS = 5


def plot_agreement(cases: list[Case], measures: Sequence[str], path: Path) -> None:
    figure = Figure((15, 3.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(measures)), measures, strict=True):
        group = scored(cases, name)
        errors = np.array([case.percent(name) for case in group])
        means = np.array([case.row.references_px[name] + case.error_px(name) / 2 for case in group])
        has_scale = group[0].row.source == "hc18"
        axes.scatter(means * [c.row.mm_per_px if has_scale else 1 for c in group], errors, s=10)
        for spread, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
            axes.axhline(errors.mean() + spread * errors.std(ddof=1), color="grey", linestyle=style)
        unit = "mm" if has_scale else "px"
        axes.set(title=name, xlabel=f"Mean of both, {unit}", ylabel="fetometry less expert, %")
    figure.savefig(path, metadata={"Date": None})


def save_for_a_look(cases: list[Case], folder: Path) -> None:
    """The experts' calipers are green. These are real scans: keep them out of git."""
    labelled = [case for case in cases if case.scored_measures and case.row.follows_convention]
    labelled.sort(key=lambda case: -abs(case.percent(case.scored_measures[0])))
    sheets = {
        "worst": labelled[:10],
        "wrongly-measured": [case for case in cases if case.is_wrongly_measured],
        "declined-in-africa": [c for c in cases if c.row.kind == "africa" and not c.is_measured],
    }
    for name, chosen in sheets.items():
        tiles = [_tile(case) for case in chosen]
        tiles += [np.zeros((*TILE[::-1], 3), np.uint8)] * (COLUMNS - len(tiles) % COLUMNS)
        lines = [np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS)]
        cv2.imwrite(str(folder / f"{name}.png"), np.vstack(lines))


def _tile(case: Case) -> np.ndarray:
    drawn = overlay(fetometry.read(case.row.image), records=[case.record])
    picture = np.array(drawn.convert("RGB"))
    for x, y in [] if case.row.calipers is None else case.row.calipers.round().astype(int).tolist():
        cv2.circle(picture, (x, y), 5, (0, 255, 0), -1)
    tile = cv2.resize(picture[..., ::-1], TILE, interpolation=cv2.INTER_AREA)
    caption = f"{case.row.plane}: {case.record.reason_code or case.record.view}"
    return cv2.putText(tile, caption, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 255, 255))
