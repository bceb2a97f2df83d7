"""The figures of a walk forward."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from minrisk._core.arrays import Floats
from minrisk._core.estimate import Estimate, within
from minrisk._core.periods import RECENT, Timeline
from minrisk._evidence.held_out import HeldOut

_FEWEST_LATE = 2  # periods
_SIGNIFICANCE = 0.01  # of the test that the late periods cost more or less than the earlier ones


@dataclass(frozen=True)
class Step:
    """One period of the walk. `frozen` is its cost under the rule that was fitted once, at the start."""

    start: str | float
    rows: int
    cost: float
    frozen: float
    base_rate: float | None
    metrics: Mapping[str, float | None]
    cuts: Mapping[str, tuple[float, ...]]
    half_life: float | None


@dataclass(frozen=True)
class Schedule:
    """Refitting `every` so many periods, or with None, never. `extra` is its cost over refitting each one."""

    every: int | None
    cost: Estimate
    extra: Estimate
    metrics: Mapping[str, Estimate]


class Miss(NamedTuple):
    """How far a requirement fell short under each schedule, in log-odds; and in how many periods it did."""

    by_schedule: Sequence[float]
    periods: int


class Start(NamedTuple):
    """What the first rule of the walk was fitted on, and whether that was too little."""

    rows: int
    is_thin: bool


class RecentCost(NamedTuple):
    """The cost per row over the last periods of the walk."""

    periods: int
    cost: float


@dataclass(frozen=True)
class Backtest:
    """The walk forward.

    Attributes:
        half_life: In periods, of the returned policy's rows. None if it keeps them all.
        aims: The bounds that it was fitted to, which lie inside the requirements if the walk fell short.
        saving: Per row, of refitting every period against never.
        refit_every: In periods. None if nothing drifts, or refitting has gained nothing beyond noise.
        withdrawn: The requirements whose guarantee the walk contradicts.
    """

    time: str
    period: str | float
    delay: int
    half_life: float | None
    aims: tuple[str, ...]
    periods: tuple[Step, ...]
    saving: Estimate
    schedules: tuple[Schedule, ...]
    refit_every: int | None
    withdrawn: tuple[str, ...]
    _timeline: Timeline = field(repr=False, compare=False)
    _start: Start = field(repr=False, compare=False)
    _window: int = field(repr=False, compare=False)  # periods that the returned policy remembers
    _misses: Mapping[str, Miss] = field(repr=False, compare=False)  # by requirement
    _recent: RecentCost | None = field(repr=False, compare=False)  # if the cost has moved


def next_period(held: HeldOut, at: int = 0) -> Estimate:
    """Return Student's prediction interval from the recent periods. One that is short counts for less."""
    cost, size = (each[-RECENT:] for each in period_costs(held, at))
    weight = _period_weights(size)
    mean, freedom = float(np.average(cost, weights=weight)), len(cost) - 1
    variance = weight @ (cost - mean) ** 2 / freedom * (1 + 1 / weight.sum())
    reach = float(stdtrit(freedom, 0.975) * variance**0.5)
    return within(Estimate(mean, mean - reach, mean + reach), *held.span)


def recent_if_moved(cost: Floats, size: Floats) -> RecentCost | None:
    """Return the cost of the last third of the periods, if by Student's t-test it differs from the others'.

    A mean over the whole walk then lags behind what new rows will cost.
    """
    if (late := min(len(cost) // 3, RECENT)) < _FEWEST_LATE:
        return None
    weight, parts, freedom = _period_weights(size), (np.s_[:-late], np.s_[-late:]), len(cost) - 2
    means = [np.average(cost[part], weights=weight[part]) for part in parts]
    squares = sum(weight[part] @ (cost[part] - mean) ** 2 for part, mean in zip(parts, means, strict=True))
    variance = squares / freedom * sum(1 / weight[part].sum() for part in parts)
    if abs(means[1] - means[0]) <= stdtrit(freedom, 1 - _SIGNIFICANCE / 2) * variance**0.5:
        return None
    return RecentCost(late, float(np.average(cost[-late:], weights=size[-late:])))


def period_costs(held: HeldOut, at: int = 0) -> tuple[Floats, Floats]:
    """Return each period's cost per row under one procedure, and the weight of its rows."""
    sums = np.array([held.by_fold[fold].sums for fold in sorted(held.by_fold)])
    return sums[:, 1 + at] / sums[:, 0], sums[:, 0]


def _period_weights(size: Floats) -> Floats:
    """A period counts in full, unless it is smaller than the median one: then in proportion."""
    return np.minimum(1, size / np.median(size))
