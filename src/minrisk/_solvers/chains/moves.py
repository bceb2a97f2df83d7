"""The best place for one cut of a chain, or for two neighbouring ones, with the others held.

A row that reaches these cuts leaves by one exit: it stops at one of them, or is passed on. `exits` is
(totals, exits, rows): what it then adds to each of the program's totals. `settled` is what the others add.
"""

from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, Ints, summed_each
from minrisk._core.between import cut_between
from minrisk._core.ledger import running
from minrisk._core.pairs import PairLedger
from minrisk._solvers.cascade.solve import cheapest_cascade
from minrisk._solvers.limited.program import Program

_GRID = 64  # bins on each confidence


@dataclass(frozen=True, eq=False)
class Confidence:
    """A confidence with its rank among the distinct ones, so that no move has to sort."""

    score: Floats
    rank: Ints
    distinct: Floats

    @classmethod
    def of(cls, score: Floats) -> Confidence:
        distinct, rank = np.unique(score, return_inverse=True)
        return cls(score, rank, distinct)

    def take(self, rows: Ints | slice) -> Confidence:
        return Confidence(self.score[rows], self.rank[rows], self.distinct)

    def binned(self, most: int) -> tuple[Floats, Ints]:
        """Return the edges of at most so many bins, from the lowest score to inf, and each row's bin."""
        stride = -(-len(self.distinct) // most)
        return np.append(self.distinct[::stride], np.inf), self.rank // stride


def one_cut(program: Program, confidence: Confidence, exits: Floats, settled: Floats) -> tuple[float, ...]:
    """Sweep every position. Return no cut if none is allowed."""
    edges, bins = confidence.binned(len(confidence.distinct))
    at = _best_allowed(program, _swept(exits, bins, len(edges) - 1, settled))
    return () if at is None else (_cut(confidence.score, edges[at]),)


def two_cuts(first: Confidence, second: Confidence, exits: Floats) -> tuple[float, ...]:
    """Minimise the first total exactly, with no limits: two cuts of a chain are a one-sided cascade."""
    stop, answer, passed = exits[0]
    ledger = PairLedger(first.score, second.score, np.ones(len(stop)), np.array([stop, stop, passed, answer]))
    cuts = cheapest_cascade(ledger, one_sided=True)
    return cuts.high, cuts.second


def two_cuts_on_grid(
    program: Program, first: Confidence, second: Confidence, exits: Floats, settled: Floats
) -> tuple[tuple[float, ...], float]:
    """Return the best allowed cuts on a grid of ranks, and a floor under the first total of any cuts."""
    (x_edges, x), (y_edges, y) = first.binned(_GRID), second.binned(_GRID)
    totals, floors = on_grid(x, y, (len(x_edges) - 1, len(y_edges) - 1), exits, settled)
    floor = float(floors[0])
    if (at := _best_allowed(program, totals[:, 0])) is None:
        return (), floor
    x_edge, y_edge = x_edges[at // len(y_edges)], y_edges[at % len(y_edges)]
    return (_cut(first.score, x_edge), _cut(second.score[first.score < x_edge], y_edge)), floor


def on_grid(
    x: Ints, y: Ints, shape: tuple[int, int], exits: Floats, settled: Floats
) -> tuple[Floats, Floats]:
    """Return the (totals, ends, pairs of edges) for rows in these bins, and each end's floor.

    `exits` may hold several ends for the rows that are passed on, each for a chain of its own. A cut that
    moves on from an edge into its bin gains at most what the rows there could gain.
    """
    height, width = shape
    size = (height + 1) * (width + 1)
    cell = (x + 1) * (width + 1) + y + 1  # the first pair of edges that both lie above the row
    changes = exits[:, 2:] - exits[:, 1:2]  # from passing a row on, over stopping it at the second cut
    totals = summed_each(cell, changes, size).reshape(len(exits), -1, height + 1, width + 1)
    totals = totals.cumsum(axis=3).cumsum(axis=2) + _swept(exits, x, height, settled)[:, None, :, None]

    gains = np.minimum(changes[0], 0)
    first_gains = summed_each(x, np.minimum(gains + (exits[0, 1] - exits[0, 0]), 0), height + 1)
    second_gains = summed_each(cell - 1, gains, size).reshape(totals[0].shape).cumsum(axis=1)
    floors = (totals[0] + first_gains[..., None] + second_gains).min(axis=(1, 2))
    return totals.reshape(len(exits), -1, size), floors


def _swept(exits: Floats, bins: Ints, size: int, settled: Floats) -> Floats:
    """Return the totals when the rows of the first 0, 1, ... bins take the second exit, and the rest stop."""
    all_stop = settled + exits[:, 0].sum(axis=1)
    return running(summed_each(bins, exits[:, 1] - exits[:, 0], size)) + all_stop[:, None]


def _best_allowed(program: Program, totals: Floats) -> int | None:
    """Return the best column of totals that keeps within the limits; of equal ones, the first."""
    allowed = np.flatnonzero(program.allows(totals))[::-1]
    return int(allowed[program.best_of(totals[:, allowed])]) if len(allowed) else None


def _cut(score: Floats, edge: float) -> float:
    below = score < edge
    return cut_between(score[below].max(initial=-np.inf), score[~below].min(initial=np.inf))
