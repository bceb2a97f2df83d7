"""A cascade under linear limits: a good start, fewer positions, and branch and bound on the second cut.

With the second cut fixed, a cascade is a band on the first score, which is solved exactly. Solving the band
and the second cut in turn, from where `relaxation` points, nearly always ends at the best policy. The rest of
the work proves that. The relaxation first drops the positions that cannot beat it.

With the second cut known only to lie in a range, let every entry in that range have whichever answer suits
each total: that is a band too, and bounds the whole range from below. The most promising range is split until
none can win, or until the work allowed is spent, when the least bound that is left gives the gap. O(entries)
for each split.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed_each
from minrisk._core.ledger import running
from minrisk._core.order import distinct
from minrisk._core.pairs import ABOVE, ASKED_ABOVE, ASKED_BELOW, BELOW
from minrisk._solvers.limited.ladder import least_cuts
from minrisk._solvers.limited.program import Found, Program
from minrisk._solvers.limited.relaxation import Relaxed

FEW_POSITIONS = 200  # on both scores together, which go straight to branch and bound
_WORTH_REPEATING = 0.9  # relax again only if a round left at most this share of the entries
_TURNS = 6  # the most times that the band and the second cut are moved in turn


@dataclass(frozen=True, eq=False)
class Cascades:
    """The low, high and second cuts, for entries in order of the first score. Actions are as in `pairs`."""

    edges: Ints  # how many entries lie below each position of a cut on the first score
    rank: Ints  # each entry's place among the distinct second scores
    seconds: tuple[int, int]  # the first and last position that the second cut may take
    splits: int  # how many ranges to split, once there is an allowed policy; with 0, nothing is proved

    def least(self, program: Program) -> Found | None:
        if self.seconds[0] == self.seconds[1]:
            return _Bands(self, program).least(*self.seconds, None)
        space, best = self, None
        # The positions that are left on each score, by their numbers in `self`.
        firsts, seconds = np.arange(len(self.edges)), np.arange(self.seconds[1] + 1)
        while len(firsts) + len(seconds) > FEW_POSITIONS:
            size = len(space.rank)
            relaxed = Relaxed.of(program, space.first, space.rank, firsts, seconds)
            best = best or _Bands(space, program).alternated(relaxed.seconds)
            if best is None or not self.splits:
                break
            kept, kept_seconds = relaxed.live(best)
            space, program, best = space._only(kept, kept_seconds, program, best)
            firsts, seconds = firsts[kept], seconds[kept_seconds]
            if len(space.rank) > _WORTH_REPEATING * size:
                break
        if (best := space._branch_and_bound(program, best)) is None:
            return None
        low, high, second = best.positions
        return replace(best, positions=(int(firsts[low]), int(firsts[high]), int(seconds[second])))

    @property
    def first(self) -> Ints:
        """Each entry's place among the distinct first scores."""
        return np.arange(len(self.edges) - 1).repeat(np.diff(self.edges))

    def _only(
        self, firsts: Bools, seconds: Bools, program: Program, best: Found
    ) -> tuple[Cascades, Program, Found]:
        """Keep some positions of each cut, and merge the entries that none of those tells apart."""
        first, second = firsts.cumsum() - 1, seconds.cumsum() - 1
        cells, cell = distinct((first * float(second[-1]))[self.first] + second[self.rank])
        first_place, rank = np.divmod(cells.astype(np.intp), second[-1])
        edges = np.searchsorted(first_place, np.arange(first[-1] + 1))
        space = Cascades(edges, rank, (0, int(second[-1])), self.splits)
        values = summed_each(cell, program.values, len(cells))
        low, high, cut = best.positions
        best = replace(best, positions=(int(first[low]), int(first[high]), int(second[cut])))
        return space, replace(program, values=values), best

    def _branch_and_bound(self, program: Program, best: Found | None) -> Found | None:
        if best and not self.splits:
            return replace(best, gap=np.inf)
        bands, splits = _Bands(self, program), 0
        ranges = [(-np.inf, *self.seconds)]  # a heap of (lower bound, first position, last position)
        while ranges and (best is None or splits < self.splits):
            bound, first, last = heapq.heappop(ranges)
            if best is not None and bound > best.totals[0] + program.tolerance[0]:
                return best
            middle, splits = (first + last) // 2, splits + 1
            best = bands.least(middle, middle, best) or best
            for start, stop in ((first, middle - 1), (middle + 1, last)):
                if start == stop:
                    best = bands.least(start, stop, best) or best
                elif start < stop and (relaxed := bands.least(start, stop, best)):
                    heapq.heappush(ranges, (relaxed.totals[0], start, stop))
        if best is not None and ranges and ranges[0][0] < best.totals[0] - program.tolerance[0]:
            return replace(best, gap=float(best.totals[0] - ranges[0][0]))
        return best

    def taken(self, positions: tuple[int, ...]) -> Ints:
        low, high, second = positions
        taken = np.where(self.rank < second, ASKED_BELOW, ASKED_ABOVE)
        taken[: self.edges[low]], taken[self.edges[high] :] = BELOW, ABOVE
        return taken


class _Bands:
    """The band that is left of a program when its second cut lies in a range."""

    def __init__(self, space: Cascades, program: Program) -> None:
        self._space, self._program = space, program
        values = program.values
        self._answer = values[:, ASKED_BELOW] - values[:, ASKED_ABOVE]
        self._terms = np.stack(
            [
                self._below(values[:, BELOW] - values[:, ASKED_ABOVE]),
                self._below(values[:, ASKED_ABOVE] - values[:, ABOVE]),
            ]
        )
        self._terms[0] += values[:, ABOVE].sum(axis=1, keepdims=True)
        self._moved = np.flatnonzero(self._answer.any(axis=1))  # the totals that the answer changes
        self._gain = np.minimum(self._answer[self._moved], 0)
        self._loss = np.maximum(self._answer[self._moved], 0)

    def least(self, first: int, last: int, rival: Found | None) -> Found | None:
        """Return the best band if it beats the rival: a real policy if `first == last`, and else a bound."""
        rank, terms = self._space.rank, self._terms.copy()
        passed = self._below(self._loss * (rank < first) + self._gain * (rank < last))
        terms[0, self._moved] -= passed
        terms[1, self._moved] += passed
        found = least_cuts(terms, self._program, rival.totals if rival else None)
        return found and replace(found, positions=(*found.positions, first))

    def alternated(self, seconds: Sequence[int]) -> Found | None:
        """From the best of some second cuts, move that cut and the band in turn until neither helps."""
        best = None
        for second in seconds:
            best = self.least(second, second, best) or best
        for _ in range(_TURNS):
            if best is None or (moved := self._with_best_second(best)) is None:
                break
            best = self.least(moved.positions[2], moved.positions[2], moved) or moved
        return best

    def _with_best_second(self, found: Found) -> Found | None:
        space, program = self._space, self._program
        low, high, second = found.positions
        asked = slice(space.edges[low], space.edges[high])
        totals = running(summed_each(space.rank[asked], self._answer[:, asked], space.seconds[1]))
        totals += (found.totals - totals[:, second])[:, None]
        better = np.flatnonzero(program.allows(totals) & program.beats(totals, found.totals))
        if not len(better):
            return None
        second = int(better[program.best_of(totals[:, better])])
        return Found((low, high, second), totals[:, second])

    def _below(self, values: Floats) -> Floats:
        return running(values).take(self._space.edges, axis=1)
