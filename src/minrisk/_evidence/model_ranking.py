"""Models ranked by held-out cost on the same folds, with intervals that allow for picking the winner."""

from collections.abc import Mapping
from dataclasses import dataclass

lazy from scipy.special import stdtrit

from minrisk._core.estimate import Estimate
from minrisk._core.rows import Rows
from minrisk._evidence.held_out import HeldOut
from minrisk._policies.terms import Terms


@dataclass(frozen=True, eq=False)
class Contenders:
    """Models that each have one column of scores, on the rows that their policies were fitted on."""

    names: tuple[str, ...]  # the best first
    everyone: tuple[str, ...]  # with any that could not meet the requirements
    rows: Rows
    terms: Terms
    falling: tuple[str, ...] = ()  # the scores that `rows` hold negated


@dataclass(frozen=True)
class ModelRanking:
    """Held-out costs, the cheapest first, and how much more each is than the cheapest.

    The intervals of `differences` hold together, for every pair of models and so whichever one wins.
    `saving` is the baseline's cost less the winner's.
    """

    costs: dict[str, Estimate]
    differences: dict[str, Estimate]
    saving: Estimate


def ranked(held: HeldOut, dearest: Mapping[str, float]) -> ModelRanking:
    """Rank the first procedures, which are the models in `dearest`; any after them is the baseline.

    Ties go to the model that is listed first.
    """
    names, units = list(dearest), held.moments.units if held.moments else 0
    order = sorted(range(len(names)), key=lambda at: held.excess(at, 0).mean or 0)
    pairs, best = max(1, len(names) * (len(names) - 1) // 2), order[0]
    return ModelRanking(
        {names[at]: held.cost(at, dearest[names[at]]) for at in order},
        {names[at]: _widened(held.excess(at, best), pairs, units) for at in order},
        _widened(held.excess(len(names), best), len(names), units)
        if held.size > len(names)
        else Estimate(None),
    )


def is_noise(difference: Estimate) -> bool:
    """Tell whether a difference that was found to be 0 or more may well be none."""
    return difference.low is None or difference.low <= 0


def _widened(estimate: Estimate, comparisons: int, units: int) -> Estimate:
    """Stretch a 95% Student interval so that this many of them hold at once (Bonferroni)."""
    mean, low, high = estimate.mean, estimate.low, estimate.high
    if mean is None or low is None or high is None:
        return estimate
    factor = float(stdtrit(units - 1, 1 - 0.025 / comparisons) / stdtrit(units - 1, 0.975))
    return Estimate(mean, mean - factor * (mean - low), mean + factor * (high - mean))
