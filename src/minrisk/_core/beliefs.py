"""Beliefs about a number, one for each row: weighted samples, or a SciPy distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.integrate import quad_vec
lazy from scipy.special import ndtr

from minrisk._core.arrays import Floats
from minrisk._core.errors import InputError

NODES = 4096  # quantiles that stand in for a distribution where there is no formula
_TAIL = 1e-13  # the probability that an integral leaves out at either end
_MOST_COUNTS = 1 << 17  # values of a discrete distribution, on either side of its median


@dataclass(frozen=True, eq=False)
class Samples:
    """(rows, draws) values, with weights that sum to 1 along each row."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Samples:
        weights = np.ones(values.shape[1]) if weights is None else weights / weights.max(-1, keepdims=True)
        return cls(values, np.broadcast_to(weights / weights.sum(-1, keepdims=True), values.shape))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def points(self) -> Samples:
        return self

    @cached_property
    def ranked(self) -> tuple[Floats, Floats]:
        """Each row's values in rising order, and the weight up to and including each."""
        is_broadcast = self.weights.strides[0] == 0  # so every row has the first one's weights
        if np.ptp(self.weights[:1] if is_broadcast else self.weights) == 0:
            running = np.arange(1, self.values.shape[1] + 1) / self.values.shape[1]
            return np.sort(self.values, axis=1), np.broadcast_to(running, self.values.shape)
        order = self.values.argsort(axis=1)
        running = np.take_along_axis(self.weights, order, 1).cumsum(axis=1)
        return np.take_along_axis(self.values, order, 1), running / running[:, -1:]

    def average(self, per_draw: Floats) -> Floats:
        """Return each row's weighted mean. A draw of weight 0 does not count, even if it is infinite."""
        mean = np.einsum("ij,ij->i", per_draw, self.weights)
        if np.isfinite(mean).all():
            return mean
        return np.einsum("ij,ij->i", np.where(self.weights > 0, per_draw, 0), self.weights)

    def quantile(self, level: Floats) -> Floats:
        """Return the middle of the values that split the weight at a level, as a median does."""
        values, running = self.ranked
        rows = np.arange(len(self))
        lower = (running < np.maximum(level - 1e-12, 1e-300)[:, None]).sum(axis=1)
        upper = (running < np.minimum(level + 1e-12, 1)[:, None]).sum(axis=1)
        return values[rows, lower] / 2 + values[rows, upper] / 2

    def mean(self) -> Floats:
        return self.average(self.values)


@dataclass(frozen=True, eq=False)
class Distribution:
    """A continuous SciPy distribution, of the classic or the newer kind, with a parameter set per row."""

    frozen: Any
    rows: int

    def __len__(self) -> int:
        return self.rows

    def mean(self) -> Floats:
        return np.broadcast_to(self.frozen.mean(), self.rows)

    def variance(self) -> Floats:
        return np.broadcast_to(_method(self.frozen, "var", "variance")(), self.rows)

    def cdf(self, value: Floats) -> Floats:
        return self.frozen.cdf(value)

    def quantile(self, level: Floats | float) -> Floats:
        found = _method(self.frozen, "ppf", "icdf")(level)
        return np.broadcast_to(found, (*np.shape(level)[:-1], self.rows))

    @cached_property
    def points(self) -> Samples:
        """Quantiles at evenly spaced normal scores: the trapezoid rule, reaching far into both tails."""
        score = np.linspace(-7, 7, NODES)
        return Samples.of(self.quantile(ndtr(score)[:, None]).T.copy(), np.exp(-(score**2) / 2))

    @cached_property
    def _landmarks(self) -> Floats:
        return self.quantile(np.array([[_TAIL], [0.25], [0.75], [1 - _TAIL]]))

    def excess(self, action: Floats) -> Floats:
        """Return E max(action - outcome, 0): the area under the CDF up to the action.

        The steps grow as sinh does, so that a heavy tail takes few of them.
        """
        first, lower, upper, last = self._landmarks
        scale, top = np.maximum(upper - lower, 1e-300), np.clip(action, first, last)
        reach = np.arcsinh((top - first) / scale)

        def height(x: float) -> Floats:
            return self.cdf(top - scale * np.sinh(x * reach)) * np.cosh(x * reach) * reach

        area = quad_vec(height, 0, 1, epsabs=1e-9, epsrel=1e-9, norm="max", limit=200)[0]
        return scale * area + np.maximum(action - last, 0)


type Belief = Samples | Distribution


def is_distribution(given: object) -> bool:
    return all(callable(getattr(given, name, None)) for name in ("cdf", "median", "mean"))


def is_discrete(frozen: Any) -> bool:
    return hasattr(frozen, "pmf") and bool(np.all(frozen.pmf(frozen.median()) > 0))


def belief_of(frozen: Any, rows: int) -> Belief:
    """Wrap a distribution. A discrete one becomes its values, each weighted by its probability."""
    if not is_discrete(frozen):
        return Distribution(frozen, rows)
    median = np.broadcast_to(frozen.median(), rows).astype(np.float64)
    family = getattr(frozen, "dist", frozen)
    if (listed := getattr(family, "xk", None)) is not None:  # from rv_discrete(values=(xk, pk))
        values = frozen.support()[0] + (listed - listed[0])[:, None] + np.zeros(rows)
        return Samples.of(values.T, family.pk)
    reach = 8
    while np.min(frozen.cdf(median + reach) - frozen.cdf(median - reach - 1)) < 1 - 1e-11:
        reach *= 2
        if reach > _MOST_COUNTS:
            raise InputError(
                "the discrete distribution spreads over too many values to add up. "
                "Pass samples from it, or a continuous distribution."
            )
    values = median + np.arange(-reach, reach + 1.0)[:, None]
    return Samples.of(values.T.copy(), frozen.pmf(values).T.copy())


def _method(frozen: Any, classic: str, newer: str) -> Any:
    return getattr(frozen, classic, None) or getattr(frozen, newer)
