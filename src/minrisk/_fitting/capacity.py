"""What capacity is worth: the expected cost of the policy refitted at each level of a cap."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.metrics import REJECT_RATE, Events
from minrisk._core.requirements import Requirement
from minrisk._core.rows import Rows
from minrisk._evidence.stakes import expected_cost
from minrisk._fitting.family import Search
from minrisk._fitting.figures import CapacityDetails
from minrisk._fitting.procedure import Procedure
from minrisk._policies.bayes import BayesRule
from minrisk._policies.rule import Rule
from minrisk._policies.terms import decide_rows, mean_prices

_LEVELS, _GUARANTEED_LEVELS = 25, 9  # on the curve: a guarantee takes far longer to refit
_GROWTH = (1.5, 2)  # of a team


class _Refit(NamedTuple):
    cost: float
    used: float


class Wider(NamedTuple):
    """A wider cap on reviews: the share of rows that it adds to them, and the expected saving per row."""

    cap: float
    added: float
    saving: float


@dataclass(frozen=True, eq=False)
class Capacity:
    """A cap on reviews, asks or spend; the `most` that a rule could use; and what is `enough` not to bind."""

    procedure: Procedure
    rows: Rows
    believed: Floats
    cap: Requirement
    most: float
    enough: float
    step: float | None = None  # where the rule next uses more, if that is well past the cap
    wider: tuple[Wider, ...] = ()  # for a Bayes rule, which is quick to refit

    @classmethod
    def of(cls, procedure: Procedure, rule: Rule, rows: Rows) -> tuple[Capacity, CapacityDetails] | None:
        """Take the cap that is most nearly used up, and find what one more unit saves once paid for."""
        family, goal = procedure.family, procedure.goal
        caps = [one for one in goal.requirements if one.metric.capacity and not one.is_floor]
        if (
            goal.aim
            or procedure.is_by_segment
            or not caps
            or (believed := family.believed(rule, rows)) is None
        ):
            return None
        used = dict(zip(caps, family.samples(rule, rows, [one.metric for one in caps]), strict=True))
        cap = max(caps, key=lambda one: used[one].rate / one.bound if one.bound else 1)
        fees = sum(mean_prices(family.terms.prices, list(rule.stage_names), rows).values())
        events = replace(Events.of_table(family.terms.costs), asked=1.0, fees=fees)
        if not (most := float(np.max(cap.metric.numerator(events)))):
            return None
        search = family.search(rows, quick=True)
        uncapped = search.best(_others(procedure, cap))
        enough = search.value(uncapped.rule, cap.metric) if uncapped else most
        found = cls(procedure, rows, believed, cap, most, enough)
        worth: float | None = 0.0
        if enough > cap.bound or goal.guarantee:  # whose margin may bind where the cap itself would not
            worth, step = found._worth(search, used[cap].rate)
            has_team = cap.metric is REJECT_RATE and isinstance(rule, BayesRule)
            found = replace(found, step=step, wider=found._wider(search) if has_team else ())
        return found, {"metric": cap.metric.name, "cap": cap.bound, "worth": worth, "enough": enough}

    def _worth(self, search: Search, used_now: float) -> tuple[float | None, float | None]:
        """Return the saving per unit that a refit really uses, and the `step`.

        On a sample the cost falls in steps, so the slope is taken from a fifth below the cap to a fifth
        above, and over at least 20 rows either way. Where the lower level cannot be met it starts at the cap.
        Where scores tie, the upper level rises until the rule takes in more rows.
        """
        cap, refit = self.cap.bound, partial(self._refit, search)
        reach = max(cap / 5, self.most * min(0.1, 20 / self.rows.size))
        is_slow = self.procedure.guarantee is not None  # to refit, so fewer levels are tried
        level, step = cap + reach, None
        before, after = refit(max(0.0, cap - reach)) or refit(cap), refit(level)
        while after and after.used < used_now + reach / 4 and level < self.enough:
            level += max(reach, level / (2 if is_slow else 10))
            after = refit(level)
            step = after.used if after and after.used > cap else None
        if before is None or after is None:
            return None, None
        # Tied rows may also be swapped for others. That saves without adding, so the mean saving is a limit.
        starts = [at for at in (before, None if is_slow else refit(0.0)) if at and at.used < after.used]
        slopes = [(at.cost - after.cost) / (after.used - at.used) for at in starts]
        return max(0.0, min(slopes, default=0.0)), step

    def _wider(self, search: Search) -> tuple[Wider, ...]:
        """Refit for larger teams, up to one that is enough. Leave out any that would review no more."""
        cap, found = self.cap.bound, list[Wider]()
        if self.enough <= cap or (now := self._refit(search, cap)) is None:
            return ()
        start = cap or self.enough / 10
        for level in sorted({self.enough, *(min(self.enough, start * x) for x in _GROWTH)}):
            then = self._refit(search, level)
            if then and then.used - now.used > (found[-1].added if found else 0):
                found.append(Wider(level, then.used - now.used, now.cost - then.cost))
        return tuple(found)

    def curve(self) -> dict[float, float]:
        """Return the expected cost less that at the cap, by level: from none to a little past enough."""
        top = min(self.most, 1.25 * max(self.cap.bound, self.enough)) or self.most
        levels = np.linspace(0, top, _GUARANTEED_LEVELS if self.procedure.guarantee else _LEVELS).tolist()
        levels = sorted({self.cap.bound, min(top, self.enough), *levels})
        search = self.procedure.family.search(self.rows, quick=True)
        costs = {at: found.cost for at in levels if (found := self._refit(search, at))}
        now = costs.setdefault(self.cap.bound, 0.0)
        return {level: cost - now for level, cost in costs.items()}

    def _refit(self, search: Search, level: float) -> _Refit | None:
        procedure, family = self.procedure, self.procedure.family
        requirements = (*_others(procedure, self.cap), replace(self.cap, bound=level))
        found = replace(procedure, goal=replace(procedure.goal, requirements=requirements)).met(search)
        if found is None:
            return None
        cost = expected_cost(decide_rows(found.rule, self.rows), self.rows, self.believed, family.terms)
        return _Refit(cost, search.value(found.rule, self.cap.metric))


def _others(procedure: Procedure, cap: Requirement) -> list[Requirement]:
    return [one for one in procedure.goal.requirements if one.metric is not cap.metric or one.is_floor]
