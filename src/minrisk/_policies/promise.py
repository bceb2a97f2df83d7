"""What a fitted policy expects of new rows, so that it can be held to that. It plays no part in deciding."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from minrisk._core.errors import InputError, quoted
from minrisk._core.estimate import Estimate
from minrisk._core.periods import read_period
from minrisk._core.requirements import Goal
from minrisk._policies.fields import field, finite, if_present, number, numbers, optional, texts


@dataclass(frozen=True)
class Bands:
    """The first score, cut at its `quantiles` and the rule's cuts: each band's share, and its rate of events.

    With two outcomes an event is a positive. With classes, and in a chain, it is a right answer. The
    quantiles of a `falling` score are kept negated, as a stage's cuts are.
    """

    quantiles: tuple[float, ...]
    shares: tuple[float, ...]
    rates: tuple[float, ...]
    falling: bool = False

    def to_dict(self) -> dict[str, Any]:
        edges = [0.0 - edge if self.falling else edge for edge in self.quantiles]
        found = {"quantiles": edges, "shares": list(self.shares), "rates": list(self.rates)}
        return {**found, "falling": True} if self.falling else found

    @classmethod
    def from_dict(cls, saved: object) -> Bands:
        edges, shares, rates = (numbers(saved, key) for key in ("quantiles", "shares", "rates"))
        if falling := bool(if_present(saved, "falling", bool)):
            edges = tuple(0.0 - edge for edge in edges)
        is_whole = len(shares) == len(rates) == len(edges) + 1 and all(a < b for a, b in pairwise(edges))
        if not (is_whole and all(0 <= x <= 1 for x in (*shares, *rates))):
            raise InputError('"score" must have rising quantiles, and a share and a rate for each band.')
        return cls(edges, shares, rates, falling)


@dataclass(frozen=True)
class Span:
    """The time that a policy was fitted on: where its `first` and `last` periods start."""

    column: str
    period: str | float
    delay: int
    first: str | float
    last: str | float
    half_life: float | None

    @classmethod
    def from_dict(cls, saved: object) -> Span:
        if type(delay := field(saved, "delay", object)) is not int or delay < 0:
            raise InputError(f'"delay" must be a whole number, not {quoted(delay)}.')
        first, last = (_start(field(saved, key, object), key) for key in ("first", "last"))
        period, column = read_period(field(saved, "period", object)), field(saved, "column", str)
        return cls(column, period, delay, first, last, _number_or_none(saved, "half_life"))


@dataclass(frozen=True, kw_only=True)
class Promise:
    """Sums and shares only: no row, and no clock time.

    Attributes:
        version: Of minrisk.
        effective_rows: How many plain rows the shares and rates are worth.
        digest: Of the fitted rows, in any order. Like `cost`, it is None from `solve`.
        metrics: Those of the goal: held out, or else on the fitted rows.
        shares: Of the actions, as the rows were weighted. `unweighted_shares` is None if they had no weights.
        segment: The column that the fit was reported by.
        swings: For a fit in time, how far each watched figure moved from period to period, beyond chance.
    """

    version: str
    rows: int
    effective_rows: float
    digest: str | None = None
    cost: Estimate | None = None
    next_period: Estimate | None = None
    goal: Goal
    metrics: Mapping[str, Estimate]
    outcomes: Mapping[str, float]
    shares: Mapping[str, float]
    unweighted_shares: Mapping[str, float] | None
    grouped: bool
    score: Bands
    time: Span | None = None
    swings: Mapping[str, float]
    segment: str | None = None

    @property
    def expected_cost(self) -> float | None:
        """The held-out cost; or that of the recent periods, where those were dearer."""
        means = [each.mean for each in (self.cost, self.next_period) if each and each.mean is not None]
        return max(means, default=None)

    def to_dict(self) -> dict[str, Any]:
        found, goal = dict[str, Any](), self.goal
        for name, value in asdict(self).items():
            if name == "goal":
                found["requirements"] = list(map(str, goal.requirements))
            else:
                found[name] = value
        for ends in found["metrics"].values():  # a likelihood ratio may be infinite
            ends.update({key: None for key, end in ends.items() if end == math.inf})
        if self.segment is None:
            del found["segment"]
        found["score"] = self.score.to_dict()
        aim = {"maximize": None} | ({goal.aim.keyword: str(goal.aim)} if goal.aim else {})
        return found | aim | {"guarantee": goal.guarantee}

    @classmethod
    def from_dict(cls, saved: object) -> Promise:
        rows, effective_rows = number(saved, "rows"), number(saved, "effective_rows")
        if min(rows, effective_rows) <= 0:
            raise InputError('"promise" must count some rows.')
        is_weighted = optional(saved, "unweighted_shares", dict) is not None
        cost, next_period, time = (optional(saved, key, dict) for key in ("cost", "next_period", "time"))
        aims = optional(saved, "maximize", str), if_present(saved, "minimize", str)
        guarantee = _number_or_none(saved, "guarantee")
        return cls(
            version=field(saved, "version", str),
            rows=round(rows),
            effective_rows=effective_rows,
            digest=optional(saved, "digest", str),
            cost=None if cost is None else _estimate(cost),
            next_period=None if next_period is None else _estimate(next_period),
            goal=Goal.parse(texts(saved, "requirements"), *aims, guarantee),
            metrics={name: _estimate(each) for name, each in field(saved, "metrics", dict).items()},
            outcomes=_shares(saved, "outcomes"),
            shares=_shares(saved, "shares"),
            unweighted_shares=_shares(saved, "unweighted_shares") if is_weighted else None,
            grouped=field(saved, "grouped", bool),
            score=Bands.from_dict(field(saved, "score", dict)),
            time=None if time is None else Span.from_dict(time),
            swings=_numbers_by_name(saved, "swings"),
            segment=if_present(saved, "segment", str),
        )


def _start(value: object, key: str) -> str | float:
    return value if isinstance(value, str | int) else finite(value, key)


def _number_or_none(saved: object, key: str) -> float | None:
    return None if field(saved, key, object) is None else number(saved, key)


def _numbers_by_name(saved: object, key: str) -> dict[str, float]:
    return {name: finite(value, key) for name, value in field(saved, key, dict).items()}


def _shares(saved: object, key: str) -> dict[str, float]:
    found = _numbers_by_name(saved, key)
    if not all(0 <= share <= 1 for share in found.values()):
        raise InputError(f"{quoted(key)} must hold shares from 0 to 1.")
    return found


def _estimate(saved: object) -> Estimate:
    return Estimate(*(_number_or_none(saved, key) for key in ("mean", "low", "high")))
