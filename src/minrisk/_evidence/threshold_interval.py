"""Threshold intervals: where the truly best cut may lie, and how far it can move at little cost."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.between import cut_between
from minrisk._core.ledger import running
from minrisk._core.order import distinct
from minrisk._core.rows import Rows
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms, decide_rows
from minrisk._solvers.posterior.belief import believed_weight
from minrisk._solvers.posterior.costs import are_enough, sides_of

NEAR = 0.01  # of the least cost
# The best cut on the rows was picked from many, so its lead over the true one is not a standard normal.
# In simulation this value holds the true cut at least 95% of the time, at every size tried.
_CRITICAL = 2.3
_STRATA = 10  # of the score, within which the design effect is measured


@dataclass(frozen=True)
class ThresholdInterval:
    """One cut, with the others held where they are. An end is infinite where the rows set no limit."""

    stage: str
    cut: float
    interval: tuple[float, float]  # holds the best cut for new rows, with at least 95% confidence
    near_best: tuple[float, float]  # the lowest and highest cuts that cost at most 1% more than the best

    def flipped(self, scores: Collection[str]) -> ThresholdInterval:
        """Return the same on a table in which these scores are negated."""
        if self.stage not in scores:
            return self
        interval, near = ((0.0 - high, 0.0 - low) for low, high in (self.interval, self.near_best))
        return ThresholdInterval(self.stage, 0.0 - self.cut, interval, near)


def threshold_intervals(
    rule: Stages, rows: Rows, terms: Terms, believes: bool
) -> Iterator[ThresholdInterval]:
    """Yield the intervals of each finite cut. With `believes`, the 1% range is on believed costs."""
    total = float(terms.charge(decide_rows(rule, rows), rows) @ rows.weights)
    believes = believes and not are_enough(rows)
    for at, stage in enumerate(rule.stages):
        ends = (-np.inf, *stage.cuts, np.inf)
        for index, cut in enumerate(stage.cuts):
            low, high = ends[index], ends[index + 2]
            if not low < cut < high:
                continue
            below, above = (decide_rows(_with_cut(rule, at, index, end), rows) for end in (high, low))
            gain = terms.charge(below, rows) - terms.charge(above, rows)
            score = rows.columns[str(stage.score)]
            reached = below.reached[stage.name]
            movable = reached & (low <= score) & (score < high)
            if not movable.any():
                continue
            if believes:
                sides = sides_of(rows.take(reached), gain[reached])
                against, towards = believed_weight([score[reached]], sides)
                stakes = towards - against
            else:
                stakes = gain[reached] * rows.weights[reached]
            part, stakes = rows.take(movable), stakes[movable[reached]]
            found = _ranges(part, score[movable], gain[movable], stakes, cut, total)
            interval, near = ((max(a, low), min(b, high)) for a, b in found)
            yield ThresholdInterval(stage.name, cut, interval, near)


def _with_cut(rule: Stages, stage: int, index: int, cut: float) -> Stages:
    stages, cuts = list(rule.stages), list(rule.stages[stage].cuts)
    cuts[index] = cut
    stages[stage] = replace(stages[stage], cuts=tuple(cuts))
    return replace(rule, stages=tuple(stages))


def _ranges(
    rows: Rows, score: Floats, gain: Floats, stakes: Floats, cut: float, total: float
) -> list[tuple[float, float]]:
    """`gain` is what a row saves above the cut, and `stakes` the same, weighted and perhaps smoothed.

    The interval holds the cuts that a paired test cannot tell from the best on the rows.
    """
    scores, entry = distinct(score)
    chosen = int(np.searchsorted(scores, cut))
    cost, squares, smooth = (
        running(summed(entry, x)) for x in (gain * rows.weights, gain**2 * rows.squares, stakes)
    )
    best = cost.argmin()
    error = np.sqrt(np.abs(squares - squares[best]) * _design_effect(rows, entry, gain))
    least = total - (smooth[chosen] - smooth.min())

    def span(kept: Bools) -> tuple[float, float]:
        kept[chosen] = True
        first, last = np.flatnonzero(kept)[[0, -1]]
        bounded = np.concatenate([[-np.inf], scores, [np.inf]])
        return min(cut, cut_between(*bounded[first:][:2])), max(cut, cut_between(*bounded[last:][:2]))

    return [span(cost - cost[best] <= _CRITICAL * error), span(smooth - smooth.min() <= NEAR * abs(least))]


def _design_effect(rows: Rows, entry: Ints, gain: Floats) -> float:
    """Return how many times groups raise the variance of a sum over rows with like scores."""
    if rows.group is None:
        return 1.0
    stratum = entry * _STRATA // (entry.max() + 1)
    weight = summed(stratum, rows.weights)
    residual = gain - (summed(stratum, gain * rows.weights) / np.where(weight, weight, 1))[stratum]
    part = np.unique(rows.group * np.intp(_STRATA) + stratum, return_inverse=True)[1]
    together = summed(part, rows.weights * residual)
    return max(1.0, float(together @ together / (residual**2 @ rows.squares))) if residual.any() else 1.0
