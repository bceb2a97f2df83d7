"""A policy segment by segment, and how far apart the segments are.

A difference or a ratio of two segments takes its interval from theirs (MOVER: Newcombe 1998; Donner and Zou
2012). The largest of many differences is flattered by chance, so the end that says "at least this far apart"
allows for every pair (Bonferroni). The other end need only hold for the pair that truly is farthest apart.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from minrisk._core.arrays import Floats, Ints, summed
from minrisk._core.estimate import Estimate, within
from minrisk._core.metrics import Metric
from minrisk._core.requirements import Goal, Requirement
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.rates import TAIL, Rates
from minrisk._evidence.scorecard import Scorecard

_ENDLESS = 1e100  # stands for an infinite end, which arithmetic would turn into NaN


@dataclass(frozen=True)
class Segment:
    """The rows that have one value in the column of segments. `cost` is per row, and None with no labels."""

    rows: int
    cost: Estimate | None
    shares: Mapping[str, float]
    metrics: Mapping[str, Estimate]


@dataclass(frozen=True)
class Breakdown:
    """Gaps and ratios are over the segments in which the metric is defined."""

    column: str = ""
    segments: Mapping[str, Segment] = field(default_factory=dict)
    gaps: Mapping[str, Estimate] = field(default_factory=dict)  # the largest less the smallest
    ratios: Mapping[str, Estimate] = field(default_factory=dict)  # the smallest over the largest
    extremes: Mapping[str, tuple[Estimate, Estimate]] = field(default_factory=dict)  # smallest, largest

    @classmethod
    def of(
        cls, card: Scorecard, metrics: Sequence[Metric], cost: Callable[[Ints], Estimate] | None = None
    ) -> Breakdown:
        """`cost` gives that of the rows at some positions."""
        if card.marked[0].rows.segments is None:
            return cls()
        marked = card.marked[0] if cost else card.condensed([])
        segments = marked.rows.segments
        assert segments is not None
        rates = {metric: card.by_segment(metric) for metric in metrics}
        values = {metric: {name: x.value() for name, x in each.items()} for metric, each in rates.items()}

        def segment(name: str, rows: Ints) -> Segment:
            count, weight = (None if x is None else x[rows] for x in (marked.rows.count, marked.rows.weight))
            actions = marked.terms.costs.actions
            taken = summed(marked.action[rows], weight, len(actions))
            return Segment(
                len(rows) if count is None else round(count.sum()),
                cost(rows) if cost else None,
                dict(zip(actions, (taken / taken.sum()).tolist(), strict=True)),
                {metric.name: each[name] for metric, each in values.items()},
            )

        apart = {metric.name: _Apart.of(rates[metric], values[metric]) for metric in metrics}
        return cls(
            segments.column,
            {name: segment(name, rows) for name, rows in segments.members.items()},
            {x.name: within(apart[x.name].gap(), 0.0, x.highest - x.lowest) for x in metrics},
            {x.name: apart[x.name].ratio() for x in metrics if x.lowest == 0},
            {name: each.extremes() for name, each in apart.items()},
        )

    def joined(self, labelled: Breakdown) -> Breakdown:
        """Add the cost and the metrics that only some of these rows tell."""
        unknown = Segment(0, None, {}, dict.fromkeys(labelled.gaps, Estimate(None)))
        known = {name: labelled.segments.get(name, unknown) for name in self.segments}
        return Breakdown(
            self.column,
            {
                name: replace(x, cost=known[name].cost, metrics={**x.metrics, **known[name].metrics})
                for name, x in self.segments.items()
            },
            {**self.gaps, **labelled.gaps},
            {**self.ratios, **labelled.ratios},
            {**self.extremes, **labelled.extremes},
        )

    def figure(self, one: Requirement) -> Estimate:
        """Return what a requirement across segments bounds."""
        if one.metric.name not in self.gaps:
            return Estimate(None)
        if one.across == "each":
            smallest, largest = self.extremes[one.metric.name]
            return smallest if one.is_floor else largest
        return (self.gaps if one.across == "gap" else self.ratios)[one.metric.name]

    def of_goal(self, goal: Goal) -> dict[str, Estimate]:
        return {_key(one): self.figure(one) for one in goal.across}

    def diagnostics(self) -> Iterator[Diagnostic]:
        if len(self.segments) == 1:
            yield Diagnostic("one_segment", (self.column, *self.segments))
        for metric, outcome in (("recall", "positive"), ("specificity", "negative")):
            lacking = [name for name, x in self.segments.items() if x.metrics.get(metric) == Estimate(None)]
            if 0 < len(lacking) < len(self.segments):
                yield Diagnostic("segment_lacks", (self.column, outcome, metric, *lacking))


def _key(one: Requirement) -> str:
    """Name the figure that a requirement bounds. A floor and a cap on each segment bound different ones."""
    return one.subject if one.across != "each" else f"{'lowest' if one.is_floor else 'highest'}({one.metric})"


def promised_figure(metrics: Mapping[str, Estimate], one: Requirement) -> Estimate:
    return metrics.get(_key(one), Estimate(None))


@dataclass(frozen=True)
class _Apart:
    """Each segment's value, and (2, segments) ends: at 95%, and wide enough to hold for all the pairs."""

    value: Floats
    ends: Floats
    wide: Floats

    @classmethod
    def of(cls, rates: Mapping[str, Rates], values: Mapping[str, Estimate]) -> _Apart:
        known = [name for name, each in values.items() if each.mean is not None and np.isfinite(each.mean)]
        pairs = len(known) * (len(known) - 1) / 2
        plain = [values[name] for name in known]
        wide = [rates[name].value(tail=TAIL / pairs) for name in known] if pairs > 1 else plain

        def ends(found: Sequence[Estimate]) -> Floats:
            limits = [(rates[name].metric.lowest, rates[name].metric.highest) for name in known]
            each = [
                whole if x.low is None else (x.low, x.high) for x, whole in zip(found, limits, strict=True)
            ]
            return np.array(each, np.float64).reshape(-1, 2).T.clip(max=_ENDLESS)

        return cls(np.array([each.mean for each in plain], np.float64), ends(plain), ends(wide))

    def gap(self) -> Estimate:
        if len(value := self.value) < 2:
            return Estimate(None)
        others, apart = ~np.eye(len(value), dtype=bool), value[:, None] - value
        low = apart - np.hypot((value - self.wide[0])[:, None], self.wide[1] - value)
        high = apart + np.hypot((self.ends[1] - value)[:, None], value - self.ends[0])
        return Estimate(float(apart.max()), float(low[others].max()), _with_infinity(high[others].max()))

    def ratio(self) -> Estimate:
        if len(value := self.value) < 2:
            return Estimate(None)
        others = ~np.eye(len(value), dtype=bool)
        low = _least_ratio(value[:, None], self.ends[0][:, None], value, self.ends[1])[others].min()
        most = _least_ratio(value[:, None], self.wide[0][:, None], value, self.wide[1])[others].max()
        mean = float(value.min() / value.max()) if value.any() else 1.0
        return within(Estimate(mean, float(low), 1 / max(1.0, float(most))), 0.0, 1.0)

    def extremes(self) -> tuple[Estimate, Estimate]:
        if not len(self.value):
            return Estimate(None), Estimate(None)
        least = (float(each.min()) for each in (self.value, self.ends[0], self.wide[1]))
        most = (float(each.max()) for each in (self.value, self.wide[0], self.ends[1]))
        return Estimate(*map(_with_infinity, least)), Estimate(*map(_with_infinity, most))


def _least_ratio(above: Floats, least: Floats, below: Floats, most: Floats) -> Floats:
    """Return MOVER's lower end for a ratio: the r at which the interval of above - r * below starts at 0.

    `least` is the lower end of the interval of `above`, and `most` the upper end of that of `below`.
    """
    spare, product = least * (2 * above - least), above * below
    with np.errstate(all="ignore"):
        found = spare / (product + np.sqrt((product**2 - spare * most * (2 * below - most)).clip(0)))
    return np.where(spare > 0, found, 0.0)


def _with_infinity(end: float) -> float:
    return float(end) if end < _ENDLESS / 10 else np.inf
