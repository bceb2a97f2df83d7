"""The best policy under requirements on rates, for policies of any shape.

A rate is a ratio of two totals. A bound b on it is linear in the policy, since the sign of numerator - b *
denominator decides it. A rate of nothing, such as the precision when no row is flagged, counts as 0; but a
likelihood ratio of nothing meets no bound.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.metrics import METRICS, SPEND, Metric, quotient
from minrisk._core.requirements import Aim, Requirement
from minrisk._solvers.limited.correlation import Corner, most_correlated
from minrisk._solvers.limited.program import Found, Limit, Program, Space, total

_PROHIBITIVE = 1e4  # an entry that can cost this many times a whole policy would drown the others
_ROUNDING = 2.0**-50  # of a numerator: an excess this small is none


class Ratio(NamedTuple):
    """What each action adds to a rate's numerator and denominator, both (actions, entries)."""

    numerator: Floats
    denominator: Floats

    def of(self, taken: Ints) -> float:
        return quotient(total(self.numerator, taken), total(self.denominator, taken))

    def excess(self, bound: float, is_floor: bool) -> Floats:
        """Return the values whose total is positive when the rate is on the wrong side of the bound."""
        over = self.numerator - bound * self.denominator
        over[np.abs(over) <= _ROUNDING * np.abs(self.numerator)] = 0
        return -over if is_floor else over

    def as_share(self) -> Ratio:
        """Return a / (a + b), which rises with the odds a / b and is finite where they are not."""
        return Ratio(self.numerator, self.numerator + self.denominator)

    def defined(self) -> list[Limit]:
        """Return the limit that keeps the denominator from being empty, if some policy would empty it."""
        if self.denominator.min(axis=0).any():
            return []
        return [Limit(-np.sign(self.denominator), -0.5)]  # at least one entry counts


@dataclass(frozen=True, eq=False)
class Best:
    """A policy, and the program that it is the best of."""

    found: Found
    taken: Ints
    program: Program
    gap: float  # how much better any policy can be: in total cost, or in the rate that was aimed at


@dataclass(frozen=True, eq=False)
class Policies:
    """Policies of one shape, with what they cost and the rates that they reach."""

    space: Space
    cost: Floats  # (actions, entries)
    effort: Floats  # (actions, entries) the least of this is taken among equally cheap policies
    ratio: Callable[[Metric], Ratio]

    def limits(self, requirement: Requirement) -> list[Limit]:
        """Return the limits that hold a requirement."""
        ratio = self.ratio(requirement.metric)
        needs_rows = requirement.metric.is_odds or (requirement.is_floor and requirement.bound > 0)
        counted = ratio.as_share() if requirement.metric.is_odds else ratio
        excess = Limit(ratio.excess(requirement.bound, requirement.is_floor), -requirement.margin)
        return [excess, *(counted.defined() if needs_rows else [])]

    def within(self, requirements: Sequence[Requirement]) -> list[Limit]:
        return [limit for requirement in requirements for limit in self.limits(requirement)]

    def best(self, limits: list[Limit], aim: Aim | None = None) -> Best | None:
        """Return the cheapest policy within the limits, or the cheapest of the best on a metric."""
        if aim is None:
            return self.cheapest(limits)
        if not aim.metric.is_ratio:
            return self._correlated(aim.sign, limits)
        return self.extreme(aim.metric, aim.sign > 0, limits, may_be_empty=aim.sign > 0)

    def cheapest(self, limits: list[Limit]) -> Best | None:
        """If some cost is prohibitive, cap it and solve again, so that rounding does not hide the others."""
        regret = self._regret()
        best = self.least([regret], limits)
        if best is None:
            return None
        paid = total(regret, best.taken)
        if paid * _PROHIBITIVE < regret.max():
            return self.least([np.minimum(regret, 2 * paid) if paid else np.sign(regret)], limits)
        return best

    def _regret(self) -> Floats:
        return self.cost - self.cost.min(axis=0)

    def extreme(
        self, metric: Metric, highest: bool, limits: list[Limit], may_be_empty: bool = True
    ) -> Best | None:
        """Return the policy with the highest or lowest rate, by Dinkelbach's method.

        A rate passes b for some policy just if the least total of its excess over b is negative, and the
        policy with that least total gives the next b. A few rounds reach the end. Unless it
        `may_be_empty`, a rate of nothing is taken only if no other is allowed.
        """
        ratio, regret = self.ratio(metric), self._regret()
        ratio = ratio.as_share() if metric.is_odds else ratio
        is_linear = (ratio.denominator == ratio.denominator[0]).all()
        best = self.least([ratio.excess(0.5, highest), regret], limits + ratio.defined())
        if best is None:
            return self.cheapest(limits)  # whatever is allowed has a rate of 0
        while not is_linear:
            bound = ratio.of(best.taken)
            rival = self.least([ratio.excess(bound, highest), regret], limits + ratio.defined())
            assert rival is not None
            lead, tolerance = -rival.found.totals[0], rival.program.tolerance[0]
            gap = rival.gap + min(lead, 0) if rival.gap else 0.0
            best = replace(rival if lead >= -tolerance else best, gap=gap)
            if lead <= tolerance:
                break
        if may_be_empty and ratio.defined() and (not highest or ratio.of(best.taken) == 0):
            empty = self.cheapest([*limits, Limit(np.sign(ratio.denominator), 0.5)])
            if empty and (ratio.of(best.taken) > 0 or self.cost_of(empty) <= self.cost_of(best)):
                return empty
        return replace(best, gap=0.0 if best.gap <= 0 else _gap_in_rate(best, ratio, metric, highest))

    def _correlated(self, sign: int, limits: list[Limit]) -> Best | None:
        """The lowest correlation is the highest one of the opposite actions."""
        recall, fpr = (self.ratio(METRICS[name]) for name in ("recall", "fpr"))
        totals = [float(each.denominator[0].sum()) for each in (fpr, recall)]
        if not (cheapest := self.cheapest(limits)) or not all(totals):
            return cheapest
        if sign > 0:
            rights = [fpr.denominator - fpr.numerator, recall.numerator]
        else:
            rights = [fpr.numerator, recall.denominator - recall.numerator]
        shares = np.array(rights) / np.reshape(totals, (2, 1, 1))
        gaps = []

        def farthest(direction: Floats) -> Corner[Best]:
            best = self.least([-np.tensordot(direction, shares, 1), self._regret()], limits)
            assert best is not None
            gaps.append(best.gap)
            return Corner(best, np.array([total(each, best.taken) for each in shares]), self.cost_of(best))

        best, value = most_correlated(farthest, totals[1] / sum(totals))
        return replace(best, gap=1 - value if any(gaps) else max(0.0, -value))

    def least(self, objectives: list[Floats], limits: list[Limit]) -> Best | None:
        program = self.program(objectives, limits)
        found = self.space.least(program)
        return Best(found, self.space.taken(found.positions), program, found.gap) if found else None

    def program(self, objectives: list[Floats], limits: list[Limit]) -> Program:
        return Program.of([*objectives, self.effort], limits)

    def cost_of(self, best: Best) -> float:
        return total(self.cost, best.taken)

    def reach(self, requirement: Requirement, held: Sequence[Requirement]) -> float:
        """Return the best value of a requirement's rate while others, which can be met, are."""
        best = self.extreme(
            requirement.metric, requirement.is_floor, self.within(held), not requirement.metric.is_odds
        )
        assert best is not None
        return self.ratio(requirement.metric).of(best.taken)


def _gap_in_rate(best: Best, ratio: Ratio, metric: Metric, highest: bool) -> float:
    """Turn a gap in the total excess into one in the metric. For odds, `ratio` is their share."""
    least_denominator = ratio.denominator.min(axis=0).sum() or ratio.denominator[ratio.denominator > 0].min()
    rate = ratio.of(best.taken)
    top = np.inf if metric is SPEND else 1
    gap = min(best.gap / least_denominator, top - rate if highest else rate)
    if not metric.is_odds:
        return gap
    end = rate + gap if highest else rate - gap
    return abs(quotient(end, 1 - end) - quotient(rate, 1 - rate))
