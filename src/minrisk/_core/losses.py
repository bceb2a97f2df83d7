"""Losses on a number. Each prices an action against an outcome or a belief, and knows its best action."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.beliefs import Belief, Distribution, Samples
from minrisk._core.search import GRID, lowest

_ROUNDING = 4 * np.finfo(np.float64).eps  # so that 0.4 lies within 0.1 of 0.3


class Loss(ABC):
    """A loss whose settings hold one value for each row."""

    @abstractmethod
    def __call__(self, outcome: Floats, action: Floats) -> Floats:
        """Return the loss for (rows, draws) outcomes and (rows, 1) actions."""

    @abstractmethod
    def best(self, belief: Belief, low: float, high: float) -> Floats:
        """Return each row's action of least expected loss between two bounds."""

    def expected(self, belief: Belief, action: Floats) -> Floats:
        if isinstance(belief, Distribution):
            return self._under(belief, action)
        return belief.average(self(belief.values, action[:, None]))

    def _under(self, belief: Distribution, action: Floats) -> Floats:
        return self.expected(belief.points, action)


@dataclass(frozen=True, eq=False)
class Squared(Loss):
    """(outcome - action)^2. The best action is the mean."""

    def __call__(self, outcome: Floats, action: Floats) -> Floats:
        return (outcome - action) ** 2

    def best(self, belief: Belief, low: float, high: float) -> Floats:
        return belief.mean().clip(low, high)

    def _under(self, belief: Distribution, action: Floats) -> Floats:
        return belief.variance() + (belief.mean() - action) ** 2


@dataclass(frozen=True, eq=False)
class Pinball(Loss):
    """A price for each unit over and under. The best action is the quantile at under / (over + under)."""

    over: Floats
    under: Floats

    def __call__(self, outcome: Floats, action: Floats) -> Floats:
        excess = action - outcome
        return np.maximum(self.over[:, None] * excess, -self.under[:, None] * excess)

    def best(self, belief: Belief, low: float, high: float) -> Floats:
        total = self.over + self.under
        return belief.quantile(np.where(total > 0, self.under / total, 0.5)).clip(low, high)

    def _under(self, belief: Distribution, action: Floats) -> Floats:
        return (self.over + self.under) * belief.excess(action) + self.under * (belief.mean() - action)


@dataclass(frozen=True, eq=False)
class ZeroOne(Loss):
    """1 unless the action is within a tolerance. The best action centres the likeliest window."""

    tolerance: Floats

    def __call__(self, outcome: Floats, action: Floats) -> Floats:
        reach = self.tolerance[:, None]
        return (np.abs(outcome - action) > reach + _ROUNDING * (np.abs(action) + reach)).astype(np.float64)

    def best(self, belief: Belief, low: float, high: float) -> Floats:
        if isinstance(belief, Samples):
            return self._fullest_window(belief, low, high)
        marks = belief.quantile((np.arange(4 * GRID)[:, None] + 0.5) / (4 * GRID))
        return lowest(lambda action: self._under(belief, action), marks, low, high)

    def _under(self, belief: Distribution, action: Floats) -> Floats:
        return 1 - (belief.cdf(action + self.tolerance) - belief.cdf(action - self.tolerance))

    def _fullest_window(self, belief: Samples, low: float, high: float) -> Floats:
        """Some fullest window starts at a draw or rests on a bound, so try just those. O(draws log draws)."""
        (values, running), reach = belief.ranked, self.tolerance[:, None]
        centre = (values + reach).clip(low, high)
        reach = reach + _ROUNDING / 2 * (np.abs(centre) + reach)
        running = np.pad(running, ((0, 0), (1, 0)))
        before = np.take_along_axis(running, _count_up_to(values, np.nextafter(centre - reach, -np.inf)), 1)
        through = np.take_along_axis(running, _count_up_to(values, centre + reach), 1)
        inside = through - before
        at = (inside >= inside.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1)[:, None]
        before, through = np.take_along_axis(before, at, 1), np.take_along_axis(through, at, 1)
        first = np.minimum((running[:, 1:] <= before).sum(axis=1), values.shape[1] - 1)
        last = np.maximum((running[:, 1:] < through).sum(axis=1), first)
        rows = np.arange(len(values))
        return (values[rows, first] / 2 + values[rows, last] / 2).clip(low, high)


@dataclass(frozen=True, eq=False)
class Custom(Loss):
    """A user's function of (outcome, action), whose best action has to be searched for."""

    function: Callable[[Any, Any], Any]

    def __call__(self, outcome: Floats, action: Floats) -> Floats:
        outcome, action = np.broadcast_arrays(outcome, action)
        try:
            found = np.asarray(self.function(outcome, action), np.float64)
            if found.shape == outcome.shape:
                return found
        except TypeError, ValueError:  # it takes one number at a time; a true fault recurs below
            pass
        return np.vectorize(self._on_numbers, otypes=[np.float64])(outcome, action)

    def best(self, belief: Belief, low: float, high: float) -> Floats:
        points = belief.points
        levels = np.linspace(0, 1, min(GRID, 2 * points.values.shape[1] - 1))
        marks = np.array([points.quantile(np.full(len(points), level)) for level in levels])
        return lowest(lambda action: self.expected(points, action), marks, low, high)

    def _on_numbers(self, outcome: float, action: float) -> Any:
        try:
            return self.function(outcome, action)
        except ArithmeticError, ValueError:  # outside its domain, where numpy would give NaN
            return np.nan


def _count_up_to(values: Floats, limits: Floats) -> Ints:
    """Return, row by row, how many values are at most each limit. Both rise, so this is a merge."""
    order = np.concatenate([values, limits], axis=1).argsort(axis=1, kind="stable")
    places = np.nonzero(order >= values.shape[1])[1].reshape(limits.shape)
    return places - np.arange(limits.shape[1])
