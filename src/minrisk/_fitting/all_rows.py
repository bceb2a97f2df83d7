"""A Bayes rule that was fitted on a sample of an engine's rows takes its cap and its cost from them all."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minrisk._core.estimate import Estimate
from minrisk._core.requirements import Goal
from minrisk._core.types import Prior
from minrisk._evidence.assessment import Assessment, assess
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._fitting.family import Family, Solution
from minrisk._fitting.figures import Baseline
from minrisk._fitting.procedure import Procedure
from minrisk._inputs.labelled import Labelled
from minrisk._inputs.sampled import Sampled
from minrisk._policies.bayes import BayesRule
from minrisk._policies.policy import Policy


class Cap(NamedTuple):
    """Some actions may have at most a share of the weight."""

    actions: list[str]
    share: float

    @classmethod
    def of(cls, family: Family, goal: Goal) -> Cap | None:
        """Return the goal as one cap, if it is no more. A floor on some actions is a cap on the others."""
        if len(goal.requirements) != 1 or goal.aim or goal.guarantee or goal.across or family.per_segment:
            return None
        (one,) = goal.requirements
        if not one.metric.is_ratio or one.metric.is_balanced:
            return None
        counted, every = family.cells(one.metric)
        if (every != 1).any() or (counted != counted[0]).any() or not 0 < counted[0].sum() < counted.shape[1]:
            return None
        capped = (counted[0] == 0) == one.is_floor
        actions = [
            action for action, is_capped in zip(family.terms.costs.actions, capped, strict=True) if is_capped
        ]
        return cls(actions, 1 - one.bound if one.is_floor else one.bound)


def met_on_all(
    solution: Solution, procedure: Procedure, read: Labelled, prior: Prior | None
) -> tuple[Solution, list[Diagnostic]]:
    """Meet a single cap on all the rows, if these are a sample. Other requirements earn a warning."""
    goal = procedure.goal
    if not isinstance(read, Sampled) or not goal.requirements or goal.guarantee:
        return solution, []
    if cap := Cap.of(procedure.family, goal):
        return _capped(solution, cap, read, prior), []
    return solution, [Diagnostic("met_on_sample", tuple(map(str, goal.requirements)))]


def assessed_on_all(policy: Policy, read: Labelled, prior: Prior | None) -> Assessment | None:
    """Judge a policy on all the rows, if these are a sample.

    So many rows are as good as new to a calibration and a multiplier.
    """
    return assess(policy, read.decided(policy), prior) if isinstance(read, Sampled) else None


def _capped(solution: Solution, cap: Cap, read: Sampled, prior: Prior | None) -> Solution:
    """Keep the calibration, and take the multiplier again."""
    rule = solution.rule
    assert isinstance(rule, BayesRule)
    is_capped = np.isin(rule.actions, cap.actions).astype(np.float64)
    free, guess = rule.surcharged(-np.array(rule.surcharges)), float(np.max(rule.surcharges))
    deployed = free.flipped(read.falling).reading(read.ranks)
    multiplier = read.multiplier(deployed, cap.actions, cap.share, guess, prior)
    return Solution(free.surcharged(multiplier * is_capped), is_free=not multiplier)


def baselines_on_all(baselines: Mapping[str, Baseline], cost: Estimate) -> dict[str, Baseline]:
    """Give each baseline the policy's cost on all the rows plus its own saving, which the sample pairs."""

    def moved(saving: Estimate) -> Estimate:
        if saving.mean is None or cost.mean is None:
            return Estimate(None)
        mean, ends = cost.mean + saving.mean, []
        for side, first, second in ((-1, cost.low, saving.low), (1, cost.high, saving.high)):
            if first is not None and second is not None:
                ends.append(mean + side * math.hypot(first - cost.mean, second - saving.mean))
        return Estimate(mean, *ends)

    return {name: replace(each, cost=moved(each.saving)) for name, each in baselines.items()}
