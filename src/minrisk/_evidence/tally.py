"""What one rule did on labelled rows."""

from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, blocks, summed
from minrisk._core.estimate import Estimate, within
from minrisk._core.rows import Rows
from minrisk._evidence.moments import Moments
from minrisk._evidence.stakes import cost_span
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.terms import Terms, decide_rows


@dataclass(frozen=True, eq=False)
class Tally:
    """Weighted sums that add up across parts of a table."""

    terms: Terms
    span: tuple[float, float]  # the least and the most that a row could have cost
    moments: Moments  # of the cost, then the fees within it
    confusion: Floats  # (outcomes, actions)
    reached: dict[str, float]  # by stage, the first one included

    @classmethod
    def of(cls, decisions: Decisions, rows: Rows, terms: Terms) -> Tally:
        action, shape = terms.actions_taken(decisions), (len(terms.costs.outcomes), len(terms.costs.actions))
        cell = rows.outcome * np.intp(shape[1]) + action
        return cls(
            terms,
            cost_span(terms, rows),
            Moments.of([terms.charge(decisions, rows), terms.fees(decisions, rows)], rows),
            summed(cell, rows.weight, shape[0] * shape[1]).reshape(shape),
            {stage: float(rows.weights @ mask) for stage, mask in decisions.reached.items()},
        )

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.terms,
            (min(self.span[0], other.span[0]), max(self.span[1], other.span[1])),
            self.moments + other.moments,
            self.confusion + other.confusion,
            {stage: weight + other.reached[stage] for stage, weight in self.reached.items()},
        )

    @property
    def cost(self) -> float:
        return float(self.moments.sums[1] / self.moments.sums[0])

    @property
    def estimate(self) -> Estimate:
        """The cost with its interval, for rows that the rule was not fitted on."""
        return within(self.moments.cost(0, dearest=self.dearest), *self.span)

    @property
    def spend(self) -> float:
        return float(self.moments.sums[2] / self.moments.sums[0])

    @property
    def shares(self) -> dict[str, float]:
        taken = self.confusion.sum(axis=0)
        return dict(zip(self.terms.costs.actions, (taken / taken.sum()).tolist(), strict=True))

    @property
    def asked(self) -> dict[str, float]:
        """The share of the rows that reached each stage after the first."""
        later = list(self.reached.items())[1:]
        return {stage: min(1.0, weight / float(self.confusion.sum())) for stage, weight in later}

    @property
    def dearest(self) -> float:
        """The most that one of the actions taken can cost, if that is the same on every row."""
        costs = self.terms.costs
        return -np.inf if costs.columns else float(costs.matrix[:, self.confusion.any(axis=0)].max())

    def named_confusion(self) -> dict[str, dict[str, float]]:
        costs = self.terms.costs
        rows = (dict(zip(costs.actions, row, strict=True)) for row in self.confusion.tolist())
        return dict(zip(costs.outcomes, rows, strict=True))


def tally(rule: Rule, rows: Rows, terms: Terms) -> Tally:
    """Decide the rows and sum the result, a block at a time unless groups span the blocks."""
    parts = [rows] if rows.group is not None else map(rows.take, blocks(len(rows)))
    first, *others = (Tally.of(decide_rows(rule, part), part, terms) for part in parts)
    return sum(others, first)
