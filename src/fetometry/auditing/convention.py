"""Whether BPD was measured outer to inner, where ours is outer to outer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from fetometry.auditing.readings import Pair
from fetometry.auditing.statistics import MIN_PREGNANCIES, agreement
from fetometry.formulas.age import bpd_outer_to_inner


@dataclass(frozen=True)
class Convention:
    """The department's, and the operators who plainly follow the other."""

    is_outer_to_inner: bool = False
    exceptions: frozenset[str] = frozenset()

    def is_inner_for(self, operator: str) -> bool:
        return self.is_outer_to_inner != (operator in self.exceptions)


def convention_of(
    widths: Mapping[str, Sequence[Pair]], heads: Mapping[str, Sequence[Pair]]
) -> Convention:
    """Return it from each operator's pairs of BPD, and of HC, which has only one convention."""
    all_widths = [pair for pairs in widths.values() for pair in pairs]
    if len({pair.setting.pregnancy for pair in all_widths}) < MIN_PREGNANCIES:
        return Convention()
    usual_head = _median_ratio([pair for pairs in heads.values() for pair in pairs]) or 1
    is_inner = median(_past_halfway(pair, usual_head) for pair in all_widths) > 0
    exceptions = set()
    for operator, pairs in widths.items():
        # Neither a bias in her HC alone, nor one in the whole head, is another convention.
        head_ratios = usual_head, _median_ratio(heads.get(operator, ())) or usual_head
        if all(_is_plainly(not is_inner, pairs, ratio) for ratio in head_ratios):
            exceptions.add(operator)
    return Convention(is_inner, frozenset(exceptions))


def _median_ratio(pairs: Sequence[Pair]) -> float | None:
    return median(pair.ratio for pair in pairs) if pairs else None


def _past_halfway(pair: Pair, head_ratio: float) -> float:
    """Return how far the BPD lies toward outer to inner, from midway between the conventions."""
    inner = bpd_outer_to_inner(pair.ours.value_mm) / pair.ours.value_mm
    return (1 + inner) / 2 - pair.ratio / head_ratio


def _is_plainly(inner: bool, pairs: Sequence[Pair], head_ratio: float) -> bool:
    leanings = [_past_halfway(pair, head_ratio) for pair in pairs]
    found = agreement(leanings, [pair.setting.pregnancy for pair in pairs])
    return found is not None and (found.bias.low > 0 if inner else found.bias.high < 0)
