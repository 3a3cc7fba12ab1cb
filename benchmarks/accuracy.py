"""The bundled network against the experts: `python -m benchmarks.accuracy [--split validation]`."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

import fetometry
from benchmarks.accuracy_pictures import plot_agreement, save_for_a_look
from benchmarks.cases import Case, measured_by, measured_by_command, scored
from benchmarks.common import RUNS, mean_with_interval, print_table, share_with_interval
from fetometry.networks.network import bundled_network
from fetometry.segmentation.scores import dice
from training.calibrate import true_mask
from training.data import Row, load_rows

MEASURES = ("HC", "BPD", "OFD", "AC", "FL")
SPINE = "spine"
WRONG_VIEWS: dict[str, Callable[[Row], bool]] = {
    "Views through the perineum in labour": lambda row: row.kind == "labour",
    "Views of the cervix": lambda row: row.kind == "cervix",
    "Spines": lambda row: SPINE in row.plane.casefold(),
    "Other fetal views": lambda row: (
        row.kind in ("other-fetal", "thorax") and SPINE not in row.plane.casefold()
    ),
    "Trans-cerebellar heads": lambda row: row.plane == "Trans-cerebellum",
    "Heads on other wrong planes": lambda row: row.is_off_plane and row.plane == "Other",
    "Breast, nerve and muscle": lambda row: row.kind == "non-fetal",
}
GOOD_PLANES: dict[str, Callable[[Row], bool]] = {
    "Good planes, `africa`": lambda row: row.kind == "africa",
    "Good heads, `barcelona`": lambda row: row.kind == "head" and row.source == "barcelona",
    "Heads, `hc18`": lambda row: row.kind == "hc18",
    "Abdomens, `barcelona`": lambda row: row.kind == "abdomen" and row.source == "barcelona",
    "Femurs, `barcelona`": lambda row: row.kind == "femur" and row.source == "barcelona",
}


def measured_shares(cases: list[Case]) -> dict[str, str]:
    """A good plane counts only if it was measured as what it is."""
    shares = {
        title: [case.is_measured for case in cases if is_of_kind(case.row)]
        for title, is_of_kind in WRONG_VIEWS.items()
    }
    for title, is_of_kind in GOOD_PLANES.items():
        group = [case for case in cases if is_of_kind(case.row)]
        shares[title] = [case.is_measured and not case.is_wrongly_measured for case in group]
    mistaken = [case.is_wrongly_measured for case in cases if case.row.kind == "africa"]
    shares["Good planes, `africa`, measured as another"] = mistaken
    return {title: share_with_interval(hits) for title, hits in shares.items()}


def errors(cases: list[Case]) -> dict[str, str]:
    def percent(name: str) -> str:
        return mean_with_interval([abs(c.percent(name)) for c in scored(cases, name)], unit="%")

    head_errors = [abs(case.error_mm("HC")) for case in scored(cases, "HC")]
    size, name = max((abs(c.percent(name)), name) for c in cases for name in c.scored_measures)
    return {
        "HC, `hc18`": mean_with_interval(head_errors, unit=" mm"),
        "AC": percent("AC"),
        "FL": percent("FL"),
        "Largest accepted error": f"{size:.1f}% ({name})",
    }


def coverage(cases: list[Case]) -> dict[str, str]:
    """Each image counts once, by its HC, AC or FL."""
    hits = defaultdict(list)
    for case in cases:
        for name in case.scored_measures[:1]:
            hits[f"{name}, `{case.row.source}`"].append(case.covered(name))
    groups = dict(sorted(hits.items()))
    groups["All"] = [hit for group in hits.values() for hit in group]
    return {title: share_with_interval(group) for title, group in groups.items()}


def by_measure(cases: list[Case]) -> list[list[object]]:
    rows = []
    for name in MEASURES:
        group = scored(cases, name)
        widths = [100 * case.record.measurements[name].relative_half_width for case in group]
        percents = [case.percent(name) for case in group]
        in_mm = [abs(case.error_mm(name)) for case in group if case.row.source == "hc18"]
        rows.append(
            [
                name,
                mean_with_interval(in_mm),
                mean_with_interval(np.abs(percents)),
                f"{np.mean(percents):+.2f}",
                share_with_interval([case.covered(name) for case in group]),
                f"{np.median(widths):.1f}",
            ]
        )
    return rows


def by_group(cases: list[Case]) -> list[list[object]]:
    groups = defaultdict(list)
    for name in ("HC", "AC", "FL"):
        for case in scored(cases, name, any_convention=True):
            label = f"{case.row.source} {case.row.scanner}".strip()
            if case.row.source == "hc18":
                size = case.row.circumference_px * case.row.mm_per_px
                band = "under 100" if size < 100 else "100 to 250" if size < 250 else "over 250"
                label = f"hc18, {band} mm"
            groups[name, label].append(case.percent(name))
    return [
        [*key, len(percents), mean_with_interval(np.abs(percents)), f"{np.mean(percents):+.2f}"]
        for key, percents in sorted(groups.items())
    ]


def outline_scores(rows: list[Row]) -> list[list[str]]:
    """For each view, the Dice without the CRF and with it."""
    scores = defaultdict(list)
    for row in rows:
        if row.follows_convention and row.is_labelled:
            result = fetometry.segment(row.image)
            truth = true_mask(row, result.shape)
            scores[row.view].append([dice(result.with_crf(on).mask, truth) for on in (False, True)])
    return [
        [view, *(mean_with_interval(column, 4) for column in np.transpose(pairs))]
        for view, pairs in scores.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--beside", type=Path, help="the fetometry command of another release")
    arguments = parser.parse_args()
    rows = load_rows(arguments.split)
    cases = measured_by(bundled_network(), rows)
    systems = {"This network": cases}
    if arguments.beside:
        systems["The other"] = measured_by_command(arguments.beside, rows)
    tables = {
        "Given a measurement": measured_shares,
        "Mean absolute error": errors,
        "Experts' values inside the 95% interval": coverage,
    }
    for title, table in tables.items():
        columns = [table(each) for each in systems.values()]
        lines = [[name, *(column.get(name, "") for column in columns)] for name in columns[0]]
        print_table(title, [title, *systems], lines)
    header = ["Measure", "Mean absolute error, mm", "The same, %", "Bias, %"]
    header += ["Inside the interval", "Median half-width, %"]
    print_table("By measure", header, by_measure(cases))
    header = ["Measure", "Group", "Scans", "Mean absolute error, %", "Bias, %"]
    print_table("By source, scanner and size", header, by_group(cases))
    print_table("Outlines", ["View", "Dice", "With the CRF"], outline_scores(rows))
    RUNS.mkdir(parents=True, exist_ok=True)
    plot_agreement(cases, MEASURES, RUNS / "bland-altman.svg")
    save_for_a_look(cases, RUNS)
    print(f"\nPictures are in {RUNS}.")


if __name__ == "__main__":
    main()
