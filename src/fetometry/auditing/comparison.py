"""Each group's bias and scatter, set against the typical group's."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import hypot, sqrt
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from fetometry.auditing.statistics import clustered_error

MIN_GROUP_PREGNANCIES = 10
# The chance of any false flag in a whole audit.
FALSE_FLAG_CHANCE = 0.05
# Enough exams make any gap significant, but one under these matters to no patient.
MIN_GAP_PERCENT = 1.0
MIN_SCATTER_RATIO = 1.5
# A slip of the keyboard, or one wrong plane, counts as if it lay only so many SDs out.
WINSORISED_AT = 3
# For normal errors: the SD over the median absolute deviation, and a median's error over a mean's.
SD_PER_MAD = 1.4826
MEDIAN_ERROR = 1.253


class Fault(StrEnum):
    BIAS = "bias"
    SCATTER = "scatter"


@dataclass(frozen=True)
class Sample:
    """One group's differences on one measure, in percent. `bias` and `scatter` are winsorised."""

    differences: np.ndarray
    cluster: np.ndarray
    pregnancies: int
    winsorised: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, differences: Sequence[float], pregnancies: Sequence[str]) -> Sample:
        names, cluster = np.unique(pregnancies, return_inverse=True)
        values = np.array(differences)
        middle = np.median(values)
        deviations = np.abs(values - middle)
        reach = WINSORISED_AT * SD_PER_MAD * np.median(deviations)
        # A few values cannot tell which of them are strays.
        is_few = len(values) < MIN_GROUP_PREGNANCIES
        winsorised = values if is_few else values.clip(middle - reach, middle + reach)
        return cls(values, cluster, len(names), winsorised, deviations)

    @property
    def bias(self) -> float:
        return float(self.winsorised.mean())

    @property
    def error(self) -> float:
        """The standard error of the bias."""
        return clustered_error(self.winsorised - self.bias, self.cluster)

    @property
    def scatter(self) -> float:
        """The SD, which is 0 for one value."""
        return float(self.winsorised.std(ddof=len(self.winsorised) > 1))


class Departure[Group](NamedTuple):
    """A group's bias or scatter, and the typical group's. `chance` is its test's p-value."""

    group: Group
    measure: str
    fault: Fault
    own: float
    typical: float
    chance: float

    @property
    def gap(self) -> float:
        return self.own - self.typical

    @property
    def matters(self) -> bool:
        if self.fault == Fault.BIAS:
            return abs(self.gap) >= MIN_GAP_PERCENT
        return self.gap >= MIN_GAP_PERCENT and self.own >= MIN_SCATTER_RATIO * self.typical


def departures[Group: Hashable](
    for_bias: Mapping[str, Mapping[Group, Sample]],
    for_scatter: Mapping[str, Mapping[Group, Sample]],
) -> list[Departure[Group]]:
    """Return the groups that stand apart, from the samples by measure and then by group.

    Bonferroni's rule allows for every comparison made. Of two groups, each is set against the other.
    """
    tests = [
        departure
        for test, by_measure in ((_bias_tests, for_bias), (_scatter_tests, for_scatter))
        for measure, groups in by_measure.items()
        if len(large := _large_enough(groups)) > 1
        for departure in test(measure, large)
    ]
    return [each for each in tests if each.chance * len(tests) < FALSE_FLAG_CHANCE and each.matters]


def _large_enough[Group](groups: Mapping[Group, Sample]) -> dict[Group, Sample]:
    return {name: own for name, own in groups.items() if own.pregnancies >= MIN_GROUP_PREGNANCIES}


def _typical[Group](values: dict[Group, float], group: Group) -> float:
    """Return the median, which one outlying group cannot move; or of two, the other's value."""
    return median(value for name, value in values.items() if len(values) > 2 or name != group)


def _bias_tests[Group](measure: str, groups: dict[Group, Sample]) -> Iterator[Departure[Group]]:
    biases = {name: own.bias for name, own in groups.items()}
    errors = {name: own.error for name, own in groups.items()}
    for name, own in groups.items():
        typical = _typical(biases, name)
        typical_error = _typical(errors, name)
        if len(groups) > 2:  # The typical value is then a median of them all.
            typical_error *= MEDIAN_ERROR / sqrt(len(groups))
        t = abs(biases[name] - typical) / max(hypot(errors[name], typical_error), 1e-9)
        chance = 2 * stdtr(own.pregnancies - 1, -t)
        yield Departure(name, measure, Fault.BIAS, biases[name], typical, chance)


def _scatter_tests[Group](measure: str, groups: dict[Group, Sample]) -> Iterator[Departure[Group]]:
    scatters = {name: own.scatter for name, own in groups.items()}
    for name, own in groups.items():
        typical = _typical(scatters, name)
        # Two who scatter must not hide each other.
        usual = [
            each
            for other, each in groups.items()
            if other != name and scatters[other] <= MIN_SCATTER_RATIO * typical
        ]
        chance = _chance_of_wider(own, usual) if scatters[name] > typical else 1.0
        yield Departure(name, measure, Fault.SCATTER, scatters[name], typical, chance)


def _chance_of_wider(own: Sample, others: list[Sample]) -> float:
    """Return the one-sided p-value of Conover's squared ranks, with a pregnancy as one cluster.

    Ranks need no normal errors, and give a gross outlier no more say than the next largest value.
    """
    samples = [own, *others]
    deviations = np.concatenate([each.deviations for each in samples])
    in_order = np.sort(deviations)
    midranks = in_order.searchsorted(deviations) + in_order.searchsorted(deviations, side="right")
    scores = (midranks / (2 * len(deviations))) ** 2
    firsts = np.cumsum([0, *(each.pregnancies for each in samples)])
    cluster = np.concatenate([each.cluster + at for each, at in zip(samples, firsts, strict=False)])
    by_pregnancy = np.bincount(cluster, scores) / np.bincount(cluster)
    ours, theirs = np.split(by_pregnancy, [own.pregnancies])
    # A small group's own variance may be low by chance, and one with fewer visits has a higher one.
    pooled = by_pregnancy.var(ddof=1)
    error = sqrt(sum(max(side.var(ddof=1), pooled) / len(side) for side in (ours, theirs)))
    t = (ours.mean() - theirs.mean()) / max(error, 1e-9)
    return float(stdtr(len(by_pregnancy) - 2, -t))
