"""The walk forward: fit on the periods whose labels have arrived, and pay for the next, again and again."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.errors import InputError, option
from minrisk._core.periods import Timeline
from minrisk._core.progress import progress
from minrisk._core.rows import Rows
from minrisk._evidence.held_out import Fitter, Refits
from minrisk._evidence.splitters import Split, WalkForward
from minrisk._fitting.forgetting import HALF_LIVES, Memory, TrackRecord, shadow_prices
from minrisk._fitting.history import History, faded, weights_by_age
from minrisk._fitting.procedure import Procedure
from minrisk._policies.rule import Rule

_STALE = 0.1  # a half-life that is only being tried is refitted once this share of its weight is new


@dataclass(frozen=True, eq=False)
class Walk:
    """A `Trial` in time. Every half-life is tried on each period, and the best so far is the one played."""

    procedure: Procedure
    timeline: Timeline
    dealt: Rows  # with their periods for folds
    splits: Sequence[Split]
    history: History

    @classmethod
    def of(cls, procedure: Procedure, rows: Rows, timeline: Timeline) -> Walk:
        dealt, splits = WalkForward(timeline).split(rows)
        if procedure.guarantee:
            procedure.guarantee.check(rows)
            if across := procedure.goal.across:
                raise InputError(
                    f"{option('guarantee')} cannot cover {across[0]} with {option('time')}, because the walk "
                    "forward could not withdraw it. Leave one of them out."
                )
        return cls(procedure, timeline, dealt, splits, History.of(procedure, dealt))

    @property
    def chosen(self) -> Mapping[int, Memory]:
        """The choice, by how many periods are known."""
        return self._tried[0]

    @property
    def record(self) -> TrackRecord:
        return self._tried[1]

    @cached_property
    def _tried(self) -> tuple[dict[int, Memory], TrackRecord]:
        """Try the half-lives period by period, and return `chosen` and the final `record`."""
        goal, sizes = self.procedure.goal, np.bincount(self.timeline.position)
        chosen, record = {0: Memory(math.inf, goal.requirements)}, None
        latest: dict[float, tuple[int, Rule]] = {}  # by half-life: the periods then known, and its last fit
        priced_at, multipliers = 0, list[float]()  # found again each time that the known periods double
        with progress("Walking forward") as update:
            for at in range(len(self.timeline)):
                if known := self.timeline.known(at):
                    self._refit_stale(latest, sizes[:known])
                    if goal.requirements and known >= 2 * priced_at:
                        priced_at = known
                        multipliers = shadow_prices(self.procedure, self._past(known, math.inf))
                    rules = [latest.get(half_life, latest[math.inf])[1] for half_life in HALF_LIVES]
                    this = TrackRecord.of(self.procedure, rules, self.history.period(at))
                    record = this if record is None else record + this
                chosen[at + 1] = record.choice(goal, multipliers) if record else chosen[0]
                update(at + 1, len(self.timeline))
        assert record is not None
        return chosen, record

    def _refit_stale(self, latest: dict[float, tuple[int, Rule]], sizes: Ints) -> None:
        """Bring `latest` up to date, given the size of each period that is known."""
        known = len(sizes)
        for half_life in HALF_LIVES:
            if known <= half_life < math.inf:  # it has yet to forget much, and shares the rule that keeps all
                continue
            weight = self.weights(known, half_life) * sizes
            known_then = latest[half_life][0] if half_life in latest else 0
            if weight[known_then:].sum() > _STALE * weight.sum():
                latest[half_life] = known, self.procedure.rule(self._past(known, half_life))

    def weights(self, known: int, half_life: float) -> Floats:
        return weights_by_age(known, half_life, is_even=self.procedure.guarantee is not None)

    def _past(self, known: int, half_life: float) -> Rows:
        return self.history.past(self.weights(known, half_life))

    def with_bounds(self, chosen: Memory) -> Procedure:
        """Return the procedure with the chosen bounds in place of its requirements."""
        return replace(self.procedure, goal=replace(self.procedure.goal, requirements=chosen.bounds))

    def remembered(self, rows: Rows, half_life: float) -> Rows:
        """Return all the rows, weighted as a policy for the period to come sees them."""
        return faded(rows, self.weights(len(self.timeline), half_life)[self.timeline.position])

    @property
    def memories(self) -> list[Memory]:
        """The choice for the next period; then fallbacks, with the given bounds and longer half-lives."""
        best, bounds = self.chosen[len(self.timeline)], self.procedure.goal.requirements
        longer = [Memory(each, bounds) for each in reversed(HALF_LIVES) if each >= best.half_life]
        found = list(dict.fromkeys([best, *longer]))
        return [each for each in found if self._keeps_two_outcomes(each.half_life)] or found

    def _keeps_two_outcomes(self, half_life: float) -> bool:
        """Whether the rows that a half-life remembers have more than one outcome, as a fit needs."""
        outcome = self._past(len(self.timeline), half_life).outcome
        return bool(outcome.min() < outcome.max())

    # As a `Trial`

    @cached_property
    def rows(self) -> Rows:
        """The rows that are paid for, in order of period."""
        order = self.timeline.position.argsort(kind="stable")
        return self.dealt.take(order[self.timeline.position[order] >= self.splits[0].judged])

    @property
    def few(self) -> Rows:
        return self.rows

    @cached_property
    def frozen(self) -> Rule:
        """The rule of someone who fits once, at the start of the walk."""
        return self.procedure.rule(self._past(len(self.splits[0].fitted), math.inf))

    def refits(self, rule: Rule, others: Sequence[tuple[Fitter, Rule]]) -> list[Refits]:
        """Refit the procedure before each period, and its baselines on the same faded rows."""
        played = Refits(rule, {}, is_forward=True)
        found = [Refits(whole, {}, is_forward=True) for _, whole in others]
        with progress("Backtesting") as update:
            for done, (judged, chosen, seen) in enumerate(self._steps(), 1):
                played.by_fold[judged] = self._played(chosen, seen)
                for (fitter, _), refits in zip(others, found, strict=True):
                    refits.by_fold[judged] = fitter(seen)
                update(done, len(self.splits))
        return [played, *found]

    def beside(self, fitter: Fitter, rule: Rule) -> Refits:
        return Refits(rule, {judged: fitter(seen) for judged, _, seen in self._steps()}, is_forward=True)

    def _steps(self) -> Iterator[tuple[int, Memory, Rows]]:
        """Yield each period that is paid for, what was chosen for it, and the rows that it is fitted on."""
        for split in self.splits:
            chosen = self.chosen[len(split.fitted)]
            yield split.judged, chosen, self._past(len(split.fitted), chosen.half_life)

    def _played(self, chosen: Memory, rows: Rows) -> Rule:
        """Return the rule that meets the chosen bounds; or if none does, the procedure's own."""
        is_tightened = chosen.bounds != self.procedure.goal.requirements
        if is_tightened and (found := self.with_bounds(chosen).attempt(rows)):
            return found.rule
        return self.procedure.rule(rows)
