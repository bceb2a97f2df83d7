"""Labelled rows, marked with what a rule did to each: all that any metric reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.costs import REJECT
from minrisk._core.metrics import REJECT_RATE, Events, Metric
from minrisk._core.rows import Rows
from minrisk._inputs.decided import DecidedRows
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.terms import Terms, grade_columns

type Parts = tuple[Floats, Floats]  # what each row adds to a numerator and a denominator, unweighted


@dataclass(frozen=True, eq=False)
class Marked:
    terms: Terms
    rows: Rows
    action: Ints  # among the costs' actions
    asked: Bools
    fees: Floats

    @classmethod
    def of(
        cls, rule: Rule, decisions: Decisions, rows: Rows, terms: Terms, paid_stage: str | None = None
    ) -> Marked:
        """A row is asked if it reaches the paid stage, or the first model of a chain does not answer it."""
        if grade_columns(terms):
            asked = decisions.codes != decisions.names.index(rule.stage_names[0] or rule.actions[0])
        else:
            paid = (paid_stage,) if paid_stage else rule.stage_names[1:2]
            reached = (decisions.reached[stage] for stage in paid if stage in decisions.reached)
            asked = next(reached, np.zeros(len(rows), bool))
        return cls(terms, rows, terms.actions_taken(decisions), asked, terms.fees(decisions, rows))

    @classmethod
    def under(cls, rule: Rule, decided: DecidedRows) -> Marked:
        return cls.of(rule, decided.decisions, decided.rows, decided.terms)

    @classmethod
    def without_fees(cls, terms: Terms, rows: Rows, action: Ints) -> Marked:
        return cls(terms, rows, action, np.zeros(len(rows), bool), np.zeros(len(rows)))

    @property
    def is_graded(self) -> bool:
        """Whether the rows are questions whose answers have grades, as in a chain, and not outcomes."""
        return len(self.terms.costs.outcomes) == 1

    def commonest(self) -> tuple[int, float]:
        """Return the action that most of the weight takes, and its share."""
        taken = summed(self.action, self.rows.weight)
        return int(taken.argmax()), float(taken.max() / taken.sum())

    def take(self, at: Ints, rows: Rows) -> Marked:
        """Keep the `rows` that are at some positions."""
        return Marked(self.terms, rows, self.action[at], self.asked[at], self.fees[at])

    def parts(self, metric: Metric, totals: Floats | None = None) -> Parts:
        """Return what each row adds to a metric. One that is no ratio is linearised about these rows.

        If the rows are a part of a table, `totals` gives each outcome's weight in the whole.
        """
        if metric.needs == "fees" or self.is_graded:
            return metric.parts(self._events(metric))
        rows, costs = self.rows, self.terms.costs
        if metric.is_balanced and totals is None:
            totals = summed(rows.outcome, rows.weight, len(costs.outcomes))
        events = Events.of_table(costs, totals)
        if metric.is_ratio:
            above, below = metric.parts(events)
        else:
            table = summed(self._cell, rows.weight, events.every.size).reshape(events.every.shape)
            value, slopes = metric.linearised(events, table / table.sum())
            above, below = value + slopes, events.every
        return above.take(self._cell), below.take(self._cell)

    def figures(self, metric: Metric, shares: Floats | None = None) -> list[Floats]:
        """Return each row's `Metric.figures`."""
        if metric.needs == "fees" or self.is_graded:
            return metric.figures(self._events(metric))
        return [cells.take(self._cell) for cells in metric.figures(Events.of_table(self.terms.costs), shares)]

    @cached_property
    def _cell(self) -> Ints:
        return self.rows.outcome * np.intp(len(self.terms.costs.actions)) + self.action

    def _events(self, metric: Metric) -> Events:
        """Return the events that no confusion table holds. A declined question is not answered rightly."""
        rows, every = self.rows, np.ones(len(self.rows))
        rejected = np.array([role == REJECT for role in self.terms.costs.roles], np.float64)[self.action]
        if metric.needs == "fees" or metric is REJECT_RATE:  # which need no grades
            return Events(every, rejected=rejected, asked=every * self.asked, fees=self.fees)
        right = np.array([*(rows.columns[name] for name in grade_columns(self.terms).values()), 0 * every])
        return Events(every, right[self.action, np.arange(len(rows))], rejected)


type Marker = Callable[[Rule, Rows], Marked]


def tabled(marked: Sequence[Marked]) -> list[Marked]:
    """Sum the rows that share a fold, a segment, an outcome and each rule's action. Fees are lost."""
    rows, costs = marked[0].rows, marked[0].terms.costs
    if rows.group is not None:
        return list(marked)
    segments = rows.segments
    keys: list[Ints | int] = [
        0 if rows.fold is None else rows.fold,
        segments.codes if segments else 0,
        rows.outcome,
    ]
    shape = [*(int(np.max(each)) + 1 for each in keys), *[len(costs.actions)] * len(marked)]
    keys += [each.action for each in marked]
    key = np.zeros(len(rows), np.intp)
    for each, size in zip(keys, shape, strict=True):
        key *= size
        key += each
    cells = None
    if np.prod(shape, dtype=np.float64) > max(len(rows), 1024):  # most cells are empty, so number the others
        cells, key = np.unique(key, return_inverse=True)
    count = weight = square = summed(key, rows.count)
    if rows.weight is not None:
        weight, square = summed(key, rows.weight), summed(key, rows.squares)
    at = np.flatnonzero(count)
    fold, segment, outcome, *actions = np.unravel_index(at if cells is None else cells, shape)
    segments = segments and replace(segments, codes=segment)
    few = Rows({}, outcome, weight[at], fold=fold, count=count[at], square=square[at], segments=segments)
    return [Marked.without_fees(marked[0].terms, few, each) for each in actions]
