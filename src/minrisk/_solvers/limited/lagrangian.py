"""Meeting requirements with a Bayes rule, by giving each a Lagrange multiplier.

As one multiplier rises, each row's cost under each action is a falling line, and the row changes action where
the lowest two cross. Sorting those crossings gives the confusion table at every value of the multiplier, so
the least that meets a requirement is a quantile of them. O(rows log rows), whatever the bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, Ints, blocks, summed, summed_each
from minrisk._core.bayes import block_rows, first_least
from minrisk._core.order import stable_order

_SWEEPS = 25
_ROUNDING = 1e-12
_APART = 1e-9  # crossings that are closer, in proportion, are one
_DEAREST = 2.0**20  # of a multiplier, over the spread of the costs


class Credit(NamedTuple):
    """A requirement holds when its (outcomes, actions) `cells`, summed over the rows, reach `least`."""

    cells: Floats
    least: float = 0.0

    def is_met_by(self, table: Floats) -> bool:
        return bool(np.vdot(table, self.cells) >= self.least - _ROUNDING * table.sum())


@dataclass(frozen=True, eq=False)
class Lagrangian:
    """Rows that each take their cheapest action, once its expected surcharge is added to its cost."""

    expected: Floats  # (actions, rows) costs
    probabilities: Floats  # (outcomes, rows)
    outcome: Ints
    weight: Floats
    _latest: dict[bytes, _Crossings] = field(default_factory=dict, init=False)

    def actions(self, surcharges: Floats) -> Ints:
        """Return each row's action under (outcomes, actions) surcharges."""
        return np.concatenate([first_least(self.net(surcharges, block)) for block in self.blocks])

    def table(self, actions: Ints) -> Floats:
        """Return the (outcomes, actions) weights of the rows' real outcomes under their actions."""
        shape = len(self.probabilities), len(self.expected)
        cell = self.outcome * np.intp(shape[1]) + actions
        return summed(cell, self.weight, shape[0] * shape[1]).reshape(shape)

    def net(self, surcharges: Floats, rows: slice) -> Floats:
        if not surcharges.any():
            return self.expected[:, rows]
        return surcharges.T @ self.probabilities[:, rows] + self.expected[:, rows]

    @property
    def blocks(self) -> list[slice]:
        return list(blocks(len(self.outcome), block_rows(len(self.expected))))

    @cached_property
    def spread(self) -> float:
        """The most that one row's action can matter."""
        return max(float(np.ptp(self.expected[:, block], axis=0).max()) for block in self.blocks) or 1.0

    def crossings(self, surcharges: Floats, cells: Floats) -> _Crossings:
        """The last are kept: another bound or margin often adds the same credit to every action."""
        cells = cells - cells.max(axis=1, keepdims=True)
        size = -cells.min() or 1.0
        key = np.concatenate([surcharges, (cells / size).round(12) + 0.0]).tobytes() + b"%.12g" % size
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = _Crossings(replace(self), surcharges, cells)  # a copy makes no cycle
        return self._latest[key]

    def gap(self, surcharges: Floats, credits: Sequence[Credit], values: Floats) -> float:
        """Bound what any rule that expects to meet the requirements could expect to save: weak duality."""
        table = summed_each(self.actions(surcharges), self.probabilities * self.weight, len(self.expected))
        spare = [np.vdot(table, credit.cells) - credit.least for credit in credits]
        return max(0.0, float(values @ spare / self.weight.sum()))


class _Moves(NamedTuple):
    """At a rising `multiplier`, some weight leaves one cell of the flat confusion table for another."""

    multiplier: Floats
    weight: Floats
    source: Ints
    target: Ints


@dataclass(frozen=True, eq=False)
class _Crossings:
    """What becomes of the rows as the multiplier of some credits rises, with other surcharges held."""

    rows: Lagrangian
    surcharges: Floats
    cells: Floats

    def least_multiplier(self, credit: Credit) -> float | None:
        """Return a short decimal just above the least multiplier that meets a requirement, if any does."""
        if credit.is_met_by(self._start):
            return 0.0
        lacking = credit.least - np.vdot(self._start, credit.cells) - _ROUNDING * self._start.sum()
        below, above, gained = self._steps
        if (at := np.searchsorted(gained, lacking)) == len(gained):
            return None
        low = max(float(below[at]), min(self.rows.spread / _DEAREST**2, above[at] / 4))
        for digits in range(1, 12):
            if low < (short := float(f"{low * (1 + 5.1 * 10.0**-digits):.{digits}e}")) < above[at]:
                return short
        return float(low + above[at]) / 2

    def table(self, multiplier: float) -> Floats:
        if not multiplier:
            return self._start
        moves, made = self._moves, slice(np.searchsorted(self._moves.multiplier, multiplier))
        left, joined = (
            summed(cell[made], moves.weight[made], self.cells.size).reshape(self.cells.shape)
            for cell in (moves.source, moves.target)
        )
        table = self._start + joined - left
        return table * (table > _ROUNDING * left)  # a cell that has been emptied holds no rounding error

    @cached_property
    def _first(self) -> Ints:
        return self.rows.actions(self.surcharges)

    @cached_property
    def _start(self) -> Floats:
        return self.rows.table(self._first)

    @cached_property
    def _moves(self) -> _Moves:
        found = zip(*(moves for block in self.rows.blocks for moves in self._moves_in(block)), strict=True)
        multiplier, *others = map(np.concatenate, found)
        order, multiplier = stable_order(multiplier)
        return _Moves(multiplier, *(each.take(order) for each in others))

    def _moves_in(self, block: slice) -> list[_Moves]:
        """Follow each row from one lowest line to the next, until it is on the steepest."""
        rows, found, kind = self.rows, list[_Moves](), np.min_scalar_type(self.cells.size)
        cost, slope = rows.net(self.surcharges, block), self.cells.T @ rows.probabilities[:, block]
        action, steepest = self._first[block].astype(np.intp), slope.max(axis=0)
        at, since = np.arange(len(action)), np.zeros(len(action))
        while not found or len(at):
            own = action * len(steepest) + at
            going = np.flatnonzero(slope.take(own) < steepest.take(at))
            at, action, own, since = at.take(going), action.take(going), own.take(going), since.take(going)
            gain = slope.take(at, axis=1) - slope.take(own)
            with np.errstate(all="ignore"):
                crossing = np.where(gain > 0, (cost.take(at, axis=1) - cost.take(own)) / gain, np.inf)
            after, since = first_least(crossing).astype(np.intp), np.maximum(crossing.min(axis=0), since)
            if not (is_near := since <= rows.spread * _DEAREST).all():
                at, action, after, since = at[is_near], action[is_near], after[is_near], since[is_near]
            cell = rows.outcome[block].take(at) * np.intp(len(cost))
            source, target = ((cell + each).astype(kind) for each in (action, after))
            found.append(_Moves(since, rows.weight[block].take(at), source, target))
            action = after
        return found

    @cached_property
    def _steps(self) -> tuple[Floats, Floats, Floats]:
        """The ends of each gap between crossings, and the most credit that has been gained by then."""
        multiplier, weight, source, target = self._moves
        gained = (weight * (self.cells.take(target) - self.cells.take(source))).cumsum()
        following = np.append(multiplier[1:], np.inf)
        last = np.flatnonzero(following > multiplier * (1 + _APART))
        return multiplier.take(last), following.take(last), np.maximum.accumulate(gained.take(last))


def multipliers(rows: Lagrangian, surcharges: Floats, credits: Sequence[Credit]) -> tuple[Floats, Floats]:
    """Return low multipliers at which the requirements hold, or else those that meet most; and their table.

    Each multiplier in turn is set to the least that meets its own requirement. Requirements that pull against
    each other would creep up on each other for ever, so later sweeps overshoot a little.
    """
    values, cells = np.zeros(len(credits)), np.array([credit.cells for credit in credits])
    best, most = (values.copy(), surcharges), -1
    for sweep in range(_SWEEPS if len(values) > 1 else 1):
        before = values.copy()
        for at, credit in enumerate(credits):
            held = np.where(np.arange(len(values)) == at, 0, values)
            crossings = rows.crossings(surcharges - np.tensordot(held, cells, 1), credit.cells)
            least = crossings.least_multiplier(credit)
            values[at] = (values[at] if least is None else least) * (1 + 0.001 * sweep**2)
            table = crossings.table(values[at])
            if (met := sum(each.is_met_by(table) for each in credits)) > most:
                best, most = (values.copy(), table), met
        if most == len(credits) or np.array_equal(before, values):
            break
    return best
