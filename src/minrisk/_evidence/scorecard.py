"""Every metric of one policy with its interval: on given rows, or on those that its refits did not see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk._core.arrays import Floats, summed
from minrisk._core.estimate import Estimate
from minrisk._core.metrics import Metric
from minrisk._core.rows import Rows
from minrisk._evidence.held_out import Refits, also_as_fitted, run_of
from minrisk._evidence.marked import Marked, Marker, tabled
from minrisk._evidence.moments import Moments
from minrisk._evidence.rates import Rates
from minrisk._policies.terms import Terms


@dataclass(frozen=True, eq=False)
class Scorecard:
    """`marked` has the actions that are judged, and then perhaps those as fitted, as `HeldOut` explains."""

    marked: Sequence[Marked]
    has_prior: bool = False
    is_forward: bool = False  # whether the rows' folds are runs of periods

    @classmethod
    def held_out(cls, refits: Refits, rows: Rows, marker: Marker, has_prior: bool) -> Scorecard:
        """Mark each row by the rule of its own fold."""
        action, asked, fees = np.empty(len(rows), np.int32), np.empty(len(rows), bool), np.empty(len(rows))
        for fold, rule in refits.by_fold.items():
            at = np.flatnonzero(rows.fold == fold)
            part = marker(rule, rows.take(at))
            action[at], asked[at], fees[at] = part.action, part.asked, part.fees
        runs = run_of(np.asarray(rows.fold), sorted(refits.by_fold)) if refits.is_forward else None
        rows = replace(rows, fold=runs)
        marked = [Marked(part.terms, rows, action, asked, fees)]
        marked += [marker(refits.whole, rows)] if also_as_fitted(refits, rows) else []
        return cls(marked, has_prior, refits.is_forward)

    def estimates(self, metrics: Iterable[Metric]) -> dict[str, Estimate]:
        return {
            x.name: self._rates(x, self._tabled if self._fits_table(x) else self.marked, self._shares).value()
            for x in metrics
        }

    def by_segment(self, metric: Metric) -> dict[str, Rates]:
        """A prior fixes the outcomes' shares in the whole, and not in a segment."""
        parts = self._tabled_parts if self._fits_table(metric) else self._parts
        return {name: self._rates(metric, marked, None) for name, marked in parts.items()}

    def condensed(self, metrics: Iterable[Metric]) -> Marked:
        """Return the first marks on the fewest rows that still tell these metrics."""
        return (self._tabled if all(map(self._fits_table, metrics)) else self.marked)[0]

    def _fits_table(self, metric: Metric) -> bool:
        return metric.needs != "fees" and not self.marked[0].is_graded

    def _rates(self, metric: Metric, marked: Sequence[Marked], shares: Floats | None) -> Rates:
        found = replace(Rates.of(metric, marked, shares), size=1)
        if not self.is_forward:
            return found
        rows = marked[0].rows
        runs = Moments.of(
            marked[0].figures(metric, found.shares), Rows({}, rows.outcome, rows.weights, rows.fold)
        )
        return replace(found, runs=runs if runs.units > 1 else None)

    @cached_property
    def _parts(self) -> dict[str, list[Marked]]:
        return _by_segment(self.marked)

    @cached_property
    def _tabled_parts(self) -> dict[str, list[Marked]]:
        return _by_segment(self._tabled)

    @cached_property
    def _tabled(self) -> list[Marked]:
        return tabled(self.marked)

    @cached_property
    def _shares(self) -> Floats | None:
        if not self.has_prior or len(self.marked[0].terms.costs.outcomes) != 2:
            return None
        rows = self._tabled[0].rows
        totals = summed(rows.outcome, rows.weight, 2)
        return totals / totals.sum() if totals.all() else None


def _by_segment(marked: Sequence[Marked]) -> dict[str, list[Marked]]:
    rows = marked[0].rows
    assert rows.segments is not None
    parts = {name: (at, rows.take(at)) for name, at in rows.segments.members.items()}
    return {name: [each.take(*part) for each in marked] for name, part in parts.items()}


def relative_cost(cost: Estimate, rows: Rows, terms: Terms) -> Estimate | None:
    """Return a cost as a share of the best constant action's on the same rows, if that is above 0."""
    if len(terms.costs.outcomes) == 1:  # a chain's actions are models
        return None
    least = float(constant_costs(rows, terms).min() / rows.weights.sum())
    return cost.scaled(1 / least) if least > 0 else None


def constant_costs(rows: Rows, terms: Terms) -> Floats:
    """Return what each action would cost in all, if every row took it."""
    if terms.costs.columns:
        return terms.costs.realised(rows.outcome, rows.columns) @ rows.weights
    return summed(rows.outcome, rows.weight, len(terms.costs.outcomes)) @ terms.costs.matrix
