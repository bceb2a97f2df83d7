"""Which cuts of a cascade can still win under limits: its Lagrangian relaxation, on a grid.

Add each limit's total to the cost, times any multiplier of 0 or more. A policy that keeps the limits and is
as good as one in hand then has a sum no greater than a known figure, and the bounds of the cascade with no
limits say where such policies lie. The multipliers are the best on the grid, but any would lose no optimum.
"""

import math
from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.pairs import ABOVE, ASKED_ABOVE, ASKED_BELOW, BELOW
from minrisk._solvers.cascade.bounds import live_bins, on_edges
from minrisk._solvers.cascade.grid import ScoreBins, summed_on
from minrisk._solvers.cascade.moves import ROUNDING
from minrisk._solvers.limited.program import Found, Program

_FEWEST_BINS, _MOST_BINS = 128, 256  # on each score
_SWEEPS = 3  # over all the multipliers
_STEPS = 30  # in the search for one of them
_FAVOURED = 3  # positions of the second cut, from which to start


@dataclass(frozen=True, eq=False)
class Relaxed:
    program: Program
    bins: tuple[ScoreBins, ScoreBins]  # of positions, where the cascade's own solver has scores
    multipliers: Floats  # by total: 1 for the first objective, and 0 for the others
    seconds: list[int]  # the few positions of the second cut that they favour

    @classmethod
    def of(cls, program: Program, first: Ints, second: Ints, firsts: Ints, seconds: Ints) -> Relaxed:
        """Entries lie at places `first` and `second`. `firsts` and `seconds` are the positions left."""
        size = min(max(math.isqrt(len(first)) // 2, _FEWEST_BINS), _MOST_BINS)
        rows, columns = _bins(first, firsts, size), _bins(second, seconds, size)
        priced = [0, *range(len(program.tolerance), len(program.values))]  # the cost, and the limits
        shape = len(rows.least), len(columns.least)
        dual = _Dual(*_edge_totals(program.values[priced], rows.bin, columns.bin, shape), program.most)
        multipliers = np.zeros(len(program.values))
        multipliers[priced] = dual.multipliers()
        favoured = columns.least[dual.favoured(multipliers[priced])]
        return cls(program, (rows, columns), multipliers, favoured.astype(np.intp).tolist())

    def live(self, rival: Found) -> tuple[Bools, Bools]:
        """Mark the positions on each score where an allowed policy that is as good as the rival may cut."""
        program, limits = self.program, self.multipliers[len(self.program.tolerance) :]
        values = np.einsum("t,tae->ae", self.multipliers, program.values)
        most = rival.totals[0] + program.tolerance[0] + limits @ program.most - values[ABOVE].sum()
        grid = summed_on(np.array([*_moves(values), np.zeros(values.shape[1])]), *self.bins)
        live = live_bins(grid, one_sided=False, tolerance=ROUNDING * np.abs(values).sum(), most=most)
        first, second = (
            by_bin.repeat(np.diff(bins.least, append=bins.least[-1] + 1).astype(np.intp))
            for by_bin, bins in zip(live, self.bins, strict=True)
        )
        low, high, cut = rival.positions
        first[[0, -1, low, high]] = second[[0, -1, cut]] = True
        return first, second


def _edge_totals(values: Floats, first: Ints, second: Ints, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return `on_edges` for each total of (totals, actions, entries) values, in these bins."""
    cell, size = first * shape[1] + second, shape[0] * shape[1]
    sums = (np.reshape([summed(cell, move, size) for move in _moves(each)], (-1, *shape)) for each in values)
    low, high = np.array(list(map(on_edges, sums))).swapaxes(0, 1)
    return low + values[:, ABOVE].sum(axis=1)[:, None, None], high


def _moves(values: Floats) -> list[Floats]:
    """Return `LOW`, `HIGH` and `SECOND`."""
    asked = values[ASKED_ABOVE]
    return [values[BELOW] - asked, asked - values[ABOVE], values[ASKED_BELOW] - asked]


def _bins(place: Ints, positions: Ints, size: int) -> ScoreBins:
    """Bin the places evenly, but give one that merges many scores its own bin: it would loosen the bounds."""
    widths = np.diff(positions)
    wide = np.flatnonzero(widths > 1)
    wide = wide[np.argsort(-widths[wide])[: size // 4]]
    even = np.linspace(0, len(widths), size + 1).astype(np.intp)
    starts = np.unique(np.concatenate([even, wide, wide + 1]))
    sizes = np.diff(starts, append=starts[-1])
    return ScoreBins(np.arange(len(starts)).repeat(sizes).take(place), starts.astype(np.float64), sizes > 1)


@dataclass(frozen=True, eq=False)
class _Dual:
    """The policies on a grid's edges, with their cost and then each limit's total."""

    low: Floats
    high: Floats
    most: Floats

    def cheapest(self, multipliers: Floats) -> Floats:
        """Return the totals of the policy whose priced sum is least."""
        low, sums = self._priced(multipliers)
        stop, second = np.unravel_index(sums.argmin(), sums.shape)
        return np.asarray(self.low[:, low[: stop + 1, second].argmin(), second] + self.high[:, stop, second])

    def favoured(self, multipliers: Floats) -> Ints:
        """Return the second cuts of the few least sums."""
        return self._priced(multipliers)[1].min(axis=0).argsort()[:_FAVOURED]

    def _priced(self, multipliers: Floats) -> tuple[Floats, Floats]:
        """Return the low cut's term, and the least sum for each high and second cut."""
        low, high = (np.einsum("t,tab->ab", multipliers, terms) for terms in (self.low, self.high))
        return low, np.minimum.accumulate(low) + high

    def multipliers(self) -> Floats:
        """Raise the dual bound by one multiplier at a time."""
        found = np.zeros(len(self.low))
        found[0] = 1  # on the cost
        for _ in range(_SWEEPS):
            for at in range(1, len(found)):
                found[at] = self._best(found * (np.arange(len(found)) != at), at)
            if not found[2:].any():  # the first limit's was found with these at 0, so it stands
                break
        return found

    def _best(self, held: Floats, at: int) -> float:
        """Return the best value of one multiplier, with the others `held`.

        The bound is concave and piecewise linear in it. A policy that is over the limit gives a rising line,
        and one that is under it a falling line, so try where they cross (Kelley's cutting planes).
        """
        own, most = np.eye(len(held))[at], self.most[at - 1]
        over = self.cheapest(held)
        if over[at] <= most or (under := self.cheapest(own))[at] > most:
            return 0.0
        for _ in range(_STEPS):
            value = max(0.0, float(held @ (under - over) / (over[at] - under[at])))
            priced = held + value * own
            found = self.cheapest(priced)
            if priced @ found >= priced @ over - ROUNDING * (np.abs(priced) @ np.abs(over)):
                break
            over, under = (found, under) if found[at] > most else (over, found)
        return value
