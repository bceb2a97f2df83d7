"""Metrics. Each is a function of a few sums over rows, and is defined here and nowhere else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.costs import NEGATIVE, POSITIVE, REJECT, Costs
from minrisk._core.errors import InputError, listed

MOST_OUTCOMES = 40  # for a metric that keeps sums for each of them
_STEP = 1e-30  # of complex-step differentiation, which subtracts nothing and so can take a tiny one


@dataclass(frozen=True, eq=False)
class Events:
    """What may be true of a row and its action, as arrays that broadcast together.

    They may run over the cells of a confusion table, over rows, or over a solver's choices, and a metric
    reads them all alike.
    """

    every: Any = 1.0
    right: Any = 0.0
    rejected: Any = 0.0
    flagged: Any = 0.0  # took the action for a positive
    cleared: Any = 0.0  # took the action for a negative
    positive: Any = 0.0
    asked: Any = 0.0  # went on to a paid stage
    fees: Any = 0.0
    rarity: Any = 1.0  # 1 over the share of the rows that have this outcome

    @classmethod
    def of_table(cls, costs: Costs, totals: Floats | None = None) -> Events:
        """Mark the cells of the (outcomes, actions) confusion table. `totals` are the outcomes' weights.

        Two outcomes come as (negative, positive), and their actions in the order of the score: the last
        flags, and the inner ones reject. Where outcomes have actions of their own names, the rest reject.
        """
        outcomes, roles = costs.outcomes, costs.roles
        if not has_right_actions(costs):
            raise InputError(
                f"a metric needs an action named after each of the outcomes, {listed(outcomes)}."
            )
        own = outcomes
        if not costs.own_actions:
            own = (NEGATIVE, POSITIVE) if costs.is_shorthand else (roles[0], roles[-1])
        right = (np.array(own)[:, None] == np.array(roles)).astype(np.float64)
        every, positive = np.ones_like(right), np.arange(len(outcomes))[:, None] == 1
        rarity = 1.0 if totals is None else totals.sum() / np.where(totals > 0, totals, 1)[:, None]
        rejected = every * ~right.any(axis=0)
        return cls(
            every, right, rejected, every * right[-1], every * right[0], every * positive, rarity=rarity
        )

    @property
    def negative(self) -> Any:
        return self.every - self.positive

    @property
    def by_outcome(self) -> Floats:
        """(outcomes, outcomes, actions): each outcome's row of a confusion table."""
        return np.eye(len(self.every))[:, :, None] * self.every


def has_right_actions(costs: Costs) -> bool:
    """Whether it is known which action is the right one for each outcome."""
    return len(costs.outcomes) == 2 or bool(costs.own_actions)


def can_reject(costs: Costs) -> bool:
    """A chain's costs have one outcome, and its other actions are models."""
    return REJECT in costs.roles if len(costs.outcomes) == 1 else bool(Events.of_table(costs).rejected.any())


@dataclass(frozen=True, eq=False)
class Metric:
    """A name, and what each row adds to a numerator and a denominator.

    Attributes:
        needs: What it speaks of: any "answers", their "outcomes" too, a "positive" one, or "fees".
        alias: What clinicians call it.
        is_mean: Whether it is a mean over some of the rows, and so can be guaranteed and held by segment.
        is_symmetric: Whether it is the same whichever outcome is taken for the positive one.
        is_balanced: Whether the rows are first weighted so that every outcome counts the same.
        counts: What its denominator counts, if no rule can change that.
        is_monotone: Whether it moves one way as a single threshold rises.
        capacity: If a cap on it is a capacity, one unit of that, and the name of its axis.
    """

    name: str
    numerator: Callable[[Events], Any]
    denominator: Callable[[Events], Any] = lambda e: e.every
    needs: Literal["answers", "outcomes", "positive", "fees"] = "positive"
    alias: str | None = None
    is_mean: bool = True
    is_symmetric: bool = False
    is_balanced: bool = False
    lowest: float = 0.0
    highest: float = 1.0
    counts: str | None = None
    is_monotone: bool = False
    capacity: tuple[str, str] | None = None

    @property
    def is_ratio(self) -> bool:
        """Whether a bound on it is linear in the policy, so that it can be required."""
        return True

    @property
    def is_odds(self) -> bool:
        """Whether its numerator can count rows that its denominator does not, as a likelihood ratio's."""
        return self.is_balanced and self.highest == np.inf

    def parts(self, events: Events) -> tuple[Any, Any]:
        above, below = self.numerator(events), self.denominator(events)
        return (above * events.rarity, below * events.rarity) if self.is_balanced else (above, below)

    def figures(self, events: Events, shares: Floats | None = None) -> list[Any]:
        """Return what is summed over the rows for `value`. With `shares`, the outcomes are held to those."""
        own = self._figures(events)
        if not self.is_balanced and shares is None:
            return own
        return [stratum * each for stratum in events.by_outcome for each in (events.every, *own)]

    def value(self, sums: Any, shares: Floats | None = None) -> Any:
        """Return the metric from the sums of its `figures`, along their first axis. NaN is undefined."""
        with np.errstate(all="ignore"):
            if not self.is_balanced and shares is None:
                return self._value(sums)
            if self.is_balanced or shares is None:
                shares = np.ones(len(sums) // 3)  # each outcome has its weight, numerator and denominator
            strata = sums.reshape(len(shares), -1, *sums.shape[1:])
            means = strata[:, 1:] / strata[:, :1]
            if len(shares) > 2:  # of many classes, some may be absent
                means = np.where(strata[:, :1].real > 0, means, 0)
            return self._value(np.tensordot(shares, means, 1))

    def slopes(self, sums: Floats, shares: Floats | None = None) -> Floats:
        """Return the derivative of `value` in each sum, exactly, by a complex step."""
        return self.value(sums[:, None] + 1j * _STEP * np.eye(len(sums)), shares).imag / _STEP

    def linearised(self, events: Events, table: Floats) -> tuple[float, Floats]:
        """Return its value on a confusion table of shares, and its derivative in each cell. 0 if unknown."""
        figures = np.array(self.figures(events))
        sums = np.tensordot(figures, table, 2)
        if not np.isfinite(value := float(self.value(sums))):
            return 0.0, 0 * table
        return value, np.tensordot(self.slopes(sums), figures, 1)

    def _figures(self, events: Events) -> list[Any]:
        return [self.numerator(events), self.denominator(events)]

    def _value(self, sums: Any) -> Any:
        return sums[0] / sums[1]

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


class _Correlation(Metric):
    """Matthews' coefficient, between being positive and being flagged; for classes, Gorodkin's (2004)."""

    @property
    def is_ratio(self) -> bool:
        return False

    def _figures(self, events: Events) -> list[Any]:
        truth = list(events.by_outcome)
        predicted = [events.every - events.flagged, events.flagged]
        if len(truth) > 2:
            predicted = [*(events.every * right for right in events.right), events.rejected]
            truth.append(0 * events.every)
        return [sum(a * b for a, b in zip(truth, predicted, strict=True)), *truth, *predicted]

    def _value(self, sums: Any) -> Any:
        truth, predicted = np.split(sums[1:], 2)
        variances = [(side * (side.sum(axis=0) - side)).sum(axis=0) for side in (truth, predicted)]
        covariance = sums[0] * truth.sum(axis=0) - (truth * predicted).sum(axis=0)
        product = variances[0] * variances[1]
        return covariance / np.where(np.real(product) > 0, product, np.nan) ** 0.5


def _true_positives(e: Events) -> Any:
    return e.flagged * e.positive


def _false_negatives(e: Events) -> Any:
    return e.cleared * e.positive


def _false_positives(e: Events) -> Any:
    return e.flagged * e.negative


def _true_negatives(e: Events) -> Any:
    return e.cleared * e.negative


_OF_POSITIVES: dict[str, Any] = {"denominator": lambda e: e.positive, "counts": "positive row"}
_OF_NEGATIVES: dict[str, Any] = {"denominator": lambda e: e.negative, "counts": "negative row"}
_BALANCED: dict[str, Any] = {"is_mean": False, "is_balanced": True}

METRICS = {
    metric.name: metric
    for metric in (
        Metric("recall", _true_positives, alias="sensitivity", is_monotone=True, **_OF_POSITIVES),
        Metric("specificity", _true_negatives, is_monotone=True, **_OF_NEGATIVES),
        Metric("precision", _true_positives, lambda e: e.flagged, alias="ppv"),
        Metric("npv", _true_negatives, lambda e: e.cleared),
        Metric("fnr", _false_negatives, is_monotone=True, **_OF_POSITIVES),
        Metric("fpr", _false_positives, is_monotone=True, **_OF_NEGATIVES),
        Metric("fdr", _false_positives, lambda e: e.flagged),
        Metric("lr_positive", _true_positives, _false_positives, highest=np.inf, **_BALANCED),
        Metric("lr_negative", _false_negatives, _true_negatives, highest=np.inf, **_BALANCED),
        Metric("accuracy", lambda e: e.right, needs="answers", counts="row"),
        Metric("decided_accuracy", lambda e: e.right, lambda e: e.every - e.rejected, needs="answers"),
        Metric("balanced_accuracy", lambda e: e.right, needs="outcomes", **_BALANCED),
        Metric(
            "youden",
            lambda e: 2 * (_true_positives(e) - _false_positives(e)),
            is_symmetric=True,
            lowest=-1.0,
            **_BALANCED,
        ),
        Metric("f1", lambda e: 2 * _true_positives(e), lambda e: e.flagged + e.positive, is_mean=False),
        _Correlation("mcc", lambda e: e.right, needs="outcomes", is_mean=False, lowest=-1.0),
        Metric("positive_rate", lambda e: e.flagged, counts="row", is_monotone=True),
        Metric("negative_rate", lambda e: e.cleared, counts="row", is_monotone=True),
        Metric(
            "reject_rate",
            lambda e: e.rejected,
            needs="answers",
            counts="row",
            capacity=("review", "most rows that may be reviewed"),
        ),
        Metric(
            "ask_rate",
            lambda e: e.asked,
            needs="fees",
            counts="row",
            capacity=("ask", "most rows that may ask the paid score"),
        ),
        Metric(
            "spend",
            lambda e: e.fees,
            needs="fees",
            highest=np.inf,
            counts="row",
            capacity=("unit of spend", "most spend per row"),
        ),
    )
}
SPELLINGS = METRICS | {metric.alias: metric for metric in METRICS.values() if metric.alias}
ACCURACY, REJECT_RATE, SPEND = METRICS["accuracy"], METRICS["reject_rate"], METRICS["spend"]


def meaningful(costs: Costs, has_positive: bool, has_fees: bool) -> list[Metric]:
    """Return the metrics that a policy under these costs has. A chain's costs have one outcome."""
    outcomes = len(costs.outcomes)
    is_known = outcomes == 1 or has_right_actions(costs)
    has = {
        "answers": is_known,
        "outcomes": is_known and 1 < outcomes <= MOST_OUTCOMES,
        "positive": has_positive and outcomes == 2,
        "fees": has_fees,
    }
    return [metric for metric in METRICS.values() if has[metric.needs]]


def _named(name: str) -> Metric:
    return METRICS[name]


def quotient(numerator: float, denominator: float) -> float:
    """Return a rate as a requirement reads it: a rate of nothing is 0, and odds against nothing infinite."""
    return float(numerator / denominator) if denominator else np.inf if numerator > 0 else 0.0
