"""A department's audit, from its readings and its exams' technique."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from fetometry.anatomy.catalogue import REFERENCED
from fetometry.auditing.comparison import (
    MIN_GROUP_PREGNANCIES,
    Departure,
    Sample,
    departures,
)
from fetometry.auditing.convention import Convention, convention_of
from fetometry.auditing.period import LeftOut, Period
from fetometry.auditing.readings import Pair, Reading, Source
from fetometry.auditing.settings import Setting, spelled
from fetometry.auditing.site_fit import SiteFit, fit_site
from fetometry.auditing.statistics import MIN_PREGNANCIES, Agreement, Estimate, agreement, share
from fetometry.auditing.technique import Sitting, Technique
from fetometry.biometry.site import Site
from fetometry.formulas.age import bpd_outer_to_inner, bpd_outer_to_outer
from fetometry.formulas.charts import ChartSet

type Grouping = Literal["operator", "scanner", "month"]
AUDITED = "HC", "BPD", "AC", "FL"
EVERYONE = "all"
UNKNOWN = "unknown"
LARGEST_SHOWN = 12


@dataclass(frozen=True)
class Result:
    """One group's pairs of one measure."""

    group: str
    measure: str
    pairs: list[Pair]

    @cached_property
    def sample(self) -> Sample:
        return _sample_of(self.pairs)

    @cached_property
    def sonographers(self) -> Sample | None:
        """Without reviewers' values, which would pass for scatter."""
        own = _by_sonographers(self.pairs)
        if len(own) == len(self.pairs):
            return self.sample
        return _sample_of(own) if own else None

    @cached_property
    def agreement(self) -> Agreement | None:
        pregnancies = [pair.setting.pregnancy for pair in self.pairs]
        return agreement(self.sample.differences.tolist(), pregnancies)

    @property
    def scatter(self) -> float | None:
        own = self.sonographers
        return own.scatter if own and own.pregnancies >= MIN_PREGNANCIES else None

    @property
    def coverage(self) -> Estimate | None:
        hits = [pair.is_covered for pair in self.pairs]
        return share(hits, self.agreement.pregnancies) if self.agreement else None

    @property
    def is_too_small(self) -> bool:
        return self.sample.pregnancies < MIN_GROUP_PREGNANCIES


def grouped[Item](items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))


@dataclass
class Audit:
    """`operators` has each operator's code, by every spelling of the name.

    `left_out` has the codes of the exams that are not in `period`.
    """

    sittings: list[Sitting]
    as_given: list[Reading]
    by: Grouping
    chart_set: ChartSet
    identify: bool
    operators: dict[str, str]
    period: Period
    left_out: dict[LeftOut, list[str]]

    @cached_property
    def convention(self) -> Convention:
        own = _by_sonographers(each for each in self.as_given if isinstance(each, Pair))
        widths, heads = (
            grouped((p for p in own if p.measure == name), lambda p: self.operator_of(p.setting))
            for name in ("BPD", "HC")
        )
        return convention_of(widths, heads)

    @cached_property
    def readings(self) -> list[Reading]:
        """With every BPD outer to outer, as ours is, so that a convention is no disagreement."""
        return [
            replace(
                each, reference_mm=bpd_outer_to_outer(each.reference_mm), inner_mm=each.reference_mm
            )
            if each.measure == "BPD"
            and each.source != Source.REVIEWER
            and self.convention.is_inner_for(self.operator_of(each.setting))
            else each
            for each in self.as_given
        ]

    @cached_property
    def pairs(self) -> dict[str, list[Pair]]:
        found = grouped((r for r in self.readings if isinstance(r, Pair)), lambda r: r.measure)
        return {name: found[name] for name in REFERENCED if name in found}

    @cached_property
    def sources(self) -> Counter[Source]:
        return Counter(pair.source for name in AUDITED for pair in self.pairs.get(name, ()))

    @property
    def unpaired(self) -> int:
        """How many of the department's values have none of ours to stand beside."""
        return sum(each.measure in AUDITED for each in self.readings) - self.sources.total()

    @cached_property
    def _operator_names(self) -> dict[str, str]:
        """By code, the one spelling that is shown."""
        return {code: name for name, code in sorted(self.operators.items(), reverse=True)}

    def operator_of(self, setting: Setting) -> str:
        if setting.operator is None:
            return UNKNOWN
        code = self.operators[setting.operator]
        return self._operator_names[code] if self.identify else code

    @cached_property
    def _scanner_names(self) -> dict[str, str]:
        """The one spelling that is shown, by what all of a scanner's spellings have in common."""
        names = {each.setting.scanner for each in self.sittings}
        names |= {each.setting.scanner for each in self.as_given}
        return {spelled(name): name for name in sorted(filter(None, names), reverse=True)}

    def scanner_of(self, setting: Setting) -> str:
        return self._scanner_names[spelled(setting.scanner)] if setting.scanner else UNKNOWN

    def group_of(self, setting: Setting) -> str:
        if self.by == "month":
            return setting.month or UNKNOWN
        return self.operator_of(setting) if self.by == "operator" else self.scanner_of(setting)

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many of each the audit covers. Two visits of one woman in one folder count as one."""
        settings = [each.setting for each in self.sittings]
        known = [each for each in settings if each.is_woman_known]
        return {
            "exams": len({(each.exam_code, each.pregnancy) for each in known}),
            "pregnancies": len({each.pregnancy for each in known}),
            "images of unknown women": len(settings) - len(known),
            "operators": len(set(self.operators.values())),
            "scanners": len(self._scanner_names),
        }

    @cached_property
    def overall(self) -> list[Result]:
        return [
            Result(EVERYONE, name, pairs) for name, pairs in self.pairs.items() if name in AUDITED
        ]

    def _split(self, group_of: Callable[[Setting], str]) -> list[Result]:
        results = [
            Result(group, whole.measure, pairs)
            for whole in self.overall
            for group, pairs in grouped(whole.pairs, lambda pair: group_of(pair.setting)).items()
        ]
        return sorted(results, key=lambda result: result.group)

    @cached_property
    def by_group(self) -> list[Result]:
        return self._split(self.group_of)

    @cached_property
    def departures(self) -> list[Departure[str]]:
        """The groups that stand apart, the furthest first."""
        by_measure = grouped(self.by_group, lambda result: result.measure).items()
        found = departures(
            {name: {each.group: each.sample for each in own} for name, own in by_measure},
            {
                name: {each.group: each.sonographers for each in own if each.sonographers}
                for name, own in by_measure
            },
        )
        return sorted(found, key=lambda each: -abs(each.gap))

    @cached_property
    def trends(self) -> dict[tuple[str, str], dict[str, Result]]:
        """By operator and measure, each month's result. Exams with no date are in none."""
        trends = {}
        for whole in self.by_group if self.by == "operator" else self._split(self.operator_of):
            dated = (pair for pair in whole.pairs if pair.setting.month)
            if months := grouped(dated, lambda pair: str(pair.setting.month)):
                trends[whole.group, whole.measure] = {
                    month: replace(whole, pairs=pairs) for month, pairs in months.items()
                }
        return trends

    @cached_property
    def z_scores(self) -> dict[str, dict[str, list[float]]]:
        """By operator and measure, of the operators' own values against the dates."""
        scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for reading in self.readings:
            age_days = reading.setting.age_days
            if reading.measure not in AUDITED or reading.source == Source.REVIEWER or not age_days:
                continue
            chart = self.chart_set.charts[reading.measure]
            size = reading.reference_mm
            if chart.is_outer_to_inner:
                size = bpd_outer_to_inner(size)
            if chart.covers(age_days):
                own = scores[self.operator_of(reading.setting)]
                own[reading.measure].append(chart.z_score(size, age_days=age_days))
        return {operator: dict(own) for operator, own in sorted(scores.items())}

    @cached_property
    def techniques(self) -> list[tuple[str, list[Technique]]]:
        """Of everyone, and then of each group."""
        seen = [(each.setting, each.technique) for each in self.sittings if each.technique]
        groups = grouped(seen, lambda exam: self.group_of(exam[0]))
        return [
            (group, [technique for _, technique in exams])
            for group, exams in ((EVERYONE, seen), *groups.items())
            if exams
        ]

    @cached_property
    def largest(self) -> list[Pair]:
        """The largest disagreements, one for each image."""
        pairs = [pair for whole in self.overall for pair in whole.pairs]
        by_image: dict[str | None, Pair] = {}
        for pair in sorted(pairs, key=lambda pair: -abs(pair.difference)):
            by_image.setdefault(pair.ours.record.image_code, pair)
        return list(by_image.values())[:LARGEST_SHOWN]

    @cached_property
    def site_fits(self) -> dict[str, SiteFit]:
        """BPD is fitted outer to outer, as the formulas convert from that."""
        fits = {}
        for name in self.pairs:
            pairs = _by_sonographers(self.pairs[name])
            ratios = [pair.ratio for pair in pairs]
            half_widths = [pair.ours.half_width for pair in pairs]
            if fit := fit_site(ratios, half_widths, [pair.setting.pregnancy for pair in pairs]):
                fits[name] = fit
        return fits

    def site(self, network: str) -> Site | None:
        adjustments = {name: fit.adjustment for name, fit in self.site_fits.items()}
        plausible = {name: each for name, each in adjustments.items() if each.is_plausible}
        return Site(network, plausible) if plausible else None


def _by_sonographers(pairs: Iterable[Pair]) -> list[Pair]:
    """Reviewers correct only what looks wrong, so their values describe no one's habit."""
    return [pair for pair in pairs if pair.source != Source.REVIEWER]


def _sample_of(pairs: list[Pair]) -> Sample:
    return Sample.of(
        [pair.difference for pair in pairs], [pair.setting.pregnancy for pair in pairs]
    )
