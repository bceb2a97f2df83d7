"""A family is a shape of rule. Requirements, guarantees, conflicts and baselines are written over any."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from minrisk._core.arrays import Bools, Floats, summed
from minrisk._core.errors import InputError, counted, option
from minrisk._core.ledger import Ledger
from minrisk._core.metrics import Events, Metric, meaningful
from minrisk._core.requirements import Aim, Goal, Requirement
from minrisk._core.rows import Rows
from minrisk._core.zoom import Interest
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.guarantee import Hypothesis, Sample
from minrisk._evidence.held_out import Fitter, Refits
from minrisk._evidence.marked import Marked, Parts
from minrisk._evidence.rates import Rates
from minrisk._fitting.figures import Baseline, Details
from minrisk._policies.rule import Rule
from minrisk._policies.terms import Terms, decide_rows

_HALVINGS = 14  # steps of the bisection in `Search.reach`


@dataclass(frozen=True, eq=False)
class Solution:
    """A rule, and what is known of how good it is."""

    rule: Rule
    gap: float | None = None  # how much better any allowed rule can be: in cost per row, or in the metric
    is_free: bool = False  # whether it is the best without the requirements too
    place: Any = None  # where its search found it, for `Search.near`


class Rival(NamedTuple):
    """A simpler way to a rule: a family, which is held to the requirements too, or else a fitter."""

    description: str
    way: Family | Fitter
    if_held: str = " under the requirements"  # ends the description then


@dataclass(frozen=True, eq=False)
class Judged:
    """A cross-validated fit, for its family to add figures to."""

    solution: Solution
    goal: Goal
    rows: Rows  # as the rule weighs them, and condensed if there were many
    held: Rows  # those that judge the refits, with their folds
    refits: Refits
    baselines: Mapping[str, Baseline]


@dataclass(frozen=True)
class Family(ABC):
    """A subclass gives `search` and `lacks`. The rest suits a rule whose outcomes are classes."""

    terms: Terms
    inputs: tuple[str, ...]  # the columns of the models' outputs
    per_segment: bool = field(default=False, kw_only=True)  # whether each segment has a rule of its own

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.inputs, *self.terms.columns)

    @abstractmethod
    def search(self, rows: Rows, quick: bool = False) -> Search:
        """Prepare to search some rows. `quick` shortens searches that may not be exact anyway."""

    @abstractmethod
    def lacks(self, metric: Metric) -> str | None:
        """Say why a metric has no meaning here, if it has none."""

    def part_of(self, goal: Goal) -> Goal:
        """Return a goal less the requirements, and any aim, on which every rule here is alike."""
        kept = tuple(one for one in goal.requirements if not self.lacks(one.metric))
        return replace(
            goal, requirements=kept, aim=None if goal.aim and self.lacks(goal.aim.metric) else goal.aim
        )

    def member(self, rule: Rule) -> Family:
        """Return the narrowest family that a rule of this one belongs to."""
        return self

    @property
    def choices(self) -> int:
        """How many such members there are."""
        return 1

    @property
    def smooths(self) -> bool:
        """Whether its cuts are fitted on two outcomes as they are believed, and not as they came."""
        return False

    @property
    def empirical(self) -> Family:
        """The same rules, fitted on the outcomes as they came."""
        return self

    def terms_for(self, rule: Rule, terms: Terms) -> Terms:
        """Return the terms that a policy with this rule keeps."""
        return terms

    # Metrics

    @property
    def paid_stage(self) -> str | None:
        return None

    @property
    def metrics(self) -> list[Metric]:
        """Those that have a meaning here."""
        return [each for each in meaningful(self.terms.costs, True, True) if not self.lacks(each)]

    def marked(self, rule: Rule, rows: Rows) -> Marked:
        return Marked.of(rule, decide_rows(rule, rows), rows, self.terms, self.paid_stage)

    def samples(self, rule: Rule, rows: Rows, metrics: Sequence[Metric]) -> list[Sample]:
        """Return what each row adds to each metric under a rule, weighted."""
        return samples_of(self.marked(rule, rows), metrics)

    def held_out(self, metric: Metric, refits: Sequence[Refits], rows: Rows) -> Rates:
        """Return a metric under each procedure, on the rows that its rules were not fitted on."""
        return Rates.held_out(metric, refits, rows, self.marked)

    def cells(self, metric: Metric, totals: Floats | None = None) -> tuple[Floats, Floats]:
        """Return a metric's numerator and denominator over the (outcomes, actions) confusion table."""
        return metric.parts(Events.of_table(self.terms.costs, totals))

    def value(self, rule: Rule, rows: Rows, metric: Metric) -> float:
        return self.samples(rule, rows, [metric])[0].rate

    def attained(self, rule: Rule, rows: Rows, requirement: Requirement) -> float:
        return self.samples(rule, rows, [requirement.metric])[0].figure(requirement)

    def merit(self, rule: Rule, rows: Rows, aim: Aim) -> float:
        """Return the metric that is aimed at, signed so that more is better. Undefined is the worst."""
        (sample,) = self.samples(rule, rows, [aim.metric])
        return aim.sign * sample.rate if sample.rate or sample.denominator.any() else -np.inf

    def broken(self, rule: Rule, rows: Rows, requirements: Sequence[Requirement]) -> list[Requirement]:
        """Return the requirements that a rule does not meet on the rows."""
        return _broken(partial(self.samples, rule, rows), requirements)

    # Guarantees

    def hypothesis(self, requirement: Requirement, rule: Rule | None) -> Hypothesis:
        """Say what one row can add to a metric: under a rule, or under any."""
        if requirement.metric.needs != "fees":
            return Hypothesis(requirement, (0.0, float(self.cells(requirement.metric)[0].max())))
        if requirement.metric.highest == 1:
            return Hypothesis(requirement)
        names = self.terms.prices if rule is None else rule.stage_names
        prices = [self.terms.prices.get(name, 0.0) for name in names]
        fees = [price for price in prices if isinstance(price, float)]
        if len(fees) < len(prices):
            raise InputError(
                f"{option('guarantee')} cannot cover {requirement} when a price comes from a column, "
                "because nothing bounds what a new row may cost. Guarantee ask_rate instead, or give a "
                "fixed price."
            )
        if rule is None:
            return Hypothesis(requirement, (0.0, sum(fees)), two_valued=False)
        return Hypothesis(requirement, (sum(fees[:1]), sum(fees)), two_valued=len(fees) <= 2)

    def monotone_score(self, metrics: Sequence[Metric]) -> str | None:
        """Return the score along which all these metrics move one way with a single cut, if there is one."""
        return None

    def completed(self, rule: Rule, rows: Rows, metrics: Sequence[Metric]) -> Rule:
        """Refit on all the rows whatever has no bearing on these metrics, in a rule fitted on a few."""
        return rule

    # Baselines and evidence

    @property
    def constants(self) -> tuple[str, ...]:
        """The actions that need no model."""
        return self.terms.costs.actions

    def simpler(self) -> dict[str, Rival]:
        """Return the baselines that are smaller families."""
        return {}

    def naive(self, rows: Rows) -> dict[str, Rival]:
        """Return the baselines that pay no heed to costs or requirements."""
        return {}

    def rivals(self, rule: Rule, rows: Rows) -> dict[str, Rival]:
        """Return all the baselines of a fitted rule."""
        pooled = Rival("one rule for all the segments", replace(self, per_segment=False))
        return self.naive(rows) | self.simpler() | ({"pooled": pooled} if self.per_segment else {})

    def from_cuts(self, cuts: Sequence[float]) -> Rule:
        """Return the rule with the cuts that are in use today."""
        raise InputError(
            f"{option('current')} has {counted(len(cuts), 'cut')}, but there is no one score. Pass a policy."
        )

    def believed(self, rule: Rule, rows: Rows) -> Floats | None:
        """Return the (outcomes, rows) weight that new rows like these would bring, if that is known."""
        return None

    def diagnostics(self, rows: Rows) -> Iterable[Diagnostic]:
        return ()

    def details(self, judged: Judged) -> tuple[Details, dict[str, Baseline]]:
        """Return the family's own figures, and any baselines that follow from them."""
        return {}, {}

    # Many rows

    @property
    def binned_score(self) -> str | None:
        """The score by which the rows may be summed with no loss, if there is one."""
        return None

    def interests(self, with_baselines: bool) -> list[Interest]:
        """Say where a ledger of `binned_score` must be exact, with no requirements."""
        return []

    def can_win(self, ledger: Ledger, requirements: Sequence[Requirement], aim: Aim | None) -> Bools:
        """Mark the bins that can still hold a cut of the best rule under requirements."""
        return ledger.is_bin


@dataclass(frozen=True, eq=False)
class Search(ABC):
    """A family's rules on some rows. What it works out is kept, since one search is asked many times."""

    family: Family
    rows: Rows
    quick: bool = False

    @abstractmethod
    def best(self, requirements: Sequence[Requirement] = (), aim: Aim | None = None) -> Solution | None:
        """Return the best rule found that meets the requirements on the rows."""

    @cached_property
    def free(self) -> Solution:
        """The cheapest rule of all."""
        found = self.best()
        assert found is not None
        return replace(found, is_free=True)

    @cached_property
    def totals(self) -> Floats:
        """Each outcome's weight."""
        return summed(self.rows.outcome, self.rows.weight, len(self.family.terms.costs.outcomes))

    def samples(self, rule: Rule, metrics: Sequence[Metric]) -> list[Sample]:
        """Do as the family does on these rows, or on sums of them that pass the same tests."""
        return self.family.samples(rule, self.rows, metrics)

    def value(self, rule: Rule, metric: Metric) -> float:
        return self.samples(rule, [metric])[0].rate

    def broken(self, rule: Rule, requirements: Sequence[Requirement]) -> list[Requirement]:
        return _broken(partial(self.samples, rule), requirements)

    def meeting(self, requirements: Sequence[Requirement], aim: Aim | None) -> Solution | None:
        """Do as `best` does, but first see whether the cheapest rule of all meets the requirements."""
        if not aim and not self.broken(self.free.rule, requirements):
            return self.free
        return self.best(requirements, aim)

    def chosen(self, way: Callable[[Search], Solution | None], goal: Goal) -> Solution | None:
        """Return the best of the rules that a way gives for each member of the family."""
        return way(self)

    def reach(self, wanted: Requirement, held: Sequence[Requirement]) -> float:
        """Return the best value found of a metric that cannot reach its bound while others hold."""
        start = self.best(held) or self.free
        reached, beyond = self.family.attained(start.rule, self.rows, wanted), wanted.bound
        for _ in range(_HALVINGS):
            halfway = replace(wanted, bound=(reached + beyond) / 2)
            if found := self.best([*held, halfway]):
                reached = self.family.attained(found.rule, self.rows, wanted)
            else:
                beyond = halfway.bound
        return reached

    def room(self, requirement: Requirement) -> float:
        """Return the widest margin with which a requirement alone can be met, if that is known."""
        return np.inf

    def narrowed(self, rule: Rule) -> Search:
        """Return a quicker search for a whole path of rules like this one."""
        return self

    def near(self, solution: Solution) -> Search | None:
        """Return a quicker search for the next few rules along a path, if there is one."""
        return None


def samples_of(marked: Marked, metrics: Sequence[Metric]) -> list[Sample]:
    rows = marked.rows
    parts: Iterable[Parts] = map(marked.parts, metrics)
    if rows.weight is not None:
        parts = ((above * rows.weights, below * rows.weights) for above, below in parts)
    return [Sample(*each, rows.group, rows.segments) for each in parts]


def _broken(
    samples: Callable[[list[Metric]], list[Sample]], requirements: Sequence[Requirement]
) -> list[Requirement]:
    seen = samples([one.metric for one in requirements]) if requirements else []
    return [one for one, sample in zip(requirements, seen, strict=True) if not sample.meets(one)]


def fixed(rule: Rule) -> Fitter:
    return lambda _: rule
