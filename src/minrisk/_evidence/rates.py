"""Metrics with intervals. A metric is a smooth function of sums, so its variance follows by the delta method.

On plain rows a rate gets Wilson's interval, and a likelihood ratio the log method's (Simel et al. 1991).
Weights, groups and a prior change the variance, and the interval is then that of plain rows which have it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add

import numpy as np
lazy from scipy.special import ndtri, stdtrit

from minrisk._core.arrays import Floats
from minrisk._core.estimate import Estimate, covering, negated, within
from minrisk._core.metrics import REJECT_RATE, Metric, can_reject
from minrisk._core.requirements import Aim
from minrisk._core.rows import Rows
from minrisk._evidence.binomial import clopper_pearson, wilson
from minrisk._evidence.held_out import (
    Refits,
    beside_fitted,
    in_runs,
    instability,
    judged_parts,
    summed_by_key,
)
from minrisk._evidence.marked import Marked, Marker
from minrisk._evidence.moments import Moments

TAIL = 0.025  # beyond each end of an interval
_MANY_GROUPS = 100  # from which Wilson's interval is wide enough
_ROUNDING = 1e-12  # a variance this small, for its scale, is 0
_LARGEST_EXPONENT = 700  # of e, within a float's range


@dataclass(frozen=True)
class Rates:
    """One metric under several rules, on the same rows. A method's `at` is a rule's place among them."""

    metric: Metric
    moments: Moments  # of each rule's `Metric.figures`
    size: int  # how many rules there are
    width: int  # how many figures each rule has
    is_grouped: bool
    shares: Floats | None = None  # of the outcomes, if a prior fixes them
    is_zero: bool = False  # whether no action counts towards it, so that it is 0 on any rows
    by_fold: Mapping[int, Moments] = field(default_factory=dict)
    runs: Moments | None = None  # as in `HeldOut`

    @classmethod
    def of(cls, metric: Metric, marked: Sequence[Marked], shares: Floats | None = None) -> Rates:
        rows = marked[0].rows
        shares = None if metric.needs == "fees" else shares
        figures = [figure for each in marked for figure in each.figures(metric, shares)]
        width = len(figures) // len(marked)
        is_zero = metric is REJECT_RATE and not can_reject(marked[0].terms.costs)
        return cls(
            metric,
            Moments.with_permuted(figures, rows),
            len(marked),
            width,
            rows.group is not None,
            shares,
            is_zero,
        )

    def __add__(self, other: Rates) -> Rates:
        return replace(self.by_row, moments=self.moments + other.moments)

    @property
    def by_row(self) -> Rates:
        """The rates on these very periods, whose only noise is that of their rows."""
        return replace(self, by_fold={}, runs=None)

    def in_fold(self, fold: int) -> Rates:
        return replace(self.by_row, moments=self.by_fold[fold])

    @classmethod
    def held_out(cls, metric: Metric, refits: Sequence[Refits], rows: Rows, marker: Marker) -> Rates:
        parts = [
            (fold, cls.of(metric, [marker(rule, held) for rule in rules]))
            for fold, rules, held in judged_parts(refits, rows)
        ]
        by_fold = summed_by_key((fold, each.moments) for fold, each in parts)
        moments, runs = reduce(add, by_fold.values()), in_runs(by_fold, refits)
        return replace(parts[0][1], moments=moments, size=len(refits), by_fold=by_fold, runs=runs)

    def value(self, at: int = 0, tail: float = TAIL) -> Estimate:
        if self.is_zero:
            return Estimate(0.0, 0.0, 0.0)
        found = covering(*(view._value(at, tail) for view in self._views(at)))
        return beside_fitted(found, self._value(self.size + at, tail)) if self._is_refitted else found

    @property
    def _is_refitted(self) -> bool:
        """Whether the figures that are held out are followed by those as fitted."""
        return len(self.moments.sums) > 1 + self.width * self.size

    def lead(self, at: int, over: int) -> Estimate:
        """Return how much higher it is under one rule than under another, paired row by row."""
        return covering(*(view._lead(at, over) for view in self._views(at)))

    def gain(self, aim: Aim, at: int, over: int) -> Estimate:
        """Return how much better it is under one rule than under another."""
        return self.lead(at, over) if aim.sign > 0 else negated(self.lead(at, over))

    def _views(self, at: int) -> list[Rates]:
        """Count the rows as units; and the runs of periods too, if they differ at all."""
        if self.runs is None or self.runs.spread(self._linearised(at)[1])[1] <= _ROUNDING / self.runs.units:
            return [self]
        return [self, replace(self.by_row, moments=self.runs, is_grouped=True)]

    def _value(self, at: int, tail: float) -> Estimate:
        metric, moments = self.metric, self.moments
        mean, mix = self._linearised(at)
        if mean is None or moments.units < 2:
            return Estimate(mean)
        variance = self._variance(mix)
        if metric.needs == "fees" and metric.highest == np.inf:  # a spend, which is skewed as a cost is
            found = moments.cost(self.width * at, variance - moments.spread(mix)[1])
            return within(_stretched(found, float(ndtri(tail) / ndtri(TAIL))), metric.lowest, np.inf)
        if self.is_grouped:
            critical = -float(stdtrit(self._degrees_of_freedom(at), tail))
        else:  # a binomial's variance divides by n, where a sample's divides by n - 1
            variance = (variance + moments.hidden_variance(mix)) * (1 - 1 / moments.units)
            critical = -float(ndtri(tail))
        if metric.is_odds:
            return self._of_likelihood_ratio(at, mean, variance, critical)
        width = metric.highest - metric.lowest
        share = min(1.0, max(0.0, (mean - metric.lowest) / width))
        trials = self._trials(at, share, variance / width**2)
        # Wilson's interval is too narrow for a rule that is fitted to a bound, and for a few groups.
        needs_exact = self._is_refitted or (self.is_grouped and moments.units < _MANY_GROUPS)
        ends = (clopper_pearson if needs_exact else wilson)(share, trials, critical)
        low, high = (metric.lowest + width * end for end in ends)
        return Estimate(mean, min(mean, low), max(mean, high))

    def _degrees_of_freedom(self, at: int) -> float:
        """Only the groups that a metric counts tell of its variance."""
        if self.shares is None:
            groups = self._denominator_size(at)
        else:
            groups = min(map(self._effective_size, self._strata(at)))
        return max(2, min(groups, self.moments.units)) - 1

    def _trials(self, at: int, share: float, variance: float) -> float:
        """Return how many plain rows would give a share this variance (Korn and Graubard).

        Where every row went the same way, only their number tells how sure that is.
        """
        strata, moments = self._strata(at), self.moments
        if self.metric.is_balanced:
            alike = [start for start in strata if self._is_constant(start)]
            variance += sum((2 / len(strata) / self._effective_size(start)) ** 2 for start in alike)
        if share * (1 - share) <= _ROUNDING or variance <= _ROUNDING / moments.units:
            return self._denominator_size(at)
        return share * (1 - share) / variance

    def _of_likelihood_ratio(self, at: int, mean: float, variance: float, critical: float) -> Estimate:
        """Where one of the two rates is 0 there is no logarithm, so take the ends of their intervals."""
        if 0 < mean < np.inf and variance > _ROUNDING * mean**2 / self.moments.units:
            reach = math.exp(min(_LARGEST_EXPONENT, critical * variance**0.5 / mean))
            return Estimate(mean, mean / reach, mean * reach)
        sums = self.moments.sums[1:]
        below, above = (
            wilson(min(1, sums[start + side] / sums[start]), self._effective_size(start), critical)
            for start, side in zip(self._strata(at), (2, 1), strict=True)
        )
        return Estimate(mean, above[0] / below[1], above[1] / below[0] if below[0] else np.inf)

    def _strata(self, at: int) -> list[int]:
        """Return the figures that count each outcome's rows, if the outcomes are summed apart."""
        if not self.metric.is_balanced and self.shares is None:
            return []
        step = 3 if self.metric.is_balanced or self.shares is None else self.width // len(self.shares)
        starts = range(self.width * at, self.width * (at + 1), step)
        return [start for start in starts if self.moments.sums[1 + start]]

    def _denominator_size(self, at: int) -> float:
        """Return how many plain rows the denominator is worth; under a prior, rows of the heavier outcome."""
        strata, moments = self._strata(at), self.moments
        if not strata:
            return self._effective_size(self.width * at + 1 if self.metric.is_ratio else -1)
        if self.metric.is_balanced or not self.metric.is_ratio:
            return min(map(self._effective_size, strata))
        sums = moments.sums[1:]
        counted = [start for start in strata if sums[start + 2] or not self.metric.counts]
        heaviest = max(sums[start] / self._effective_size(start) for start in counted)
        return float(sum(sums[start + 2] for start in strata) / heaviest)

    def _effective_size(self, figure: int) -> float:
        """Return how many equal units the rows that a figure counts are worth (Kish)."""
        return float(self.moments.sums[1 + figure] ** 2 / self.moments.products[1 + figure, 1 + figure])

    def _is_constant(self, start: int) -> bool:
        """Whether every row of an outcome adds the same to a balanced metric."""
        sums = self.moments.sums[1 + start :]
        mix = {start + 1: 1.0, start: -float(sums[1] / sums[0])}
        return self.moments.spread(mix)[1] <= _ROUNDING / self.moments.units

    def _lead(self, at: int, over: int) -> Estimate:
        (mine, mix), (theirs, other) = self._linearised(at), self._linearised(over)
        if mine is None or theirs is None or np.inf in (mine, theirs):
            return Estimate(None)
        rounding = _ROUNDING * self._variance(mix)
        if self._variance(other) < rounding:  # as under a constant action
            own = self._value(at, TAIL)
            return Estimate(*(x if x is None else x - theirs for x in (own.mean, own.low, own.high)))
        variance = self._variance(mix | {k: -x for k, x in other.items()})
        most = self.metric.highest - self.metric.lowest
        return within(self.moments.interval(mine - theirs, variance * (variance > rounding)), -most, most)

    def _linearised(self, at: int) -> tuple[float | None, dict[int, float]]:
        """Return the metric, and its gradient as a mix of figures: the delta method's linear stand-in."""
        start = self.width * at
        sums = self.moments.sums[1 + start : 1 + start + self.width] / self.moments.sums[0]
        if not math.isfinite(value := float(self.metric.value(sums, self.shares))):
            return value if value == np.inf else None, {}
        return value, dict(enumerate(self.metric.slopes(sums, self.shares).tolist(), start))

    def _variance(self, mix: dict[int, float]) -> float:
        return self.moments.spread(mix)[1] + instability(self.moments, self.width * self.size, mix)


def _stretched(found: Estimate, times: float) -> Estimate:
    """Move both ends so many times as far from the mean."""
    mean = found.mean or 0.0
    return Estimate(
        mean, *(end if end is None else mean + (end - mean) * times for end in (found.low, found.high))
    )
