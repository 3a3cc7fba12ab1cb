"""What a head of department should act on, the most pressing first."""

from dataclasses import dataclass

from fetometry.auditing.audit import EVERYONE, UNKNOWN, Audit, Result, grouped
from fetometry.auditing.comparison import MIN_GROUP_PREGNANCIES, Departure, Fault
from fetometry.auditing.readings import Pair, Source

# Experts' calipers differ from ours by up to 2.5% from one hospital to another.
MAX_SITE_BIAS_PERCENT = 3
_CHECKS = {
    ("operator", Fault.BIAS): "Go through where the calipers are placed, on a few of these exams.",
    ("operator", Fault.SCATTER): "Go through the planes, the zoom and how values are copied down.",
    ("scanner", Fault.BIAS): "Check its calibration, and who uses it.",
    ("scanner", Fault.SCATTER): "Check its probes and presets, and who uses it.",
    ("month", Fault.BIAS): "Look for a change of staff, scanner or protocol.",
    ("month", Fault.SCATTER): "Look for a change of staff, scanner or protocol.",
}


@dataclass(frozen=True)
class Finding:
    """`lately` says how the latest exams compare, where there are enough before them."""

    group: str
    sentence: str
    advice: str
    lately: str | None = None


def findings_of(audit: Audit) -> list[Finding]:
    """Return the groups that stand apart, then mixed conventions, then a bias that all share."""
    faults: dict[tuple[str, Fault], list[Departure[str]]] = {}
    for departure in audit.departures:
        faults.setdefault((departure.group, departure.fault), []).append(departure)
    findings = [_of_group(audit, own) for own in faults.values()]
    if audit.convention.exceptions:
        findings.append(_of_conventions(audit))
    return findings + [found for whole in audit.overall if (found := _of_all(audit, whole))]


def _of_group(audit: Audit, departures: list[Departure[str]]) -> Finding:
    group, _, fault, *_ = departures[0]
    results = {each.measure: each for each in audit.by_group if each.group == group}
    compared = {each.group for each in audit.by_group if not each.is_too_small}
    typical = f"the {'typical' if len(compared) > 2 else 'other'} {audit.by}'s"
    if fault == Fault.BIAS:
        parts = [
            f"{each.measure} is {abs(each.gap):.1f}% {'larger' if each.gap > 0 else 'smaller'}"
            for each in departures
        ]
        sentence = f"{_listed(parts)} than {typical}"
    else:
        parts = [
            f"{each.measure} by {each.own:.1f}% against {each.typical:.1f}%" for each in departures
        ]
        sentence = f"Values scatter more than {typical}: {'; '.join(parts)}"
    pregnancies = max(results[each.measure].sample.pregnancies for each in departures)
    advice = _CHECKS[audit.by, fault]
    if group == UNKNOWN:
        advice = f"These exams state no {audit.by}; find out what they have in common."
    lately = None if audit.by == "month" else _lately(results[departures[0].measure], departures[0])
    return Finding(group, f"{sentence}, on {pregnancies} pregnancies.", advice, lately)


def _lately(whole: Result, departure: Departure[str]) -> str | None:
    """Return the figure of the last three months, or of as many more as give enough pregnancies."""
    dated = (pair for pair in whole.pairs if pair.setting.month)
    months = grouped(dated, lambda pair: str(pair.setting.month))
    latest: list[Pair] = []
    for count, month in enumerate(reversed(list(months)[1:]), 1):
        latest += months[month]
        recent = Result(whole.group, whole.measure, latest)
        if count < 3 or recent.is_too_small:
            continue
        if whole.sample.pregnancies - recent.sample.pregnancies < MIN_GROUP_PREGNANCIES:
            break
        since = f"From {month} on, over {recent.sample.pregnancies} pregnancies,"
        if departure.fault == Fault.BIAS:
            gap = recent.sample.bias - departure.typical
            return f"{since} the gap in {whole.measure} is {gap:+.1f}%."
        if recent.scatter is not None:
            return f"{since} {whole.measure} scatters by {recent.scatter:.1f}%."
    return None


def _of_conventions(audit: Audit) -> Finding:
    usual, other = "outer to outer", "outer to inner"
    if audit.convention.is_outer_to_inner:
        usual, other = other, usual
    return Finding(
        _listed(sorted(audit.convention.exceptions)),
        f"BPD looks as if it is measured {other}, where the others' is {usual}.",
        "Ask, and agree on one convention: they differ by 3 to 4%. If it is the same, this is a bias.",
    )


def _of_all(audit: Audit, whole: Result) -> Finding | None:
    """Return a bias that is plainly large, and that no one group accounts for."""
    apart = {each.group for each in audit.departures if each.measure == whole.measure}
    pairs = [
        pair
        for pair in whole.pairs
        if pair.source != Source.REVIEWER and audit.group_of(pair.setting) not in apart
    ]
    rest = Result(EVERYONE, whole.measure, pairs)
    if not pairs or rest.is_too_small or not rest.agreement:
        return None
    bias = rest.agreement.bias
    if max(bias.low, -bias.high) < MAX_SITE_BIAS_PERCENT:
        return None
    return Finding(
        "The whole department",
        f"{whole.measure} is {abs(bias.value):.1f}% {'larger' if bias.value > 0 else 'smaller'} "
        f"than fetometry's, on {rest.sample.pregnancies} pregnancies.",
        "Check the protocol and the scales. The error may be fetometry's: see the pictures.",
    )


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
