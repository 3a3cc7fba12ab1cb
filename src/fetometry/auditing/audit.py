"""A department's audit, from its readings and its exams' technique."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Literal

from fetometry.auditing.readings import REFERENCED, Pair, Reading, Setting, Source
from fetometry.auditing.site_fit import SiteFit, fit_site
from fetometry.auditing.statistics import Agreement, Estimate, agreement, outlying, share
from fetometry.auditing.technique import Technique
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
    """One group's agreement on one measure. `gap` is set where it stands apart from the typical group."""

    group: str
    measure: str
    pairs: list[Pair]
    agreement: Agreement | None
    gap: float | None = None

    @property
    def coverage(self) -> Estimate | None:
        hits = [pair.is_covered for pair in self.pairs]
        return share(hits, self.agreement.pregnancies) if self.agreement else None

    @property
    def is_too_small(self) -> bool:
        return not (self.agreement and self.agreement.can_be_compared)


def grouped[Item](items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))


@dataclass
class Audit:
    """`operators` has each operator's code, by every spelling of the name."""

    exams: list[tuple[Setting, Technique | None]]
    readings: list[Reading]
    by: Grouping
    chart_set: ChartSet
    identify: bool
    operators: dict[str, str]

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

    def group_of(self, setting: Setting) -> str:
        if self.by == "operator":
            return self.operator_of(setting)
        return getattr(setting, self.by) or UNKNOWN

    @cached_property
    def overall(self) -> list[Result]:
        return [
            Result(EVERYONE, name, pairs, _agreement_of(pairs))
            for name, pairs in self.pairs.items()
            if name in AUDITED
        ]

    @cached_property
    def by_group(self) -> list[Result]:
        pairs = {
            whole.measure: grouped(whole.pairs, lambda pair: self.group_of(pair.setting))
            for whole in self.overall
        }
        agreements = {
            name: {group: found for group, own in groups.items() if (found := _agreement_of(own))}
            for name, groups in pairs.items()
        }
        gaps = outlying(agreements)
        results = [
            Result(group, name, own, agreements[name].get(group), gaps.get((group, name)))
            for name, groups in pairs.items()
            for group, own in groups.items()
        ]
        return sorted(results, key=lambda result: result.group)

    @cached_property
    def outer_to_inner(self) -> set[str]:
        """The operators whose BPD lies nearer to that convention than to ours, outer to outer.

        What they differ from us by in HC, which has one convention, is allowed for.
        """
        heads = grouped(self._sonographers("HC"), lambda pair: self.operator_of(pair.setting))
        widths = grouped(self._sonographers("BPD"), lambda pair: self.operator_of(pair.setting))
        found = set()
        for operator, pairs in widths.items():
            shortfall = median(_ratio(pair) for pair in pairs)
            shortfall /= median(map(_ratio, heads[operator])) if operator in heads else 1
            inner = fmean(bpd_outer_to_inner(p.ours.value_mm) / p.ours.value_mm for p in pairs)
            if abs(shortfall - inner) < abs(shortfall - 1):
                found.add(operator)
        return found

    def _sonographers(self, name: str) -> list[Pair]:
        """Reviewers correct only what looks wrong, so their values describe no one's habit."""
        return [pair for pair in self.pairs.get(name, ()) if pair.source != Source.REVIEWER]

    def _in_our_convention(self, reading: Reading) -> float:
        is_inner = (
            reading.measure == "BPD" and self.operator_of(reading.setting) in self.outer_to_inner
        )
        return bpd_outer_to_outer(reading.reference_mm) if is_inner else reading.reference_mm

    @cached_property
    def z_scores(self) -> dict[str, dict[str, list[float]]]:
        """By operator and measure, of the operators' own values against the dates."""
        scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for reading in self.readings:
            age_days = reading.setting.age_days
            if reading.measure not in AUDITED or reading.source == Source.REVIEWER or not age_days:
                continue
            chart = self.chart_set.charts[reading.measure]
            size = self._in_our_convention(reading)
            if chart.is_outer_to_inner:
                size = bpd_outer_to_inner(size)
            if chart.covers(age_days):
                own = scores[self.operator_of(reading.setting)]
                own[reading.measure].append(chart.z_score(size, age_days=age_days))
        return {operator: dict(own) for operator, own in sorted(scores.items())}

    @cached_property
    def techniques(self) -> list[tuple[str, list[Technique]]]:
        """Of everyone, and then of each group."""
        seen = [(setting, technique) for setting, technique in self.exams if technique]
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
            pairs = self._sonographers(name)
            ratios = [self._in_our_convention(pair) / pair.ours.value_mm for pair in pairs]
            half_widths = [pair.ours.half_width for pair in pairs]
            if fit := fit_site(ratios, half_widths, [pair.setting.pregnancy for pair in pairs]):
                fits[name] = fit
        return fits

    def site(self, network: str) -> Site | None:
        adjustments = {name: fit.adjustment for name, fit in self.site_fits.items()}
        plausible = {name: each for name, each in adjustments.items() if each.is_plausible}
        return Site(network, plausible) if plausible else None


def _ratio(pair: Pair) -> float:
    return pair.reference_mm / pair.ours.value_mm


def _agreement_of(pairs: Sequence[Pair]) -> Agreement | None:
    return agreement(
        [pair.difference for pair in pairs], [pair.setting.pregnancy for pair in pairs]
    )
