"""Shrink a cascade to the entries near its best cuts, losing no policy that is cheapest.

On a grid, the cost of every policy with its cuts on bin edges is known exactly, and the least of them
bounds the optimum from above. Moving a cut on into its bin gains at most the negative moves there, which
bounds from below every policy with its cuts in three given bins. A bin is live if some such bound
through it is no worse than the best policy on edges. No cheapest policy cuts the other bins, so their
scores can be merged.
"""

import math
from dataclasses import replace

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._solvers.cascade.grid import Grid, ScoreBins, grid_of
from minrisk._solvers.cascade.moves import HIGH, LOW, SECOND, WEIGHT, Moves

FEW_ENTRIES = 1500  # which go straight to the sweep
FIRST_BINS, MOST_BINS = 256, 1024  # on each score
WORTH_REPEATING = 0.7  # prune again only if a round left less than this share of the entries


def pruned(moves: Moves) -> Moves:
    """Prune on ever finer grids while that pays. The sizes fall geometrically, so this is O(n)."""
    limit, bins = math.inf, FIRST_BINS
    while FEW_ENTRIES < len(moves.first) < limit:
        limit = WORTH_REPEATING * len(moves.first)
        moves = pruned_once(moves, min(bins, math.isqrt(len(moves.first))))
        bins = min(2 * bins, MOST_BINS)
    return moves


def pruned_once(moves: Moves, bins: int) -> Moves:
    """Return moves with the same cheapest policies, and usually far fewer entries.

    Entries outside every live band cost the same under all that is left, and are dropped. An entry in a
    live bin that can be cut keeps that score. All others are summed by the live cuts they lie between.
    """
    grid = grid_of(moves, bins)
    first, second = grid.first, grid.second
    live_first, live_second = live_bins(grid, moves.one_sided, moves.tolerance)
    open_first, open_second = live_first & first.divisible, live_second & second.divisible
    live = live_first.nonzero()[0]
    inside = np.zeros_like(live_first)
    inside[0 if moves.one_sided else live[0] : live[-1] + 1] = True

    exact = open_first[:, None] | open_second
    cell = first.bin.astype(np.int32) * len(open_second) + second.bin
    kept = (exact & inside[:, None]).take(cell).nonzero()[0]

    rows, columns = _run_starts(live_first, open_first), _run_starts(live_second, open_second)
    merged = grid.sums * (~exact & inside[:, None])
    merged = np.add.reduceat(np.add.reduceat(merged, columns, axis=2), rows, axis=1)
    row, column = merged[WEIGHT].nonzero()
    return replace(
        moves,
        first=np.append(_coarsened(moves.first, first, kept, rows, open_first), first.least[rows[row]]),
        second=np.append(
            _coarsened(moves.second, second, kept, columns, open_second), second.least[columns[column]]
        ),
        sums=np.concatenate([moves.sums.take(kept, axis=1), merged[:, row, column]], axis=1),
        ceiling=first.least[min(int(live[-1]) + 1, len(inside) - 1)],
    )


def on_edges(sums: Floats) -> tuple[Floats, Floats]:
    """Return the two terms of a policy's cost when its cuts are on the edges of a grid's bins.

    Each is indexed by the bin of the low or high cut, then by that of the second cut. O(bins^2).
    """
    passed = _before(_before(sums[SECOND], axis=1), axis=0)
    low, high = (_before(sums[move].sum(axis=1, keepdims=True), axis=0) for move in (LOW, HIGH))
    return low - passed, high + passed


def live_bins(
    grid: Grid, one_sided: bool, tolerance: float, most: float | None = None
) -> tuple[Bools, Bools]:
    """Return the bins of each score that may hold a cut of a cheapest policy, or begin at one.

    With `most`, that is of any policy whose moves sum to no more.
    """
    answer, (low, high) = grid.sums[SECOND], on_edges(grid.sums)
    if one_sided:
        low[1:] = np.inf
    if most is None:
        most = (np.minimum.accumulate(low) + high).min()
    upper_bound = most + tolerance

    # With both ends in one bin, each entry there can at best end in the way that is cheapest for it.
    narrow = low[:, 0] + high[:, 0] + grid.narrow_gain * grid.first.divisible <= upper_bound

    # Otherwise the second cut moves into its bin first. Then the other two move into theirs, past entries
    # whose answer is known unless they share the second cut's bin, where it may have changed either way.
    low_below, low_above, high_below, high_above, answer_gain = grid.gains
    gain, loss = answer_gain * grid.second.divisible, (answer - answer_gain) * grid.second.divisible
    gained = _before(gain, axis=0)
    divisible = grid.first.divisible[:, None]
    low -= gained
    if not one_sided:
        low += divisible * (_by_answer(low_below, low_above) - loss)
    high += gained + divisible * (_by_answer(high_below, high_above) + gain)

    as_high = np.minimum.accumulate(low)[:-1] + high[1:] <= upper_bound
    as_low = low[:-1] + np.minimum.accumulate(high[::-1])[-2::-1] <= upper_bound
    live_first = narrow.copy()
    live_first[1:] |= as_high.any(axis=1)
    if not one_sided:
        live_first[:-1] |= as_low.any(axis=1)
    return live_first, np.asarray(as_high.any(axis=0) | (narrow & grid.first.divisible).any())


def _before(cells: Floats, axis: int) -> Floats:
    """Return the sum of the cells before each one."""
    return cells.cumsum(axis=axis) - cells


def _by_answer(below: Floats, above: Floats) -> Floats:
    """Sum each row, taking `below` before the second cut's bin and `above` from it on."""
    return _before(below - above, axis=1) + above.sum(axis=1, keepdims=True)


def _run_starts(live: Bools, is_open: Bools) -> Ints:
    """Return the first bin of each run that no live cut divides. An open bin is a run by itself."""
    return np.append(True, live[1:] | is_open[:-1]).nonzero()[0]


def _coarsened(scores: Floats, axis: ScoreBins, kept: Ints, starts: Ints, is_open: Bools) -> Floats:
    """Return the scores of the kept entries, lowered to the least of their run unless their bin is open."""
    least = axis.least[starts].repeat(np.diff(starts, append=len(is_open)))
    return np.minimum(scores.take(kept), np.where(is_open, np.inf, least).take(axis.bin.take(kept)))
