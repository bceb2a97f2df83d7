"""The procedure: the whole way from rows to a rule, for any family and any goal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Bools, summed
from minrisk._core.errors import InputError, joined, quoted
from minrisk._core.ledger import Ledger
from minrisk._core.metrics import METRICS, REJECT_RATE, can_reject
from minrisk._core.requirements import Aim, Goal
from minrisk._core.rows import Rows
from minrisk._core.zoom import FEW_ROWS, Interest, condensed
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.held_out import Fitter
from minrisk._evidence.marked import Marked
from minrisk._evidence.odd_costs import cheap_mistakes, leaks
from minrisk._evidence.scorecard import constant_costs
from minrisk._evidence.splitters import Split
from minrisk._fitting.conflicts import Unmet, conflict, nearest
from minrisk._fitting.family import Family, Search, Solution, fixed
from minrisk._fitting.guarantee import NEARLY_ALL, Guarantee
from minrisk._fitting.segments.search import search_of
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms

_FEW_FLAGGED = _FEW_IN_SEGMENT = 30


class Alternative(NamedTuple):
    """A baseline that is allowed: the way to its rule, and the rule that this gives on all the rows."""

    description: str
    fitter: Fitter
    rule: Rule


@dataclass(frozen=True)
class Procedure:
    family: Family
    goal: Goal = field(default_factory=Goal)
    seed: int = 0

    def __post_init__(self) -> None:
        for reason in filter(None, map(self.family.lacks, self.goal.metrics)):
            raise InputError(reason)

    @cached_property
    def guarantee(self) -> Guarantee | None:
        chance = self.goal.guarantee
        return None if chance is None else Guarantee(self.family, self.goal, chance, self.seed)

    @property
    def is_by_segment(self) -> bool:
        """Whether the segments have a say in the rule."""
        return self.family.per_segment or bool(self.goal.across)

    def over(self, family: Family) -> Procedure:
        """Return the same procedure over a smaller family, less the requirements that it has no say in."""
        return Procedure(family, family.part_of(self.goal), self.seed)

    def solve(self, rows: Rows, explain: bool = True) -> Solution:
        """Return the best rule that meets the goal, or raise `Unmet`, which is slow to `explain`."""
        if self.guarantee:
            self.guarantee.check(rows)
        if found := self.met(search := self._search(rows)):
            return found
        if not explain:
            raise Unmet(f"no policy meets {joined(map(str, self.goal.requirements))} on these rows.")
        if self.guarantee and (unproven := search.best(self.goal.requirements)):
            raise self.guarantee.of_member(self.family.member(unproven.rule)).too_few(rows)
        raise conflict(search, self.goal.requirements)

    def rule(self, rows: Rows) -> Rule:
        """Return the rule for a fold, which makes do with the nearest where none meets the goal."""
        if found := self.met(search := self._search(rows)):
            return found.rule
        if self.guarantee and search.best(self.goal.requirements):
            return self.guarantee.path(rows)[0]
        return nearest(search, self.goal.requirements, self.goal.aim).rule

    def attempt(self, rows: Rows) -> Solution | None:
        """Return the best rule that meets the goal, if any does."""
        return self.met(self._search(rows))

    def rule_under(self, terms: Terms, rows: Rows) -> Rule:
        return replace(self, family=replace(self.family, terms=terms)).rule(rows)

    def _search(self, rows: Rows) -> Search:
        is_many = len(rows) > FEW_ROWS and rows.count is None
        if is_many and (few := self.stand_in(replace(rows, fold=None))).count is not None:
            rows = few  # a baseline may be binned where the policy itself could not be
        return search_of(self.family, rows, self.goal, quick=rows.fold is not None and rows.count is None)

    def met(self, search: Search) -> Solution | None:
        """Return the best rule of a search that meets the goal, if any does."""
        if guarantee := self.guarantee:
            return search.chosen(lambda own: guarantee.of_member(own.family).solve(own), self.goal)
        return search.meeting(self.goal.requirements, self.goal.aim)

    def allows(self, rule: Rule, rows: Rows) -> bool:
        if self.family.broken(rule, rows, self.goal.requirements):
            return False
        return self.guarantee is None or self.guarantee.passes(rule, rows)

    # Many rows

    def binned_score(self, rows: Rows) -> str | None:
        """Return the score by which the rows may be summed, unless the goal needs them one by one."""
        if self.guarantee and (rows.group is not None or not self.guarantee.is_ordered):
            return None
        if self.is_by_segment or (self.goal.aim and not self.goal.aim.metric.is_ratio):
            return None
        return self.family.binned_score

    def stand_in(self, rows: Rows, splits: Sequence[Split] = (), with_baselines: bool = False) -> Rows:
        """Return rows that give the same rules, on every split too: fewer, if there are many."""
        if (score := self.binned_score(rows)) is None:
            return rows
        if (aim := self.goal.aim) and not np.diff(self.family.cells(aim.metric)).any(axis=(0, 1)).all():
            return rows  # no bin could be ruled out for a cut that makes no difference to the aim
        fits = [split.fitted for split in splits]
        return condensed(rows, score, self.family.terms.costs, self.interests(with_baselines), fits)

    def interests(self, with_baselines: bool) -> list[Interest]:
        """Say where a ledger must be exact for this procedure, and for its baselines."""
        if self.is_by_segment:
            return []
        ways = [rival.way for rival in self.family.simpler().values()] if with_baselines else []
        procedures = [self, *(self.over(way) for way in ways if isinstance(way, Family))] if self.goal else []
        return [*self.family.interests(with_baselines), *(each._can_win for each in procedures)]

    def _can_win(self, ledger: Ledger) -> Bools:
        bounds = (
            self.guarantee.tightened(ledger.count.sum(axis=1)) if self.guarantee else self.goal.requirements
        )
        if bounds is None:
            return np.zeros(len(ledger), bool)
        return self.family.can_win(ledger, bounds, self.goal.aim)

    # Baselines and diagnostics

    def alternatives(self, rule: Rule, rows: Rows, few: Rows, current: Rule | None) -> dict[str, Alternative]:
        """Return the baselines of a fitted rule, each held to the requirements, less those that cannot be.

        `few` is the stand-in for the rows. The current rule always stays, with what it breaks.
        """
        fitter: Fitter
        found = self.best_constant(few)
        for name, (description, way, if_held) in self.family.rivals(rule, rows).items():
            if isinstance(way, Family):
                simpler = self.over(way)
                solution, fitter = simpler.attempt(few), simpler.rule
                description += if_held * bool(simpler.goal.requirements)
            else:
                solution, fitter = Solution(way(few)), way
            if solution and self.allows(solution.rule, rows):
                found[name] = Alternative(description, fitter, solution.rule)
        if current is not None:
            breaks = joined(map(str, self.family.broken(current, rows, self.goal.requirements)))
            description = "the current rule" + f" (breaks {breaks})" * bool(breaks)
            found["current"] = Alternative(description, fixed(current), current)
        return found

    def best_constant(self, rows: Rows) -> dict[str, Alternative]:
        constants = self.family.constants
        if not (allowed := [action for action in constants if self.allows(Stages.always(action), rows)]):
            return {}
        terms = replace(self.family.terms, costs=self.family.terms.costs.arranged(actions=allowed))
        fitter: Fitter = partial(_best_constant, terms)
        if aim := self.goal.aim:
            fitter = partial(_best_aimed, self.family, aim, allowed)
        description = "the best constant action" + " under the requirements" * (len(allowed) < len(constants))
        rule = fitter(rows)
        if self.family.terms.costs.names:
            kind = "constant action" if len(allowed) == len(constants) else "allowed constant"
            description = f"always {quoted(rule.actions[0])} (the best {kind})"
        return {"best_constant": Alternative(description, fitter, rule)}

    def diagnostics(self, rule: Rule, rows: Rows) -> Iterator[Diagnostic]:
        """Yield the diagnostics that need no cross-validation."""
        family, costs, metrics = self.family, self.family.terms.costs, self.goal.metrics
        yield from leaks(rule, rows, family.terms)
        yield from cheap_mistakes(rule, rows, family.terms)
        yield from family.member(rule).diagnostics(rows)
        for one in self.goal.requirements if family.constants else ():
            if one.metric is REJECT_RATE and not can_reject(costs):
                yield Diagnostic("idle_requirement", (str(one),), (len(costs.names),))
        if not self.guarantee and {METRICS["precision"], METRICS["fdr"]} & {*metrics}:
            (seen,) = family.samples(rule, replace(rows, weight=rows.count), [METRICS["precision"]])
            if (flagged := seen.denominator.sum()) < min(_FEW_FLAGGED, 0.1 * rows.size):
                yield Diagnostic("few_flagged", values=(flagged,))
        if len(costs.outcomes) > 1 and rows.outcome.min() == rows.outcome.max():
            yield Diagnostic("one_outcome", (costs.outcomes[rows.outcome[0]],))

    def of_limits(self, marked: Marked, fitted: Rows) -> Iterator[Diagnostic]:
        """Find the segments too small for a limit, and a rule that meets it by treating all alike."""
        rows, limits = marked.rows, self.goal.across
        assert rows.segments is not None
        column, names = rows.segments.column, np.array(rows.segments.names, object)
        for metric in self.goal.limited:
            each = marked.parts(metric)[1] * rows.counts if metric.counts else rows.count
            counted = summed(rows.segments.codes, each, len(names))
            said = column, metric.counts or "row", joined(str(one) for one in limits if one.metric is metric)
            if (lacking := names[counted == 0].tolist()) and said[1] != "row":
                yield Diagnostic("segment_exempt", (*said, *lacking))
            if small := names[(counted > 0) & (counted < _FEW_IN_SEGMENT)].tolist():
                yield Diagnostic("segment_small", (*said, *small), (_FEW_IN_SEGMENT,))
        action, share = marked.commonest()
        is_chain = not self.family.constants  # which may well pass on only a few questions
        if share >= (1 if is_chain else NEARLY_ALL) and (free := self.without_limits.attempt(fitted)):
            taken = summed(self.family.marked(free.rule, fitted).action, fitted.weight, 1 + action)
            if 1 - taken[action] / taken.sum() > 2 * (1 - share):
                blunt = joined(map(str, limits)), self.family.terms.costs.actions[action]
                yield Diagnostic("only_constant", blunt, (share, not (is_chain or self.family.per_segment)))

    @property
    def without_limits(self) -> Procedure:
        """The same, with no requirement across segments."""
        overall = tuple(self.goal.overall)
        return replace(self, goal=Goal(overall, self.goal.aim, self.goal.guarantee if overall else None))


def _best_constant(terms: Terms, rows: Rows) -> Rule:
    return Stages.always(terms.costs.actions[constant_costs(rows, terms).argmin()])


def _best_aimed(family: Family, aim: Aim, actions: Sequence[str], rows: Rows) -> Rule:
    """Actions that tie but for rounding must not take turns from fold to fold."""
    return max(map(Stages.always, actions), key=lambda rule: round(family.merit(rule, rows, aim), 9))
