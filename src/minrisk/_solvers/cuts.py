"""Ordered actions on one score: a threshold, a reject band, or any longer ladder."""

import numpy as np

from minrisk._core.arrays import Bools, Floats
from minrisk._core.ledger import Ledger, running

_ROUNDING = 2.0**-44  # of a sum of costs: totals closer than this are equal
_SAFETY = 1e-10  # of a sum of costs: a bin this close to winning is kept


def cheapest_cuts(ledger: Ledger) -> tuple[float, ...]:
    """Return the cuts between consecutive actions that cost least on the ledger."""
    return tuple(map(ledger.cut_at, cheapest_positions(ledger)))


def cheapest_positions(ledger: Ledger) -> list[int]:
    """Return how many entries lie below each of the cheapest cuts.

    Let best[j] be the least cost of the first j entries under the actions so far. The next action
    takes over at some i <= j, for best[i] + spent[j] - spent[i], where spent is its running cost. So
    the new best is spent plus a running minimum of best - spent. O(entries * actions).

    Among equal costs, the fewest rows go to the inner actions (the rejections); then cuts are highest.
    """
    regret, tolerance = _regret(ledger.cost)
    spent, rows = running(regret), running(ledger.count.sum(axis=0))
    best, rejected = spent[0], np.zeros_like(rows)
    steps = []
    for action in range(1, len(spent)):
        inner = action < len(spent) - 1
        start, effort = best - spent[action], rejected - rows * inner
        steps.append((start, effort))
        if inner:
            least = np.minimum.accumulate(start)
            best, rejected = spent[action] + least, rows + _least_effort(start, least, effort, tolerance)

    positions = [len(ledger)]
    for start, effort in reversed(steps):
        reach = start[: positions[0] + 1]
        tied = np.flatnonzero(reach <= reach.min() + tolerance)[::-1]
        positions.insert(0, int(tied[effort[tied].argmin()]))
    return positions[:-1]


def _regret(cost: Floats) -> tuple[Floats, float]:
    """Return costs with the same optimum and smaller sums, and the rounding error of those sums.

    An entry's cheapest action counts as 0. No optimum pays more for one entry than the best constant
    action pays for all, so a prohibitive cost is capped instead of drowning the others.
    """
    least = cost.min(axis=0)
    regret = cost - least
    size = np.abs(least).sum()
    cap = 2 * regret.sum(axis=1).min() + size
    if cap > 0:
        np.minimum(regret, cap, out=regret)
    else:
        regret = np.sign(regret)
    return regret, _ROUNDING * (regret.sum(axis=1).max() + size)


def _least_effort(cost: Floats, least: Floats, effort: Floats, tolerance: float) -> Floats:
    """For each j, return the least effort among the i <= j whose cost ties with the running minimum.

    Complex numbers compare by real part first, so a real part that falls with each new minimum makes
    one running minimum forget the efforts that came before it.
    """
    key = np.empty(len(cost), complex)
    key.real = -running((np.diff(least) < -tolerance).astype(np.float64))
    key.imag = np.where(cost <= least + tolerance, effort, np.inf)
    return np.minimum.accumulate(key).imag


def can_win(ledger: Ledger) -> Bools:
    """Mark the entries in or beside which a cheapest cut may lie. O(entries * actions).

    Cuts between entries are real policies, and give an upper bound. A bin with a cut inside it costs
    at least its floor. An entry can win if the least such total through it is within that bound.
    """
    inside = np.where(ledger.is_bin, ledger.floor, np.inf)
    bound = _least_totals(ledger.cost, np.full(len(ledger), np.inf))[-1, -1]
    before = _least_totals(ledger.cost, inside)
    after = _least_totals(ledger.cost[::-1, ::-1], inside[::-1])[::-1, ::-1]
    through = (before[:-1, :-1] + after[1:, 1:]).min(axis=0) + ledger.floor
    return through <= bound + _SAFETY * np.abs(ledger.cost).sum(axis=1).max()


def _least_totals(cost: Floats, inside: Floats) -> Floats:
    """Return [a, j]: the least cost of the first j entries under actions up to a.

    Changing action inside an entry costs `inside` for that entry.
    """
    spent = running(cost)
    best = spent.copy()
    for action in range(1, len(cost)):
        start = best[action - 1].copy()
        start[1:] = np.minimum(start[1:], start[:-1] + inside)
        best[action] = spent[action] + np.minimum.accumulate(start - spent[action])
    return best
