"""The bundled network against the experts: `python -m benchmarks.accuracy [--split validation]`."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import fetometry
from benchmarks.common import RUNS, mean_with_interval, print_table, share_with_interval
from fetometry.biometry.record import Record
from fetometry.export.overlay import overlay
from fetometry.segmentation.scores import dice
from training.calibrate import true_mask
from training.data import Row, load_rows

MEASURES = ("HC", "BPD", "OFD", "AC", "FL")


@dataclass(frozen=True)
class Case:
    """Measured in pixels, except on HC18, whose scale is exact."""

    row: Row
    record: Record

    def reference(self, name: str) -> float:
        return self.row.references_px[name] * (
            self.row.mm_per_px if self.row.source == "hc18" else 1
        )

    def error(self, name: str) -> float:
        return self.record.measurements[name].value - self.reference(name)

    def percent(self, name: str) -> float:
        return 100 * self.error(name) / self.reference(name)

    def covered(self, name: str) -> bool:
        found = self.record.measurements[name]
        return found.low <= self.reference(name) <= found.high


def scored(cases: list[Case], name: str, *, any_convention: bool = False) -> list[Case]:
    return [
        case
        for case in cases
        if name in case.record.measurements
        and name in case.row.references_px
        and (any_convention or case.row.follows_convention)
    ]


def headline(cases: list[Case], dices: dict[str, np.ndarray]) -> list[tuple[str, str]]:
    def share(chosen: Callable[[Row], bool], hit: Callable[[Case], bool]) -> str:
        return share_with_interval([hit(case) for case in cases if chosen(case.row)])

    def right_view(case: Case) -> bool:
        return case.record.view == case.row.view

    def declined(case: Case) -> bool:
        return not case.record.measurements

    def percent(name: str) -> str:
        return mean_with_interval(
            [abs(case.percent(name)) for case in scored(cases, name)], unit="%"
        )

    everything = [
        (case, name) for name in MEASURES for case in scored(cases, name, any_convention=True)
    ]
    return [
        (
            "HC, mean absolute error, `hc18`",
            mean_with_interval([abs(c.error("HC")) for c in scored(cases, "HC")], unit=" mm"),
        ),
        ("Head outline, Dice, `hc18`", mean_with_interval(dices["head"][:, 0], 4)),
        ("AC, mean absolute error", percent("AC")),
        ("FL, mean absolute error", percent("FL")),
        ("Fetus outline, Dice (model-labelled)", mean_with_interval(dices["sagittal"][:, 0], 4)),
        (
            "View right, `barcelona` and `shenzhen`",
            share(lambda row: row.source in ("barcelona", "shenzhen"), right_view),
        ),
        ("View right, `africa`", share(lambda row: row.source == "africa", right_view)),
        (
            "`other` views given a measurement",
            share(lambda row: row.view == "other", lambda case: not declined(case)),
        ),
        ("`hc18` heads declined", share(lambda row: row.source == "hc18", declined)),
        (
            "Labelled abdomens and femurs declined",
            share(lambda row: row.view != "head" and row.calipers is not None, declined),
        ),
        (
            "Standard `africa` views declined",
            share(lambda row: row.source == "africa" and row.view != "other", declined),
        ),
        (
            "Trans-cerebellar heads declined",
            share(lambda row: row.plane == "Trans-cerebellum", declined),
        ),
        (
            "Other Barcelona biometry heads declined",
            share(lambda row: row.plane in ("Trans-thalamic", "Trans-ventricular"), declined),
        ),
        (
            "Largest accepted error",
            max((abs(c.percent(n)), f"{abs(c.percent(n)):.1f}% ({n})") for c, n in everything)[1],
        ),
        (
            "References inside the 95% interval",
            share_with_interval([c.covered(n) for c, n in everything if c.row.follows_convention]),
        ),
    ]


def by_measure(cases: list[Case]) -> list[list[object]]:
    rows = []
    for name in MEASURES:
        group = scored(cases, name)
        widths = [
            100 * (c.record.measurements[name].high / c.record.measurements[name].value - 1)
            for c in group
        ]
        errors = [case.percent(name) for case in group]
        in_mm = [abs(case.error(name)) for case in group if case.row.source == "hc18"]
        rows.append(
            [
                name,
                mean_with_interval(in_mm),
                mean_with_interval(np.abs(errors)),
                f"{np.mean(errors):+.2f}",
                share_with_interval([case.covered(name) for case in group]),
                f"{np.median(widths):.1f}",
            ]
        )
    return rows


def by_group(cases: list[Case]) -> list[list[object]]:
    groups: dict[tuple[str, str], list[float]] = {}
    for name in ("HC", "AC", "FL"):
        chosen = scored(cases, name, any_convention=True)
        middle = np.median([case.reference(name) for case in chosen] or [0])
        for case in chosen:
            labels = [f"{case.row.source} {case.row.scanner}".strip()]
            if case.row.source == "hc18":
                size = case.reference(name)
                labels.append(
                    "hc18, "
                    + ("under 100" if size < 100 else "100 to 250" if size < 250 else "over 250")
                    + " mm"
                )
            elif name != "HC":
                labels.append(
                    ("smaller" if case.reference(name) < middle else "larger") + " half, in pixels"
                )
            for label in labels:
                groups.setdefault((name, label), []).append(case.percent(name))
    return [
        [*key, len(errors), mean_with_interval(np.abs(errors)), f"{np.mean(errors):+.2f}"]
        for key, errors in sorted(groups.items())
    ]


def outline_scores(rows: list[Row]) -> dict[str, np.ndarray]:
    """For each view, each scan's Dice by default, without the CRF and with it."""
    scores: dict[str, list[list[float]]] = {}
    for row in rows:
        if row.follows_convention and (row.mask or row.calipers is not None):
            result = fetometry.segment(row.image)
            truth = true_mask(row, result.shape)
            variants = result, result.with_crf(False), result.with_crf(True)
            scores.setdefault(row.view, []).append(
                [dice(variant.mask, truth) for variant in variants]
            )
    return {view: np.array(values) for view, values in scores.items()}


def plot_agreement(cases: list[Case], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((15, 3.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        group = scored(cases, name)
        errors = np.array([case.percent(name) for case in group])
        axes.scatter([case.reference(name) + case.error(name) / 2 for case in group], errors, s=10)
        for spread, style in ((0, "-"), (-1.96, "--"), (1.96, "--")):
            axes.axhline(errors.mean() + spread * errors.std(ddof=1), color="grey", linestyle=style)
        axes.set(
            title=name,
            xlabel=f"Mean of both, {group[0].record.measurements[name].unit}",
            ylabel="fetometry less expert, %",
        )
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def save_worst(cases: list[Case], path: Path) -> None:
    """For a look by eye, with the expert's calipers in green. These are real scans: keep it out of git."""
    ranked = [
        (abs(c.percent(name)), i)
        for name in ("HC", "AC", "FL")
        for i, c in enumerate(cases)
        if scored([c], name)
    ]
    tiles = []
    for _, index in sorted(ranked, reverse=True)[:12]:
        case = cases[index]
        picture = np.array(
            overlay(fetometry.read(case.row.image), records=[case.record]).convert("RGB")
        )
        for x, y in case.row.calipers.round().astype(int).tolist():
            cv2.circle(picture, (x, y), 5, (0, 255, 0), -1)
        tiles.append(cv2.resize(picture[..., ::-1], (480, 330), interpolation=cv2.INTER_AREA))
    cv2.imwrite(str(path), np.vstack([np.hstack(tiles[start : start + 4]) for start in (0, 4, 8)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    rows = load_rows(parser.parse_args().split)
    cases = [
        Case(
            row,
            fetometry.measure(row.image, mm_per_px=row.mm_per_px if row.source == "hc18" else None)[
                0
            ],
        )
        for row in rows
    ]
    dices = outline_scores(rows)
    print_table("Headline", ["", "Result (95% confidence interval)"], headline(cases, dices))
    header = [
        "Measure",
        "Mean absolute error, mm",
        "The same, %",
        "Bias, %",
        "Inside the interval",
        "Median half-width, %",
    ]
    print_table("By measure", header, by_measure(cases))
    print_table(
        "By source, scanner and size",
        ["Measure", "Group", "Scans", "Mean absolute error, %", "Bias, %"],
        by_group(cases),
    )
    gains = [
        [view, *(f"{score:.4f}" for score in scores.mean(0)[1:])] for view, scores in dices.items()
    ]
    print_table("What the CRF adds", ["View", "Dice without", "Dice with"], gains)
    RUNS.mkdir(parents=True, exist_ok=True)
    plot_agreement(cases, RUNS / "bland-altman.svg")
    save_worst(cases, RUNS / "worst.png")
    print(f"\nPlots are in {RUNS}.")


if __name__ == "__main__":
    main()
