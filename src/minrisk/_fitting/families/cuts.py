"""Cuts on one score, and the cascade of a cheap score and a paid one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from minrisk._core.arrays import Bools, Floats
from minrisk._core.costs import ZERO_ONE
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._core.ledger import Ledger
from minrisk._core.metrics import Metric
from minrisk._core.requirements import Aim, Requirement
from minrisk._core.rows import Rows
from minrisk._core.zoom import Interest
from minrisk._evidence.diagnostics import Diagnostic, of_scores
from minrisk._evidence.folded import in_rows
from minrisk._evidence.guarantee import Hypothesis
from minrisk._evidence.outcomes import believed_outcomes
from minrisk._evidence.threshold_interval import threshold_intervals
from minrisk._fitting.families.cut_search import (
    QUICK_BOXES,
    CascadeSearch,
    LadderSearch,
    ladder_policies,
    most_accurate,
)
from minrisk._fitting.family import Family, Judged, Rival, Search, fixed
from minrisk._fitting.figures import Baseline, Details
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._solvers.cuts import can_win, cheapest_cuts
from minrisk._solvers.limited import ladder
from minrisk._solvers.posterior.costs import believing, near_believed_cuts


@dataclass(frozen=True)
class Cuts(Family):
    """With two `inputs`, a cascade. `believes` is the posterior method, and otherwise the empirical one."""

    believes: bool = True

    def search(self, rows: Rows, quick: bool = False) -> Search:
        kind = CascadeSearch if self.paid_stage else LadderSearch
        return kind(self, rows, quick, believes=self.believes)

    def lacks(self, metric: Metric) -> str | None:
        if metric.needs == "fees" and not self.paid_stage:
            return f"{metric} speaks of a paid score, and there is none. It is for a cascade."
        return None

    @property
    def smooths(self) -> bool:
        return self.believes

    @property
    def empirical(self) -> Cuts:
        return replace(self, believes=False)

    @property
    def paid_stage(self) -> str | None:
        return self.inputs[1] if self.inputs[1:] else None

    def hypothesis(self, requirement: Requirement, rule: Rule | None) -> Hypothesis:
        """Every cascade has the same two stages, so any one shows what a row can add."""
        return super().hypothesis(requirement, self.from_cuts([0, 0, 0]) if self.paid_stage else rule)

    def monotone_score(self, metrics: Sequence[Metric]) -> str | None:
        is_monotone = all(metric.is_monotone for metric in metrics) and self._rest_on_the_last_cut(metrics)
        return self.inputs[0] if is_monotone else None

    def completed(self, rule: Rule, rows: Rows, metrics: Sequence[Metric]) -> Rule:
        if (
            not isinstance(rule, Stages)
            or len(rule.stages[0].cuts) < 2
            or not self._rest_on_the_last_cut(metrics)
        ):
            return rule
        *lower, last = rule.stages[0].cuts
        ledger = LadderSearch(self, rows, believes=self.believes).ledger
        if len(below := ledger.take(ledger.low < last)):
            lower = [min(cut, last) for cut in cheapest_cuts(replace(below, cost=below.cost[:-1]))]
        return self.from_cuts((*lower, last))

    def _rest_on_the_last_cut(self, metrics: Sequence[Metric]) -> bool:
        """Whether the metrics cannot tell the actions below the last cut apart."""
        parts = (part[:, :-1] for metric in metrics for part in self.cells(metric))
        return not self.paid_stage and all((part == part[:, :1]).all() for part in parts)

    def simpler(self) -> dict[str, Rival]:
        found = {}
        if len(self.terms.costs.actions) > 2:
            found["best_threshold"] = self.single_threshold
        for name in self.inputs if self.paid_stage else ():
            found |= alone(name, replace(self, inputs=(name,)))
        return found

    @property
    def single_threshold(self) -> Rival:
        terms = replace(self.terms, costs=self.terms.costs.arranged(actions=self._ends))
        return Rival("the best single threshold", replace(self, terms=terms))

    def naive(self, rows: Rows) -> dict[str, Rival]:
        if len(self.terms.costs.actions) < 2:
            return {}
        scores, found = rows.columns[self.inputs[0]], {}
        on = f" on {quoted(self.inputs[0])}" if self.paid_stage else ""
        if scores.min() >= 0 and scores.max() <= 1:
            found["threshold_0.5"] = Rival(f"threshold 0.5{on}", fixed(self.from_cuts([0.5])))
        return found | {"most_accurate": Rival(f"the most accurate threshold{on}", self._most_accurate)}

    def from_cuts(self, cuts: Sequence[float]) -> Stages:
        actions = self.terms.costs.actions
        if self.paid_stage and len(cuts) == 3:
            return Stages.cascade(self.inputs[0], self.paid_stage, cuts, actions)
        whole = 3 if self.paid_stage else len(actions) - 1
        if len(cuts) not in (1, whole):
            more = f", or all {whole} of a rule like the fitted one" if whole > 1 else ""
            raise InputError(f"{option('current')} takes one cut{more}, not {counted(len(cuts), 'cut')}.")
        return Stages.on(self.inputs[0], cuts, self._ends if len(cuts) == 1 else actions)

    @property
    def _ends(self) -> tuple[str, str]:
        """The actions for a row that is surely negative and surely positive."""
        costs = self.terms.costs
        if not (costs.columns or costs.is_shorthand):
            low, high = costs.matrix.argmin(axis=1)
            if low < high:
                return costs.actions[low], costs.actions[high]
        return costs.actions[0], costs.actions[-1]

    def _most_accurate(self, rows: Rows) -> Stages:
        return self.from_cuts(most_accurate(rows, self.inputs[0]))

    def believed(self, rule: Rule, rows: Rows) -> Floats:
        return believed_outcomes(rows, self.inputs, self.terms.costs)

    def diagnostics(self, rows: Rows) -> Iterable[Diagnostic]:
        folded = [each for name in self.inputs for each in in_rows(rows, name)]
        named = {each.names for each in folded}  # such a score is often below chance too, for that reason
        return [*folded, *of_scores(rows, tuple(name for name in self.inputs if (name,) not in named))]

    def details(self, judged: Judged) -> tuple[Details, dict[str, Baseline]]:
        """An interval is for the cheapest cut of all, which one under a binding requirement is not."""
        rule = judged.solution.rule
        if not (isinstance(rule, Stages) and judged.solution.is_free):
            return {}, {}
        return {"firmness": list(threshold_intervals(rule, judged.rows, self.terms, self.believes))}, {}

    @property
    def binned_score(self) -> str | None:
        return None if self.paid_stage or self.terms.columns else self.inputs[0]

    def interests(self, with_baselines: bool) -> list[Interest]:
        if (costs := self.terms.costs).columns:
            return [can_win]
        others = [ZERO_ONE.matrix, costs.arranged(actions=self._ends).matrix] if with_baselines else []
        found: list[Interest] = [can_win, *(partial(_can_win_under, matrix) for matrix in others)]
        return [*found, partial(near_believed_cuts, costs.matrix)] if self.believes else found

    def can_win(self, ledger: Ledger, requirements: Sequence[Requirement], aim: Aim | None) -> Bools:
        costs = self.terms.costs
        if len(costs.actions) == 1:
            return np.zeros(len(ledger), bool)

        def by_outcome(sums: Floats) -> Floats:
            return (sums[:, :, None] * np.eye(2)[:, None]).reshape(2, -1)

        mass = believing(ledger, np.eye(2)).cost if self.believes else ledger.weight
        space = ladder.Ladder(2 * len(ledger), QUICK_BOXES, step=2)
        weight, count = by_outcome(ledger.weight), by_outcome(ledger.count)
        policies = ladder_policies(space, costs.matrix.T @ by_outcome(mass), weight, count, costs)
        limits = policies.within(requirements)
        if best := policies.best(limits, aim):
            return ladder.can_win(best.program, ledger.is_bin, best.found.totals)
        return ladder.can_win(policies.program([policies.cost], limits), ledger.is_bin, None)


def alone(name: str, family: Family) -> dict[str, Rival]:
    """Return the baseline of using one model for every row."""
    fee = ", with its fee" if family.terms.prices.get(name) else ""
    return {f"alone:{name}": Rival(f"{quoted(name)} alone{fee}", family)}


def _can_win_under(matrix: Floats, ledger: Ledger) -> Bools:
    return can_win(ledger.repriced(matrix))
