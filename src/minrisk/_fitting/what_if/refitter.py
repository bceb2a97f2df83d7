"""Refitting: what a result keeps of its problem, and that problem solved at other amounts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from minrisk._core.errors import InputError
from minrisk._core.expression import Amount, parse_amount
from minrisk._core.metrics import SPEND
from minrisk._core.requirements import Requirement
from minrisk._core.rows import Rows
from minrisk._evidence.tally import Tally
from minrisk._fitting.families.chain import ModelChains
from minrisk._fitting.families.union import Union
from minrisk._fitting.family import Family
from minrisk._fitting.problem import Problem
from minrisk._fitting.what_if.amounts import Amounts, Lever
from minrisk._inputs.by_row import ByRow
from minrisk._inputs.labelled import Labelled
from minrisk._inputs.prior import with_factors
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.terms import Terms, decide_rows, mean_prices

MOST_KEPT = 500_000  # scores and other numbers, where a result would otherwise hold only their sums
_MAY_BE_ARRAYS = ("label", "score", "proba", "weight", "group", "segment", "time", "then", "prices")


class Performance(NamedTuple):
    """What a rule does on the fitted rows, at some amounts."""

    tally: Tally
    attained: Mapping[Requirement, float]
    broken: list[Requirement]
    aimed: float | None  # the metric that is aimed at


class Refitted(NamedTuple):
    rule: Rule  # for the user's own table
    new: Performance
    kept: Performance  # of the present policy
    changed: float  # the share of the rows that get another action, or ask another model


@dataclass(frozen=True, eq=False)
class Refitter:
    """`typed` are the user's own amounts. `problem` is None if an `obstacle` rules refits out."""

    typed: Amounts
    is_priced: bool
    rule: Rule
    problem: Problem | None
    obstacle: Literal["engine", "size"] | None = None

    @classmethod
    def of(cls, problem: Problem, rule: Rule, held: Rows) -> Refitter:
        """Keep the checked rows, and none of the user's table. The result holds `held` in any case."""
        options, read = problem.options, problem.read
        given = options.prices if isinstance(options.prices, Mapping) else {}
        prices = {name: parse_amount(price, "a price") for name, price in given.items()}
        prices |= {name: price for name, price in read.terms.prices.items() if name not in prices}
        typed = replace(_as_read(problem), prices=prices)  # a long log's are read from each model's columns
        if problem.is_lazy or type(read) is not Labelled:
            return cls(typed, options.is_priced, rule, None, "engine")
        if len(held) < len(read.rows) and len(read.rows) * len(read.rows.columns) > MOST_KEPT:
            return cls(typed, options.is_priced, rule, None, "size")
        named = {name: name for name in _MAY_BE_ARRAYS if getattr(options, name) is not None}
        bare = replace(options, **named, classes=None, by_row=ByRow(None))  # type: ignore[arg-type]
        lean = Problem(bare, replace(read, table=None, kept=None), problem.family)
        return cls(typed, options.is_priced, rule, lean)

    @property
    def has_costs(self) -> bool:
        """Whether the costs are the user's, or else a default that the fit went by."""
        return self.is_priced or not self.typed.goal.aim

    @property
    def fits_for_new_rows(self) -> bool:
        """Whether the procedure aims at anything other than the best rule on the fitted rows."""
        assert self.problem
        options = self.problem.options
        return bool(options.method != "empirical" or options.goal.guarantee or self.problem.read.timeline)

    def levers(self) -> list[Lever]:
        spends = SPEND in self.typed.goal.metrics
        kinds = ("cost", "price", "bound") if self.has_costs else ("price", "bound") if spends else ("bound",)
        return [lever for lever in self.typed.levers() if lever.kind in kinds]

    def keeps_order(self, values: Mapping[Lever, float]) -> bool:
        """Models are read and combined by rising price, so in another order they pose another problem."""
        assert self.problem
        family, amounts = self.problem.family, _as_read(self.problem)
        if not isinstance(family, ModelChains | Union) or all(x.kind != "price" for x in values):
            return True
        names, rows = list(family.inputs), self.problem.read.rows
        if isinstance(family, ModelChains):
            names, rows = [model.name for model in family.models], replace(rows, weight=None)
        before, after = (
            pairwise(mean_prices(each.prices, names, rows).values())
            for each in (amounts, amounts.moved(values))
        )
        return all(new[0] < new[1] or new == old for old, new in zip(before, after, strict=True))

    def present(self) -> Refitted | None:
        """Refit at the given amounts; or return None if the rows no longer give the present rule.

        They may be views of the user's arrays, which can have changed since the fit.
        """
        assert self.problem
        with suppress(InputError):
            if (found := self.refit({})).rule == self.problem.for_own_table(self.rule):
                return found
        return None

    def refit(self, values: Mapping[Lever, float]) -> Refitted:
        """Solve as the verb would with these amounts, or raise its `InputError`."""
        assert self.problem
        problem = _restated(self.problem, _as_read(self.problem).moved(values))
        best = problem.best(explain=False)
        rules, rows, terms = (best.solution.rule, self.rule), best.rows, problem.family.terms
        new, kept = (decide_rows(rule, rows) for rule in rules)
        differs = terms.actions_taken(new) != terms.actions_taken(kept)
        for stage in {*new.reached, *kept.reached} & {*terms.prices}:
            differs |= new.reached.get(stage, False) != kept.reached.get(stage, False)
        return Refitted(
            problem.for_own_table(rules[0]),
            _record(problem, rules[0], new, rows),
            _record(problem, rules[1], kept, rows),
            float(np.average(differs, weights=rows.weight)),
        )


def _record(problem: Problem, rule: Rule, decisions: Decisions, rows: Rows) -> Performance:
    family, goal = problem.family, problem.options.goal
    samples = family.samples(rule, rows, goal.metrics) if goal else []
    seen = dict(zip(goal.requirements, samples, strict=False))
    return Performance(
        Tally.of(decisions, rows, family.terms),
        {one: sample.figure(one) for one, sample in seen.items()},
        [one for one, sample in seen.items() if not sample.meets(one)],
        samples[-1].rate if goal.aim else None,
    )


def _as_read(problem: Problem) -> Amounts:
    family, options, terms = problem.family, problem.options, problem.read.terms
    costs = family.costs if isinstance(family, ModelChains) else terms.costs
    return Amounts(costs, options.costs.errors_alike, terms.prices, options.goal)


def _restated(problem: Problem, amounts: Amounts) -> Problem:
    """Return the problem that the same rows pose with other amounts."""
    family, read, options = problem.family, problem.read, replace(problem.options, goal=amounts.goal)
    if isinstance(family, ModelChains):
        models = tuple(replace(model, price=amounts.prices[model.name]) for model in family.models)
        chains = ModelChains.of(models, amounts.costs, family.believes)
        chains.check_budget(read.rows, amounts.goal)
        return Problem(options, replace(read, terms=chains.terms), chains)
    terms = replace(read.terms, costs=amounts.costs, prices=amounts.prices)
    as_sampled = read.rows if read.factors is None else with_factors(read.rows, 1 / read.factors)
    terms = replace(read, rows=as_sampled, terms=terms).in_score_order().terms
    charged = terms.reviewed(options.reviewer_accuracy)
    return Problem(options, replace(read, terms=terms), _under(family, charged))


def _under(family: Family, terms: Terms) -> Family:
    prices: dict[str, Amount] = {name: terms.prices[name] for name in family.terms.prices}
    family = replace(family, terms=replace(terms, prices=prices))
    if isinstance(family, Union):
        return replace(family, members={names: _under(each, terms) for names, each in family.members.items()})
    return family
