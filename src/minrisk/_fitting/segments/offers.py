"""From the rules that are open to some rows to what the solvers take: losses, rates and totals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.metrics import Metric
from minrisk._core.requirements import Aim, Goal, Requirement
from minrisk._evidence.marked import Parts
from minrisk._fitting.segments.ways import Ways
from minrisk._policies.bayes import BayesRule
from minrisk._policies.stages import Stages
from minrisk._solvers.limited.goals import Ratio

_FINEST = 2.0**-44  # of the range of the loss: closer losses tie
_TIE_BREAK = 2.0**-30  # of the range of a metric: what the whole range of the cost counts for beside it


@dataclass(frozen=True, eq=False)
class Offers:
    """Some options of each of the ways' sweeps, numbered one after another."""

    ways: Ways
    options: Sequence[Ints]  # by sweep: (tracks, options)
    spacing: int = 1  # of their positions; with 1, none that could be best is left out

    @classmethod
    def of(cls, ways: Ways, goal: Goal, most: int) -> Offers:
        """Take every option of a threshold, and of a band that the goal holds by one cut; and else a grid."""
        sweep, *others = ways.sweeps
        if len(sweep.tracks) == 1 and not others:
            return cls(ways, [sweep.grid(sweep.count(), [])])
        if len(sweep.tracks) == 2 and sweep.count() > most:
            values = [part for one in goal.requirements for part in ways.parts(one.metric)]
            values += list(ways.figures(goal.aim.metric, as_believed=False)) if goal.aim else []
            for idle in range(2):
                if all(np.array_equal(each[idle], each[idle + 1]) for each in values):
                    return cls(ways, [sweep.cheapest_beside(ways.cost, 1 - idle)])
        grids = [
            each.grid(most // len(ways.sweeps), ways.base_positions * (each is sweep)) for each in ways.sweeps
        ]
        return cls(ways, grids, max(int(np.diff(np.unique(grid)).max(initial=1)) for grid in grids))

    def around(self, option: int, most: int) -> Offers:
        """Return a finer grid about one option."""
        sweep, positions = self._place(option)
        grids = [each[:, :0] for each in self.options]
        grids[sweep] = self.ways.sweeps[sweep].around(positions, 2 * self.spacing, most)
        return Offers(
            self.ways, grids, max(int(np.diff(np.unique(axis)).max(initial=1)) for axis in grids[sweep])
        )

    def rule(self, option: int) -> Stages | BayesRule:
        return self.ways.rule(*self._place(option))

    def sums(self, metric: Metric) -> tuple[Floats, Floats]:
        """Return a metric's numerator and denominator under every option."""
        if metric not in self._sums:
            self._sums[metric] = self.summing(metric, self.ways.parts(metric))(None)
        return self._sums[metric]

    def summing(
        self, metric: Metric, parts: Parts, rows: Ints | None = None
    ) -> Callable[[Ints | None], tuple[Floats, Floats]]:
        """Return the way from rising options, or None for all, to those sums over all or some rows."""
        above, below = parts
        numerator = self._summing(above, rows)
        if not metric.counts:
            denominator = self._summing(below, rows)
            return lambda among: (self._cleaned(numerator(among)), self._cleaned(denominator(among)))
        whole = below[0, slice(None) if rows is None else rows].sum()
        return lambda among: (found := self._cleaned(numerator(among)), np.broadcast_to(whole, found.shape))

    def _summing(self, values: Floats, rows: Ints | None = None) -> Callable[[Ints | None], Floats]:
        used = [at for at, grid in enumerate(self.options) if grid.size]
        sums = {at: self.ways.sweeps[at].summing(values, rows) for at in used}

        def totals(among: Ints | None) -> Floats:
            grids = self.options
            if among is not None:
                by_sweep = np.split(among, np.searchsorted(among, self._starts[1:-1]))
                parts = zip(grids, by_sweep, self._starts[:-1], strict=True)
                grids = [grid[:, own - start] for grid, own, start in parts]
            return np.concatenate([sum_of(grids[at]) for at, sum_of in sums.items()])

        return totals

    @cached_property
    def cost(self) -> Floats:
        return self._summing(self.ways.cost)(None)

    def merit(self, aim: Aim, as_believed: bool) -> Floats:
        """Return the metric, signed so that more is better. Odds become a share; undefined is the worst."""
        sums = np.array([self._summing(each)(None) for each in self.ways.figures(aim.metric, as_believed)])
        value = aim.metric.value(self._cleaned(sums))
        value = aim.sign * (1 - 1 / (1 + value) if aim.metric.is_odds else value)
        return np.where(np.isnan(value), np.fmin.reduce(value, initial=0) - 1e-6, value)

    def excess(self, requirements: Sequence[Requirement]) -> Floats:
        """Return (totals, options): how far each requirement is broken, and minus whether it is defined."""
        found = []
        for one in requirements:
            ratio = Ratio(*self.sums(one.metric))
            found.append(ratio.excess(one.bound, one.is_floor))
            if _needs_rows(one):
                found.append(-np.sign((ratio.as_share() if one.metric.is_odds else ratio).denominator))
        return np.array(found).reshape(len(found), len(self.cost))

    def _cleaned(self, totals: Floats) -> Floats:
        """Drop what rounding leaves of an empty sum of weights."""
        totals[np.abs(totals) < self._rounding] = 0
        return totals

    @cached_property
    def _rounding(self) -> float:
        return 1e-13 * float(self.ways.rows.weights.sum())

    @cached_property
    def _sums(self) -> dict[Metric, tuple[Floats, Floats]]:
        return {}

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(each.shape[1] for each in self.options)])

    def _place(self, option: int) -> tuple[int, Ints]:
        sweep = int(np.searchsorted(self._starts, option, "right")) - 1
        return sweep, self.options[sweep][:, option - self._starts[sweep]]


def most_excess(requirements: Sequence[Requirement], excess: Sequence[Floats]) -> Floats:
    """Return what each total of `Offers.excess` may come to over the segments, with room for rounding."""
    most = []
    for one in requirements:
        most.append(-one.margin)
        if _needs_rows(one):
            most.append(-0.5)  # so the rate is defined in at least one segment
    return np.array(most) + 1e-12 * sum(np.abs(each).max(axis=1, initial=0) for each in excess)


def losses(offers: Sequence[Offers], aim: Aim | None, as_believed: bool) -> tuple[list[Floats], float]:
    """Return each segment's losses as whole numbers, and what one is worth in cost per row or the metric.

    Under an aim, each segment has its own value of the metric, and counts for its share of the denominator.
    """
    found = [each.cost - each.cost.min() for each in offers]
    weight = [each.ways.rows.weights.sum() for each in offers]
    scale = float(sum(weight))
    if aim:
        if aim.metric.counts:
            weight = [each.sums(aim.metric)[1][0] for each in offers]
        merits = [
            each.merit(aim, as_believed) * own / (sum(weight) or 1)
            for each, own in zip(offers, weight, strict=True)
        ]
        tie_break = _TIE_BREAK * (sum(map(np.ptp, merits)) or 1) / (sum(map(np.max, found)) or 1)
        found, scale = [x.max() - x + tie_break * cost for x, cost in zip(merits, found, strict=True)], 1.0
    unit = _FINEST * 2.0 ** np.ceil(np.log2(sum(map(np.max, found)) or 1))
    return [np.rint(each / unit) for each in found], float(unit / scale)


def _needs_rows(one: Requirement) -> bool:
    """Whether a rule could meet a floor by leaving its denominator empty, as with precision."""
    return one.is_floor and one.bound > 0 and not one.metric.counts
