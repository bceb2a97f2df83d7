"""Searching chains of models: a log's rows as the solver's program, and its plan as a rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.costs import ASK, REJECT, Costs
from minrisk._core.expression import values_of
from minrisk._core.metrics import METRICS, Events
from minrisk._core.requirements import Aim, Goal, Requirement
from minrisk._core.rows import Rows, once_for_rows
from minrisk._fitting.family import Search, Solution
from minrisk._inputs.log import Model
from minrisk._policies.chain import Chain
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stage, Stages
from minrisk._solvers.chains.moves import Confidence
from minrisk._solvers.chains.solve import Chains, Plan
from minrisk._solvers.limited.goals import Ratio
from minrisk._solvers.limited.program import Limit, Program
from minrisk._solvers.posterior.belief import believed_mean

_SHORTLIST = 3  # chains that are fitted again on believed outcomes


@dataclass(frozen=True, eq=False, kw_only=True)
class ChainSearch(Search):
    """Its steps are the models by rising price, and then declining, if that has a cost."""

    models: tuple[Model, ...]
    costs: Costs  # `error`, and any `reject`
    believes: bool

    def best(self, requirements: Sequence[Requirement] = (), aim: Aim | None = None) -> Solution | None:
        found = self._best(requirements, aim, 0.0)
        while found and aim and not aim.metric.counts:  # Dinkelbach's method, as for cuts
            rival = self._best(requirements, aim, self.family.value(found.rule, self.rows, aim.metric))
            merit = partial(self.family.merit, rows=self.rows, aim=aim)
            if rival is None or merit(rival.rule) <= merit(found.rule):
                break
            found = rival
        return found

    def _best(self, requirements: Sequence[Requirement], aim: Aim | None, level: float) -> Solution | None:
        """Aim at the numerator less `level` times the denominator."""
        # Which rows count as passed on depends on the step that comes first, so each is tried in turn.
        asks = METRICS["ask_rate"] in Goal(tuple(requirements), aim).metrics
        program = partial(self._program, requirements, aim, level)
        firsts = range(self._steps) if asks else [None]
        plans = [plan for first in firsts for plan in self._plans(partial(program, first), first)][::-1]
        if len(plans) > 1:
            judge = program(None, self._grades)
            plans = [plans[judge.best_of(np.column_stack([plan.totals for plan in plans]))]]
        return Solution(self._rule(plans[0])) if plans else None

    def meeting(self, requirements: Sequence[Requirement], aim: Aim | None) -> Solution | None:
        """A search is no quicker without limits, so it is not tried that way first."""
        return self.best(requirements, aim)

    def narrowed(self, rule: Rule) -> ChainSearch:
        kept = tuple(m for at, m in enumerate(self.models) if not at or m.name in rule.actions)
        return replace(self, models=kept, believes=False)

    @property
    def _steps(self) -> int:
        return len(self.models) + (REJECT in self.costs.roles)

    @cached_property
    def _grades(self) -> Floats:
        return np.array([self.rows.columns[model.correct] for model in self.models])

    @cached_property
    def _confidences(self) -> list[Confidence | None]:
        own = [Confidence.of(self.rows.columns[m.confidence]) if m.confidence else None for m in self.models]
        return [*own, None][: self._steps]

    def _plans(self, program_of: Callable[[Floats], Program], first: int | None) -> list[Plan]:
        """Return the best few plans; with `first`, of those that start at that step."""
        chains = Chains(self._confidences, program_of(self._grades))
        plans = chains.ranked(first)
        if not self.believes:
            return plans[:1]
        refitted = []
        for plan in [plan for plan in plans if np.isfinite(plan.cuts).all()][:_SHORTLIST] or plans[:1]:
            program = program_of(self._believed(plan))
            refitted.append(replace(chains, program=program).improved(plan) or plan)
        return refitted

    def _program(
        self,
        requirements: Sequence[Requirement],
        aim: Aim | None,
        level: float,
        first: int | None,
        believed: Floats,
    ) -> Program:
        """The objectives use the believed grades, and the limits the real ones.

        Each array has a row for stopping at each step, and then one for reaching each.
        """
        steps, models, rows, after = self._steps, len(self.models), self.rows, (first or 0) + 1

        def filled(start: int, values: Sequence[Floats | float] | Floats) -> Floats:
            found = np.zeros((2 * steps, len(rows)))
            for at, value in enumerate(values, start):
                found[at] = value * rows.weights
            return found

        events = Events(
            every=filled(0, [1.0] * steps),
            right=filled(0, self._grades),
            rejected=filled(models, [1.0] * (steps - models)),
            asked=filled(after, [1.0] * (steps - after)),
            fees=filled(steps, [values_of(model.price, rows.columns) for model in self.models]),
        )
        error, *reject = (values_of(amount, rows.columns) for amount in self.costs.cells[1][:-1])
        cost = filled(0, [*(error * (1 - believed)), *reject]) + events.fees
        objectives = [cost]
        if aim:
            above, below = aim.metric.parts(replace(events, right=filled(0, believed)))
            objectives.insert(0, aim.sign * (level * below - above))
        limits = [
            Limit(Ratio(*one.metric.parts(events)).excess(one.bound, one.is_floor), -one.margin)
            for one in requirements
        ]
        floors = [one.metric for one in requirements if one.is_floor and one.bound > 0]
        for metric in {*floors, *([aim.metric] if aim else [])}:
            limits += [] if metric.counts else Ratio(*metric.parts(events)).defined()
        return Program.of([*objectives, filled(steps, [1.0] * steps)], limits)

    def _rule(self, plan: Plan) -> Stages:
        cuts = list(plan.cuts[: [*plan.cuts, -np.inf].index(-np.inf)])
        called = [self.models[step] for step in plan.steps[: len(cuts) + 1] if step < len(self.models)]
        declining = self.costs.word(REJECT) or REJECT
        onward = [*(ASK + model.name for model in called[1:]), declining]
        stages = [
            Stage(m.name, m.confidence, (c,), (to, m.name))
            for m, c, to in zip(called, cuts, onward, strict=False)
        ]
        stages += [Stage(model.name, None, (), (model.name,)) for model in called[len(stages) :]]
        return Chain(tuple(stages)) if stages else Stages.always(declining)

    def _believed(self, plan: Plan) -> Floats:
        """Smooth each model's grades over the last confidences that decide whether it answers.

        So a strong model is still believed worse on the questions that a weak one was unsure of.
        """
        believed, scores = self._grades.copy(), [self.models[step].confidence for step in plan.steps[:-1]]
        for at, step in enumerate(plan.steps):
            if scores and step < len(believed):
                believed[step] = _smoothed(self.rows, self.models[step].correct, *scores[: at + 1][-2:])
        return believed


@once_for_rows
def _smoothed(rows: Rows, correct: str, *confidences: str | None) -> Floats:
    grades = rows.columns[correct]
    smooth = believed_mean([rows.columns[name] for name in confidences if name], grades, rows.weight)
    return smooth + np.average(grades - smooth, weights=rows.weight)
