"""A family's rules under limits across segments, or with a rule for each segment."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.metrics import Metric
from minrisk._core.requirements import Aim, Goal, Requirement
from minrisk._core.rows import Rows
from minrisk._core.segments import Segments
from minrisk._core.zoom import FEW_ROWS, condensed
from minrisk._evidence.stakes import expected_cost
from minrisk._evidence.tally import tally
from minrisk._fitting.family import Family, Search, Solution
from minrisk._fitting.segments.offers import Offers, losses, most_excess
from minrisk._fitting.segments.ways import FirstCuts, Surcharges, Ways, directions
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment, pooled as pooled_rule
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import decide_rows
from minrisk._solvers.posterior.segments import Effects, log_odds, pooled_log_odds, segment_outcomes
from minrisk._solvers.segments.blind import least_for_all
from minrisk._solvers.segments.windows import Menu, Picked, least_by_segment

_OPTIONS, _FEWEST_OPTIONS = 200_000, 1_000  # on a grid: for all the segments, and for one
_WORK = 20_000_000  # options looked at, where the search may stop short
_QUICKER = 10  # times, for a fold


def search_of(family: Family, rows: Rows, goal: Goal, quick: bool = False) -> Search:
    """Return a search that can meet a goal. A union of families leaves the segments to its members."""
    if family.choices == 1 and (family.per_segment or goal.across):
        return SegmentSearch(family, rows, quick)
    return family.search(rows, quick)


def _gap_beside(pooled: Solution, lost: float) -> float | None:
    """Return the gap of a rule that has `lost` so much against the pooled one, if that one's is known."""
    return None if pooled.gap is None else max(0.0, lost) + pooled.gap


class _OpenWays(NamedTuple):
    ways: list[Ways]
    are_alike: bool  # whether nothing is believed to set the segments apart


@dataclass(frozen=True, eq=False)
class SegmentSearch(Search):
    """It starts from the best rule for all the rows together, and moves its first cuts or its surcharges."""

    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def best(self, requirements: Sequence[Requirement] = (), aim: Aim | None = None) -> Solution | None:
        goal, family = Goal(tuple(requirements), aim), self.family
        pooled = self._pooled(goal.overall, aim)
        if not family.per_segment:
            if pooled is None or not family.broken(pooled.rule, self.rows, goal.across):
                return pooled
            found = self._checked(self._one_for_all(goal, pooled), goal)
            return self._or_paid_alone(found, goal) if family.paid_stage else found
        # A new segment cannot be held level with the others, but it can be held to what each of them is.
        start = self._pooled(goal.alone, aim) or pooled or self._pooled([], aim)
        assert start is not None
        return self._checked(self._one_for_each(goal, start), goal)

    def meeting(self, requirements: Sequence[Requirement], aim: Aim | None) -> Solution | None:
        """`best` itself sees whether they bind."""
        return self.best(requirements, aim)

    def _cached[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def _checked(self, found: Solution | None, goal: Goal) -> Solution | None:
        """A surcharge is rounded, so a row that was all but indifferent may have gone the other way."""
        if found is None or not isinstance(pooled_rule(found.rule), BayesRule):
            return found
        return None if self.family.broken(found.rule, self.rows, goal.requirements) else found

    @property
    def _segments(self) -> Segments:
        assert self.rows.segments is not None
        return self.rows.segments

    @cached_property
    def _plain(self) -> Search:
        return self.family.search(self.rows, self.quick)

    def _pooled(self, requirements: Sequence[Requirement], aim: Aim | None) -> Solution | None:
        family = self.family

        def solve() -> Solution | None:
            score = family.binned_score
            if not score or (aim and not aim.metric.is_ratio) or len(self.rows) <= FEW_ROWS:
                return self._plain.meeting(requirements, aim)
            interests = family.interests(with_baselines=False)
            if requirements or aim:
                interests.append(partial(family.can_win, requirements=requirements, aim=aim))
            few = condensed(replace(self.rows, fold=None), score, family.terms.costs, interests, [])
            return family.search(few, self.quick).meeting(requirements, aim)

        return self._cached((tuple(requirements), aim), solve)

    # The ways open to the rows

    def _open_ways(self, base: Stages | BayesRule, goal: Goal) -> _OpenWays:
        if isinstance(base, Stages):
            parts, believed, are_alike = self._cached(
                base.stages[0].score, lambda: self._sorted(str(base.stages[0].score))
            )
            ways: list[Ways] = self._cached(
                base,
                lambda: [
                    FirstCuts(self.family, part, own, self.totals, base, self.family.per_segment)
                    for part, own in zip(parts, believed, strict=True)
                ],
            )
            return _OpenWays(ways, are_alike)
        metrics = Goal((*goal.across, *goal.overall), goal.aim).metrics
        return self._cached((base, *metrics), lambda: self._surcharged(base, metrics))

    @cached_property
    def _members(self) -> list[Ints]:
        return (
            list(self._segments.members.values()) if self.family.per_segment else [np.arange(len(self.rows))]
        )

    def _sorted(self, score: str) -> tuple[list[Rows], Sequence[Floats | None], bool]:
        """Return each part in order of the score, its believed outcomes, and whether all are alike."""
        family = self.family
        rows = replace(
            self.rows, columns={name: self.rows.columns[name] for name in family.columns}, fold=None
        )
        whole = map(replace(rows, segments=None).take, self._members) if family.per_segment else [rows]
        parts = [part.take(part.columns[score].argsort()) for part in whole]
        if not family.smooths:
            return parts, [None] * len(parts), False
        odds = pooled_log_odds(parts, family.inputs)
        if not family.per_segment:
            return parts, [segment_outcomes(parts[0], odds[0], has_a_say=True)], False
        effects = Effects.of(parts, odds, 1, may_tilt=True)
        believed = [
            segment_outcomes(part, effects.moved(at, odds[at]), not effects.are_alike)
            for at, part in enumerate(parts)
        ]
        return parts, believed, effects.are_alike

    def _surcharged(self, base: BayesRule, metrics: Sequence[Metric]) -> _OpenWays:
        """A segment's own odds of each outcome go into its factors."""
        family, parts = self.family, [self.rows.take(at) for at in self._members]
        shifts, are_alike = np.zeros((len(base.factors), len(parts))), True
        predicted = [base.probabilities(part.columns) for part in parts] if family.per_segment else []
        shifted = [1] if len(shifts) == 2 else range(len(shifts))  # of two outcomes, one's odds say it all
        for outcome in shifted if predicted else ():
            effects = Effects.of(
                parts, [log_odds(each[outcome]) for each in predicted], outcome, may_tilt=False
            )
            shifts[outcome], are_alike = effects.shift, are_alike and effects.are_alike
        moves, ways = directions(family, base, self.rows, metrics), list[Ways]()
        for part, shift in zip(parts, shifts.T, strict=True):
            factors = tuple(x * float(f"{np.exp(by):.4g}") for x, by in zip(base.factors, shift, strict=True))
            rule = replace(base, factors=factors)
            ways.append(
                Surcharges(
                    family, part, rule.probabilities(part.columns) * part.weights, self.totals, rule, moves
                )
            )
        return _OpenWays(ways, are_alike)

    def _offers(self, ways: Sequence[Ways], goal: Goal) -> list[Offers]:
        key = (*ways, *goal.metrics)
        return self._cached(key, lambda: [Offers.of(each, goal, self._most) for each in ways])

    @property
    def _most(self) -> int:
        return max(_FEWEST_OPTIONS, _OPTIONS // len(self._members) // (_QUICKER if self.quick else 1))

    def _refined(
        self, offers: list[Offers], pick: Callable[[list[Offers]], Picked | None]
    ) -> tuple[list[Stages | BayesRule], float, float] | None:
        """Pick on the first grid, and then on ever finer ones about it. Return the rules, cost and gap."""
        if (picked := pick(offers)) is None:
            return None
        while (spacing := max(each.spacing for each in offers)) > 1:
            finer = [each.around(at, self._most) for each, at in zip(offers, picked.options, strict=True)]
            if (again := pick(finer)) is None:
                break
            offers, picked = finer, again
            if max(each.spacing for each in finer) >= spacing:
                break
        pairs = list(zip(offers, picked.options, strict=True))
        return [each.rule(at) for each, at in pairs], sum(each.cost[at] for each, at in pairs), picked.gap

    # One rule for all

    def _one_for_all(self, goal: Goal, pooled: Solution) -> Solution | None:
        base = pooled.rule
        if not isinstance(base, Stages | BayesRule) or (isinstance(base, Stages) and not base.stages[0].cuts):
            return None
        (ways,) = self._open_ways(base, goal).ways
        assert ways.rows.segments is not None
        members, parts = list(ways.rows.segments.members.values()), cache(ways.parts)

        def pick(offers: list[Offers]) -> Picked | None:
            (own,) = offers
            (loss,), _ = losses(offers, goal.aim, as_believed=False)
            excess = own.excess(goal.overall)
            loss[(excess > most_excess(goal.overall, [excess])[:, None]).any(axis=0)] = np.inf
            summing = cache(lambda metric, segment: own.summing(metric, parts(metric), members[segment]))
            at = least_for_all(
                loss, goal.across, len(members), lambda one, n, some: summing(one.metric, n)(some)
            )
            return None if at is None else Picked([at], 0.0)

        offers = self._offers([ways], goal)
        if (found := self._refined(offers, pick)) is None:
            return None
        (rule,), _, _ = found
        is_one_stage = isinstance(base, Stages) and len(base.stages) == 1
        if offers[0].spacing == 1 and is_one_stage and self.family.constants:  # every rule was looked at
            return Solution(rule, 0.0)
        lost = self._loss(rule, ways, goal.aim) - self._loss(base, ways, goal.aim)
        return Solution(rule, _gap_beside(pooled, lost))

    def _loss(self, rule: Rule, ways: Ways, aim: Aim | None) -> float:
        rows = ways.rows
        if aim:
            return -self.family.merit(rule, rows, aim)
        real = (rows.outcome == np.arange(len(self.totals))[:, None]) * rows.weights
        believed = real if ways.believed is None else ways.believed
        return expected_cost(decide_rows(rule, rows), rows, believed, self.family.terms)

    def _or_paid_alone(self, found: Solution | None, goal: Goal) -> Solution | None:
        """A cascade keeps its second cut, so also try the one that asks for every row, and moves that."""
        family = self.family
        alone = replace(family, inputs=family.inputs[1:])
        search = self._cached("paid alone", lambda: SegmentSearch(alone, self.rows, self.quick))
        part = alone.part_of(goal)
        if (other := search.best(part.requirements, part.aim)) is None:
            return found
        assert isinstance(other.rule, Stages)
        rule = family.from_cuts([-np.inf, np.inf, *other.rule.stages[0].cuts])
        if family.broken(rule, self.rows, goal.requirements):
            return found
        pooled = self._pooled(goal.overall, goal.aim)
        assert pooled is not None
        assert isinstance(pooled.rule, Stages)
        (ways,) = self._open_ways(pooled.rule, goal).ways
        loss, least = (self._loss(each, ways, goal.aim) for each in (rule, pooled.rule))
        if found and self._loss(found.rule, ways, goal.aim) <= loss:
            return found
        return Solution(rule, _gap_beside(pooled, loss - least))

    # A rule for each

    def _above_own_stages(self, rule: Rule) -> float:
        """Later stages keep their cuts, so only each segment's own best rule bounds what was missed."""
        family, parts = self.family.empirical, [self.rows.take(at) for at in self._members]

        def least(part: Rows) -> float:
            free = family.search(part).free
            return (tally(free.rule, part, family.terms).cost - (free.gap or 0)) * float(part.weights.sum())

        bound = self._cached("own stages", lambda: sum(map(least, parts)) / self.totals.sum())
        return float(max(0.0, round(tally(rule, self.rows, family.terms).cost - bound, 12)))

    def _one_for_each(self, goal: Goal, pooled: Solution) -> Solution | None:
        base, segments = pooled.rule, self._segments
        assert isinstance(base, Stages | BayesRule)
        ways, are_alike = self._open_ways(base, goal)
        same = BySegment(segments.column, base, dict.fromkeys(segments.members, base))
        is_fixed = isinstance(base, Stages) and not base.stages[0].cuts
        if (are_alike or is_fixed) and not self.family.broken(base, self.rows, goal.requirements):
            return Solution(same, pooled.gap, pooled.is_free)
        if is_fixed:
            return None
        offers = self._offers(ways, goal)
        is_exact = all(x.spacing == 1 for x in offers) and isinstance(base, Stages)
        windows = sum(one.across != "each" for one in goal.across)
        is_easy = windows + 2 * len(goal.overall) <= 1 or (is_exact and len(ways) <= 2 and not self.quick)
        work = np.inf if is_easy else _WORK / (_QUICKER if self.quick else 1)

        if (found := self._refined(offers, partial(_pick_for_each, goal, work))) is None:
            return None
        rules, cost, gap = found
        rule = replace(same, own=dict(zip(segments.members, rules, strict=True)))
        if is_exact and len(rules[0].stage_names) == 1:
            least = sum(each.cost.min() for each in offers)
            return Solution(rule, gap, is_free=not goal.aim and bool(cost <= least + 1e-12 * abs(least)))
        if aim := goal.aim:
            best = aim.metric.highest if aim.sign > 0 else -aim.metric.lowest
            return Solution(rule, best - self.family.merit(rule, self.rows, aim))
        if base.stage_names[1:]:
            return Solution(rule, None if self.quick else self._above_own_stages(rule))
        above_least = (cost - sum(each.least_cost for each in ways)) / self.totals.sum()
        return Solution(rule, max(0.0, round(above_least, 12)))


def _pick_for_each(goal: Goal, work: float, offers: list[Offers]) -> Picked | None:
    """Pick one of each segment's offers. A gap or a ratio is a window that all their rates must lie in."""
    windows = [one for one in goal.across if one.across != "each"]
    in_each = [one for one in goal.across if one.across == "each"]
    loss, unit = losses(offers, goal.aim, as_believed=True)
    menus, kept = [], []
    for own, lost in zip(offers, loss, strict=True):
        rates = np.array([one.rates(*own.sums(one.metric)) for one in windows]).reshape(-1, len(lost))
        allowed = np.all([lost >= 0, *(one.holds_in_each(*own.sums(one.metric)) for one in in_each)], axis=0)
        kept.append(np.flatnonzero(allowed))
        menus.append(Menu(lost, rates, own.excess(goal.overall)).take(kept[-1]))
    most = most_excess(goal.overall, [menu.excess for menu in menus])
    if (found := least_by_segment(menus, windows, most, work)) is None:
        return None
    options = [int(own[at]) for own, at in zip(kept, found.options, strict=True)]
    return Picked(options, found.gap * unit)
