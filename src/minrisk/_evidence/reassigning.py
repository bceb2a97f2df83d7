"""What a refit would save, judged from sums alone: the rows at one end of an action are given another.

The rows are summed by action and by band of the first score. For cuts, such a move shifts a cut to the edge
of a band. For other rules it is only one of the things that a refit can do, so the saving is a low estimate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk._core.arrays import Floats, Ints, summed
from minrisk._core.estimate import Estimate
from minrisk._core.metrics import METRICS, Metric
from minrisk._evidence.gauges import SLIGHT, Panel
from minrisk._evidence.marked import Marked
from minrisk._evidence.splitters import RandomFolds
from minrisk._inputs.decided import DecidedRows
from minrisk._policies.chain import Chain
from minrisk._policies.stages import Stages

_MOST_ACTIONS = 12  # the work grows with their square
_MOST_MOVES = 3
_FOLDS = 5
_CROWDED = 0.2  # of the rows, where the fitted ones gave each band 0.05
_LIKELY = 1.645  # standard errors: one-sided, at 5%
_COST, _SQUARES, _WEIGHT, _METRICS = range(4)  # the sums; each metric has a numerator and a denominator


@dataclass(frozen=True, eq=False)
class Reassigning:
    """`by_period` has the labelled rows. A window is a slice of those periods."""

    panel: Panel
    by_period: Sequence[DecidedRows]

    @classmethod
    def of(cls, panel: Panel, by_period: Mapping[int, DecidedRows]) -> Reassigning | None:
        is_possible = by_period and 1 < len(panel.policy.actions) <= _MOST_ACTIONS
        return cls(panel, list(by_period.values())) if is_possible else None

    def would_help(self, window: slice) -> bool:
        """Whether a move would have beaten the policy by more than a trifle, and likely not by luck."""
        sums = self._sums[window].sum(axis=0)
        now, then = _totals(sums, self._staying), _totals(sums, self._best(sums, restores=False))
        if self.panel.goal.aim:
            return bool(self._objective(then) < self._objective(now) - SLIGHT * abs(self._objective(now)))
        gain = now[_COST] - then[_COST] - SLIGHT / 2 * abs(now[_COST])
        return bool(gain > _LIKELY * then[_SQUARES] ** 0.5)

    def saving(self, window: slice, restores: bool) -> Estimate:
        """Return the saving per row, cross-validated. With `restores`, a move must meet the requirements."""
        folds = self._folds(window)
        whole, held = folds.sum(axis=0), np.zeros(folds.shape[1])
        for fold in folds:
            held += _totals(fold, self._best(whole - fold, restores))
        mean = float(_totals(whole, self._staying)[_COST] - held[_COST]) / float(held[_WEIGHT])
        reach = 1.96 * float(held[_SQUARES] ** 0.5 / held[_WEIGHT])
        return Estimate(mean, mean - reach, mean + reach)

    def is_rough(self, window: slice) -> bool:
        """Whether a refit may save much more: it is more than a move of cuts, or a band is crowded."""
        rule, by_band = self.panel.policy._rule, self._sums[window, _WEIGHT].sum(axis=(0, 1, 3))
        is_cuts = isinstance(rule, Stages) and len(rule.stages) == 1
        return not is_cuts or bool(by_band.max() > _CROWDED * by_band.sum())

    def _folds(self, window: slice) -> Floats:
        """Deal out the periods in turn; or if they are few, their rows at random."""
        if len(sums := self._sums[window]) >= _FOLDS:
            return np.array([sums[at::_FOLDS].sum(axis=0) for at in range(_FOLDS)])
        found = np.zeros((_FOLDS, *sums.shape[1:]))
        for decided in self.by_period[window]:
            places = replace(decided.rows, columns={"at": np.arange(float(len(decided.rows)))})
            dealt = RandomFolds(0).split(places)[0]  # which may part a condensed row, so its place goes along
            taken = decided.take(dealt.columns["at"].astype(np.intp))
            taken = replace(taken, rows=replace(dealt, columns=taken.rows.columns))
            for fold in range(_FOLDS):
                found[fold] += self._summed(taken.take(np.asarray(dealt.fold) % _FOLDS == fold))
        return found

    @cached_property
    def _sums(self) -> Floats:
        return np.array(list(map(self._summed, self.by_period)))

    def _summed(self, decided: DecidedRows) -> Floats:
        """Return (sums, action taken, band, action instead)."""
        rows, terms, rule = decided.rows, decided.terms, self.panel.policy._rule
        actions, bands = self._staying.shape
        cell = decided.decisions.codes.astype(np.intp) * bands + self.panel.band(decided)
        paid, found = terms.charge(decided.decisions, rows), []
        for action in range(actions):
            instead = self._instead(decided, action)
            cost = terms.charge(instead.decisions, rows)
            parts = map(Marked.under(rule, instead).parts, self._metrics) if self._metrics else ()
            sides = [side * rows.weights for pair in parts for side in pair]
            figures = cost * rows.weights, (cost - paid) ** 2 * rows.squares, rows.weights, *sides
            found.append([summed(cell, each, actions * bands).reshape(actions, bands) for each in figures])
        return np.moveaxis(np.array(found), 0, -1)

    @cached_property
    def _metrics(self) -> list[Metric]:
        """Those of the goal, the aim's last. mcc is no ratio, so a like metric stands in."""
        goal = replace(self.panel.goal, requirements=tuple(self.panel.goal.overall))
        return [metric if metric.is_ratio else METRICS["balanced_accuracy"] for metric in goal.metrics]

    def _instead(self, decided: DecidedRows, action: int) -> DecidedRows:
        """Give every row one action. In a chain, it must pay its way to the model that answers."""
        rule, taken = self.panel.policy._rule, decided.decisions
        reached = taken.reached
        if isinstance(rule, Chain) and rule.actions[action] in rule.stage_names:
            last = rule.stage_names.index(rule.actions[action])
            reached = {s: np.full(len(taken.codes), at <= last) for at, s in enumerate(rule.stage_names)}
        return replace(
            decided, decisions=replace(taken, codes=np.full_like(taken.codes, action), reached=reached)
        )

    @cached_property
    def _staying(self) -> Ints:
        """(actions, bands): the action that each cell has now."""
        actions, bands = len(self.panel.policy.actions), len(self.panel.policy._bands) + 1
        return np.arange(actions).repeat(bands).reshape(actions, bands)

    def _best(self, sums: Floats, restores: bool) -> Ints:
        """Make the best move until none helps. A requirement must hold, or at least get no worse."""
        given, (actions, bands) = self._staying.copy(), self._staying.shape
        excused = 0.0 if restores else self._shortfalls(_totals(sums, given))[:, None]
        for _ in range(_MOST_MOVES):
            change = sums - np.take_along_axis(sums, given[None, ..., None], -1)
            # A move gives one action's lowest bands, or its highest, to another. Column 0 is no move.
            ends = np.stack([change.cumsum(axis=2), change[:, :, ::-1].cumsum(axis=2)], axis=1)
            totals = _totals(sums, given)[:, None] + np.insert(ends.reshape(len(sums), -1), 0, 0, axis=1)
            short = np.maximum(0, self._shortfalls(totals) - excused).sum(axis=0).round(9)
            unknown = np.isnan(totals[_COST])  # a price that was never paid may not be in the log
            best = int(np.lexsort((self._objective(totals), short, unknown))[0])
            if best == 0:
                break
            is_top, action, last, to = np.unravel_index(best - 1, (2, actions, bands, actions))
            given[action, slice(bands - 1 - last, None) if is_top else slice(last + 1)] = to
        return given

    def _rates(self, totals: Floats) -> Floats:
        above, below = totals[_METRICS::2], totals[_METRICS + 1 :: 2]
        return np.divide(above, below, out=np.zeros_like(above), where=below > 0)

    def _shortfalls(self, totals: Floats) -> Floats:
        pairs = zip(self.panel.goal.overall, self._rates(totals), strict=False)
        found = [np.maximum(0, (rate - one.bound) * (-1 if one.is_floor else 1)) for one, rate in pairs]
        return np.array(found).reshape(len(found), *totals.shape[1:])

    def _objective(self, totals: Floats) -> Floats:
        aim = self.panel.goal.aim
        return -aim.sign * self._rates(totals)[-1] if aim else totals[_COST]


def _totals(sums: Floats, given: Ints) -> Floats:
    """Return each sum over all the cells, when each takes the action that it is `given`."""
    return np.take_along_axis(sums, given[None, ..., None], -1).sum(axis=(1, 2, 3))
