"""Searching cuts: rows as the arrays that the solvers take, and the way back from positions to a rule."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.between import cut_between
from minrisk._core.costs import ZERO_ONE, Costs
from minrisk._core.expression import values_of
from minrisk._core.ledger import Ledger
from minrisk._core.metrics import Events, Metric
from minrisk._core.order import distinct, stable_order
from minrisk._core.pairs import ASKED_ABOVE, ASKED_BELOW, PairLedger
from minrisk._core.requirements import Aim, Requirement
from minrisk._core.rows import Rows
from minrisk._core.zoom import FEW_ROWS, Interest, condensed
from minrisk._fitting.family import Search, Solution
from minrisk._policies.stages import Stages
from minrisk._solvers.cascade.solve import cheapest_cascade
from minrisk._solvers.cuts import can_win, cheapest_cuts
from minrisk._solvers.limited.cascade import Cascades
from minrisk._solvers.limited.goals import Best, Policies, Ratio
from minrisk._solvers.limited.ladder import MOST_BOXES, Ladder
from minrisk._solvers.posterior.costs import (
    are_enough,
    believed_costs,
    by_stakes,
    ledger_of,
    near_believed_cuts,
    own_costs,
)

_CASCADE_WORK = 10_000_000  # entries times splits
_FEWEST_SPLITS = 24
_QUICKLY_PROVED = 5000  # entries
_ASKED = np.array([[0.0], [0.0], [1.0], [1.0]])  # whether each ending of a `PairLedger` pays for a score
QUICK_BOXES = MOST_BOXES // 50  # for a search that need not be exact


@dataclass(frozen=True, eq=False, kw_only=True)
class _CutSearch(Search):
    """Costs are those that the method believes in, while requirements hold on the rows' real weights."""

    believes: bool

    @property
    @abstractmethod
    def policies(self) -> Policies: ...

    @abstractmethod
    def _cheapest(self) -> Stages:
        """Solve with no limits, which is far quicker."""

    @abstractmethod
    def _rule(self, best: Best) -> Stages: ...

    def best(self, requirements: Sequence[Requirement] = (), aim: Aim | None = None) -> Solution | None:
        if not (requirements or aim):
            return Solution(self._cheapest(), 0.0)
        if (best := self.policies.best(self.policies.within(requirements), aim)) is None:
            return None
        gap = best.gap if aim else best.gap / float(self.rows.weights.sum())
        return Solution(self._rule(best), gap, place=best.found.positions)

    def reach(self, wanted: Requirement, held: Sequence[Requirement]) -> float:
        return self.policies.reach(wanted, held)

    def room(self, requirement: Requirement) -> float:
        widest = self.policies.least([self.policies.limits(requirement)[0].values], [])
        assert widest is not None
        return -float(widest.found.totals[0])


class LadderSearch(_CutSearch):
    """A cut between each action and the next, on one score."""

    @cached_property
    def ledger(self) -> Ledger:
        return ledger_of(self.rows, self.family.inputs[0], self.family.terms.costs, self.believes)

    @cached_property
    def policies(self) -> Policies:
        ledger = self.ledger
        ladder = Ladder(len(ledger), QUICK_BOXES if self.quick else MOST_BOXES)
        return ladder_policies(ladder, ledger.cost, ledger.weight, ledger.count, self.family.terms.costs)

    def _cheapest(self) -> Stages:
        rows, score, costs = self.rows, self.family.inputs[0], self.family.terms.costs
        if costs.columns and len(costs.actions) == 2 and len(rows) > FEW_ROWS and rows.count is None:
            cuts = most_accurate(by_stakes(rows, score, costs), score, self.believes and not are_enough(rows))
        else:
            cuts = cheapest_cuts(self.ledger)
        return Stages.on(score, cuts, costs.actions)

    def _rule(self, best: Best) -> Stages:
        cuts = [self.ledger.cut_at(at) for at in best.found.positions]
        return Stages.on(self.family.inputs[0], cuts, self.family.terms.costs.actions)


def most_accurate(rows: Rows, score: str, believes: bool = False) -> tuple[float, ...]:
    """Return the one cut that puts the least weight on the wrong side."""
    interests: list[Interest] = [can_win]
    if believes:
        interests.append(partial(near_believed_cuts, ZERO_ONE.matrix))
    few = condensed(replace(rows, fold=None), score, ZERO_ONE, interests, ())
    return cheapest_cuts(ledger_of(few, score, ZERO_ONE, believes))


def ladder_policies(ladder: Ladder, cost: Floats, weight: Floats, count: Floats, costs: Costs) -> Policies:
    """Among equally cheap policies the fewest rows go to the inner actions; then cuts are highest."""
    rows, rank = count.sum(axis=0), np.arange(len(cost), dtype=np.float64)
    rank[1:-1] += len(cost) * rows.sum()
    return Policies(ladder, cost, np.outer(rank, rows), cache(partial(_ratio, costs, weight)))


def _ratio(costs: Costs, weight: Floats, metric: Metric) -> Ratio:
    """Return a metric by action and entry, from the (outcomes, entries) weights."""
    return Ratio(*(cells.T @ weight for cells in metric.parts(Events.of_table(costs, weight.sum(axis=1)))))


@dataclass(frozen=True, eq=False, kw_only=True)
class CascadeSearch(_CutSearch):
    """A band on the first score, within which the second is asked and cut."""

    within: tuple[CascadeSearch, int] | None = None  # a wider search, and the second cut's position in it

    @cached_property
    def _pairs(self) -> PairLedger:
        rows, terms = self.rows, self.family.terms
        fee, cost = values_of(terms.prices[self.family.inputs[1]], rows.columns), np.empty((4, len(rows)))
        if self.believes:
            cost[:2] = believed_costs(rows, self.family.inputs, terms.costs)
        else:
            cost[:2] = own_costs(rows, terms.costs)
        np.add(cost[:2], fee if rows.weight is None else fee * rows.weight, out=cost[2:])
        return PairLedger(
            rows.columns[self.family.inputs[0]], rows.columns[self.family.inputs[1]], rows.weights, cost
        )

    @cached_property
    def _sorted(self) -> tuple[Ints, Floats, Floats, Ints]:
        """The order of the first score, both scores in it, and where each distinct first score starts."""
        if self.within:
            return self.within[0]._sorted
        order, first = stable_order(self._pairs.first)
        second = self._pairs.second[order]
        edges = np.concatenate([[0], np.flatnonzero(first[1:] > first[:-1]) + 1, [len(first)]])
        return order, first, second, edges

    @cached_property
    def policies(self) -> Policies:
        if self.within:
            wider, second = self.within[0].policies, self.within[1]
            assert isinstance(wider.space, Cascades)
            return replace(wider, space=replace(wider.space, seconds=(second, second)))
        order, _, scores, edges = self._sorted
        seconds, rank = distinct(scores)
        splits = max(_FEWEST_SPLITS, _CASCADE_WORK // len(order))
        if self.quick:
            splits = _FEWEST_SPLITS if len(order) <= _QUICKLY_PROVED else 0
        space, ratio = Cascades(edges, rank, (0, len(seconds)), splits), cache(self._ratio)
        return Policies(space, self._pairs.cost.take(order, axis=1), _ASKED * self.rows.weights[order], ratio)

    def near(self, solution: Solution) -> CascadeSearch:
        """Keep the second cut."""
        return replace(self, within=(self, solution.place[2]))

    def _ratio(self, metric: Metric) -> Ratio:
        rows, terms, order = self.rows, self.family.terms, self._sorted[0]
        if metric.needs != "fees":
            by_outcome = (rows.outcome[order] == np.arange(2)[:, None]) * rows.weights[order]
            return Ratio(*(np.tile(part, (2, 1)) for part in _ratio(terms.costs, by_outcome, metric)))
        always, asked = (values_of(terms.prices.get(name, 0.0), rows.columns) for name in self.family.inputs)
        parts = metric.parts(Events(np.ones_like(_ASKED), asked=_ASKED, fees=always + asked * _ASKED))
        return Ratio(*((part * rows.weights).take(order, axis=1) for part in parts))

    def _cheapest(self) -> Stages:
        return self._cascade(cheapest_cascade(self._pairs))

    def _cascade(self, cuts: Sequence[float]) -> Stages:
        return Stages.cascade(
            self.family.inputs[0], self.family.inputs[1], cuts, self.family.terms.costs.actions
        )

    def _rule(self, best: Best) -> Stages:
        _, first, second, edges = self._sorted
        bounded = np.concatenate([[-np.inf], first, [np.inf]])
        low, high = (cut_between(*bounded[edges[at] :][:2]) for at in best.found.positions[:2])
        below, above = second[best.taken == ASKED_BELOW], second[best.taken == ASKED_ABOVE]
        cut = cut_between(below.max(initial=-np.inf), above.min(initial=np.inf)) if low < high else np.inf
        return self._cascade((low, high, cut))
