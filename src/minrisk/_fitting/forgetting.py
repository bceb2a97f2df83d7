"""How fast to forget, and how much margin to leave: both follow from what has happened so far."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from minrisk._core.estimate import Estimate, width_of
from minrisk._core.metrics import Metric
from minrisk._core.requirements import Aim, Goal, Requirement
from minrisk._core.rows import Rows
from minrisk._evidence.moments import Moments
from minrisk._evidence.rates import Rates
from minrisk._evidence.tally import tally
from minrisk._fitting.procedure import Procedure
from minrisk._fitting.segments.search import search_of
from minrisk._policies.rule import Rule
from minrisk._policies.terms import decide_rows

# In periods. The loss from noise falls as 1/h and that from staleness grows as h, so the nearest step of a
# threefold ladder loses at most 16% more than the best half-life does.
HALF_LIVES = (math.inf, 243.0, 81.0, 27.0, 9.0, 3.0, 1.0)
_KEEP_ALL = 0  # the position of the one that forgets nothing
_UNSEEN = 2  # imagined mistakes that widen an interval, as in Agresti and Coull's
_NUDGE = 0.3  # in log-odds, the step of a central difference: it moves a bound of 0.9 to 0.87 and 0.92
_SLIGHT = 0.05  # in log-odds, the largest shortfall that is overlooked: 0.895 against a floor of 0.9


class Memory(NamedTuple):
    """A half-life, and the bounds to fit to so that the requirements hold a period later."""

    half_life: float
    bounds: tuple[Requirement, ...]


@dataclass(frozen=True)
class TrackRecord:
    """What the rules of each half-life have done, on periods that came after the rows they were fitted on."""

    costs: Moments
    rates: Mapping[Metric, Rates]

    @classmethod
    def of(cls, procedure: Procedure, rules: Sequence[Rule], rows: Rows) -> TrackRecord:
        family, metrics = procedure.family, procedure.goal.metrics
        # While the past is short, the long half-lives share one rule.
        distinct = {id(rule): rule for rule in rules}
        paid = {key: family.terms.charge(decide_rows(rule, rows), rows) for key, rule in distinct.items()}
        marked = {key: family.marked(rule, rows) for key, rule in distinct.items() if metrics}
        rates = {metric: Rates.of(metric, [marked[id(rule)] for rule in rules]) for metric in metrics}
        return cls(Moments.of((paid[id(rule)] for rule in rules), rows), rates)

    def __add__(self, other: TrackRecord) -> TrackRecord:
        rates = {metric: own + other.rates[metric] for metric, own in self.rates.items()}
        return TrackRecord(self.costs + other.costs, rates)

    def choice(self, goal: Goal, multipliers: Sequence[float]) -> Memory:
        """Return the half-life that has done best, among those that have kept to the requirements.

        To forget, it must have beaten keeping everything beyond noise. If none has kept to them, take the
        nearest, and fit as far inside each bound as it has fallen outside. The `multipliers` are the
        requirements' `shadow_prices`.
        """
        shortfalls = [
            [shortfall(one, self.rates[one.metric].value(at)) for one in goal.requirements]
            for at in range(len(HALF_LIVES))
        ]
        feasible = [at for at, each in enumerate(shortfalls) if not any(each)]
        gains = {at: self._net_gain(at, goal, multipliers) for at in feasible}
        if _KEEP_ALL in gains:
            gains = {at: gain for at, gain in gains.items() if at == _KEEP_ALL or (gain.low or 0) > 0}
        if gains:
            return Memory(HALF_LIVES[max(gains, key=lambda at: gains[at].mean or 0)], goal.requirements)
        nearest = min(range(len(shortfalls)), key=lambda at: sum(shortfalls[at]))
        return Memory(
            HALF_LIVES[nearest], tuple(map(_tightened, goal.requirements, shortfalls[nearest], strict=True))
        )

    def _net_gain(self, at: int, goal: Goal, multipliers: Sequence[float]) -> Estimate:
        """Return a half-life's gain over keeping everything, in the Lagrangian of the goal.

        A rule that happens to fall a little short of a bound is cheaper for that alone, so it is charged the
        shadow price of the difference in its rate.
        """
        if at == _KEEP_ALL:
            return Estimate(0.0)
        parts = [self._gain(at, goal.aim)]
        for one, multiplier in zip(goal.requirements, multipliers, strict=True):
            if multiplier:
                parts.append(self.rates[one.metric].lead(at, _KEEP_ALL).scaled(multiplier))
        mean = sum(part.mean or 0 for part in parts)
        half_width = math.hypot(*(width_of(part) / 2 for part in parts))
        return Estimate(mean, mean - half_width, mean + half_width)

    def _gain(self, at: int, aim: Aim | None) -> Estimate:
        """Return a half-life's gain over keeping everything: in the aim's metric, or else in cost per row."""
        if aim:
            return self.rates[aim.metric].gain(aim, at, _KEEP_ALL)
        # Two rules differ on few rows, and the costly mistakes among those are rare and may not have come
        # yet. So add the variance of a few more of the costliest.
        costs, dearest = self.costs, float(self.costs.highest[1:].max())
        unseen_variance = _UNSEEN * dearest**2 * costs.products[0, 0] / costs.units / costs.sums[0] ** 2
        return costs.mean(_KEEP_ALL, at, float(unseen_variance))


def shadow_prices(procedure: Procedure, rows: Rows) -> list[float]:
    """Return what a higher rate of each requirement is worth: the slope of the best rule's cost at its bound.

    It is negative for a cap, and 0 for a bound that does not bind or is across segments.
    Under an aim it is in that metric.
    """
    family, goal, found = procedure.family, procedure.goal, []
    search = search_of(family, rows, goal, quick=True)
    for one in goal.requirements:
        if one.across:
            found.append(0.0)
            continue
        others = [other for other in goal.requirements if other != one]
        ends = (search.meeting([*others, _tightened(one, by)], goal.aim) for by in (-_NUDGE, 0, _NUDGE))
        rules = [each.rule for each in ends if each]
        rates = [family.value(rule, rows, one.metric) for rule in rules]
        losses = [
            -family.merit(rule, rows, goal.aim) if goal.aim else tally(rule, rows, family.terms).cost
            for rule in rules
        ]
        moves = len(set(rates)) > 1 and rates[0] != rates[-1] and all(map(math.isfinite, rates + losses))
        found.append(max(0.0, losses[-1] - losses[0]) / (rates[-1] - rates[0]) if moves else 0.0)
    return found


def shortfall(requirement: Requirement, rate: Estimate) -> float:
    """Return how far a rate lies outside a bound in log-odds, or 0 if that is slight or within noise."""
    if requirement.across:  # a limit across segments cannot be judged from the overall rate
        return 0.0
    nearest = rate.high if requirement.is_floor else rate.low
    if rate.mean is None or nearest is None or requirement.is_met_by(nearest):
        return 0.0
    beyond = abs(_log_odds(rate.mean, requirement.metric) - _log_odds(requirement.bound, requirement.metric))
    return beyond if beyond > _SLIGHT else 0.0


def _log_odds(rate: float, metric: Metric) -> float:
    """Return the log-odds of a rate within its range; or its logarithm, if the metric has no upper limit."""
    above = math.log(min(max(rate - metric.lowest, 1e-9), 1e300))
    return above - (math.log(max(1 - rate, 1e-9)) if metric.highest == 1 else 0)


def _tightened(requirement: Requirement, by: float) -> Requirement:
    """Move a bound to the stricter side, by so much on the scale of `_log_odds`."""
    lowest, bound = requirement.metric.lowest, requirement.bound
    moved = (bound - lowest) * math.exp(by if requirement.is_floor else -by)
    if requirement.metric.highest == 1:  # the odds are now moved / (1 - bound): turn them back into a rate
        moved *= (1 - lowest) / (1 - bound + moved)
    return replace(requirement, bound=float(f"{lowest + moved:.4g}")) if by else requirement
