"""An option for each segment, with their rates inside windows and their totals within limits.

A cap on a gap, or a floor on a ratio, says that the segments' rates share a window that may lie anywhere.
This is branch and bound on where. A node keeps some of each segment's options, and the sum of their least
losses bounds it. If those options break a window, then for a level between their rates, either every rate is
above it or none is beyond the window that starts there; and each case drops one of them.

A limit on a total over the segments makes it a multiple-choice knapsack. That gets a Lagrange multiplier, and
the branch is on the options of a segment that the multiplier leaves undecided. Run to the end, it is exact.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints, summed
from minrisk._core.requirements import Requirement

_NODE = 2000  # options that take as long to look through as a node takes in itself
_STEPS = 30  # the most in the search for one multiplier
_FEW = 20_000  # options, beyond which a single window is first slid over bins of the rate
_BINS = 1024
_OVERTIME = 20  # times the work that is allowed, while no allowed options have been found


class Menu(NamedTuple):
    """Options of one segment, or of several, one after another."""

    loss: Floats  # (options,) whole numbers, so that ties are ties
    rates: Floats  # (windows, options); NaN where the segment is not held to one
    excess: Floats  # (totals, options)

    def take(self, options: Bools | Ints) -> Menu:
        at = np.flatnonzero(options) if options.dtype == bool else options
        return Menu(*(each.take(at, axis=-1) for each in self))

    @property
    def undominated(self) -> Bools:
        """Mark the options that no neighbour beats in loss with all else the same."""
        figures = np.concatenate([np.nan_to_num(self.rates), self.excess])
        same, step = (figures[:, 1:] == figures[:, :-1]).all(axis=0), np.diff(self.loss)
        return np.append(~(same & (step < 0)), True) & np.append(True, ~(same & (step >= 0)))


class Picked(NamedTuple):
    options: list[int]  # by segment
    gap: float  # no allowed options lose less by more than this


def least_by_segment(
    menus: Sequence[Menu], windows: Sequence[Requirement], most: Floats, work: float
) -> Picked | None:
    """Return the options of least total loss whose excesses sum to no more than `most`.

    The search stops after about `work` options have been looked at, or many times that if it has found none.
    """
    if not all(len(menu.loss) for menu in menus):
        return None
    kept: list[Ints] = [np.arange(len(menu.loss)) for menu in menus]
    if len(windows) == 1 and not len(most) and sum(map(len, kept)) > _FEW:
        kept = _near_best_window(menus, windows[0])
    kept = [at[menu.take(at).undominated[: len(at)]] for menu, at in zip(menus, kept, strict=True)]
    if not all(map(len, kept)):
        return None
    joined = Menu(
        *(
            np.concatenate(each, axis=-1)
            for each in zip(*map(Menu.take, menus, kept, strict=True), strict=True)
        )
    )
    segment = np.arange(len(menus), dtype=np.uint8).repeat([len(each) for each in kept])
    search = _Search(joined, segment, len(menus), windows, most)
    gap = search.run(work)
    return None if search.best is None else Picked(np.concatenate(kept)[search.best].tolist(), gap)


def _near_best_window(menus: Sequence[Menu], one: Requirement) -> list[Ints]:
    """Slide the window over bins of the rate, and return the options that may be best where it may be.

    For a window that starts in some bin, the bins that it may touch bound each segment's loss from below, and
    those that it must cover bound it from above. A segment that is not held to it keeps every option.
    """
    kept: list[Ints] = [np.arange(len(menu.loss)) for menu in menus]
    held = [at for at, menu in enumerate(menus) if not np.isnan(menu.rates[0, 0])]
    width = max([1e-300, *(float(menus[at].rates.max()) for at in held)]) / (_BINS - 0.5)
    bins = [(menus[at].rates[0] / width).astype(np.intp) for at in held]
    least = np.full((len(held), _BINS + 2), np.inf)  # each segment's least loss in each bin
    for own, at, place in zip(least, held, bins, strict=True):
        np.minimum.at(own, place, menus[at].loss)
    starts, edges = np.arange(_BINS), np.arange(_BINS, dtype=np.float64) * width

    def between(first: Ints, stops: Ints) -> Floats:
        """Return (segments, ranges): the least loss in each range of bins."""
        found = np.minimum.reduceat(least, np.column_stack([first, stops]).ravel(), axis=1)[:, ::2]
        return np.where(stops > first, found, np.inf)

    def reach(lowest: Floats, spare: float) -> Ints:
        """Return the bin in which a window from each of these rates ends, moved on by `spare` bins."""
        return (np.asarray(one.highest_beside(lowest)) / width + spare).clip(0, _BINS).astype(np.intp)

    stops = reach(edges + width, 1 + 1e-6)
    lower, upper = between(starts, stops).sum(axis=0), between(starts + 1, reach(edges, -1e-6))
    live = (lower <= upper.sum(axis=0).min()) & (lower < np.inf)
    inside = (summed(starts[live], None, _BINS + 1) - summed(stops[live], None, _BINS + 1)).cumsum() > 0
    for at, place, most in zip(held, bins, upper[:, live].max(axis=1, initial=-np.inf), strict=True):
        kept[at] = np.flatnonzero(inside.take(place) & (menus[at].loss <= most))
    return kept


class _Least(NamedTuple):
    pick: Ints  # the place of each segment's first least value
    above: Floats  # how far each value lies above its segment's least


class _Node(NamedTuple):
    bound: float
    order: int  # falls with each new node, so that the newest wins a tie
    options: Ints
    multipliers: Floats
    picks: tuple[Ints, Ints]  # the least under multipliers just too low to keep to a total, and just enough


@dataclass
class _Search:
    menu: Menu
    segment: Ints
    segments: int
    windows: Sequence[Requirement]
    most: Floats
    best: Ints | None = None
    loss: float = np.inf
    work_done: float = 0.0

    def __post_init__(self) -> None:
        self._newest_first, self._codes = count(0, -1), np.arange(self.segments + 1)

    def run(self, work: float) -> float:
        """Take the most promising node, and follow its better children down. Return the gap that is left."""
        root = self._node(np.arange(len(self.segment)), np.zeros(len(self.most)))
        waiting = [root] if root else []
        while waiting and self._may_win(waiting[0].bound):
            if self.work_done > work * (_OVERTIME if self.best is None else 1):
                return self.loss - waiting[0].bound
            node: _Node | None = heapq.heappop(waiting)
            while node and self._may_win(node.bound):
                children = (self._node(node.options[kept], node.multipliers) for kept in self._branches(node))
                ranked = sorted(filter(None, children))
                node = ranked[0] if ranked else None
                for other in ranked[1:]:
                    heapq.heappush(waiting, other)
                if node and self.best is not None and waiting and node.bound > waiting[0].bound:
                    heapq.heappush(waiting, node)
                    break
        return 0.0

    def _may_win(self, bound: float) -> bool:
        return bound < self.loss - 0.5  # losses are whole numbers

    def _node(self, options: Ints, multipliers: Floats) -> _Node | None:
        self.work_done += len(options) + _NODE
        for values, most in zip(self.menu.excess, self.most, strict=True):
            own = values[options]
            if (found := self._least(own, options)) is None:
                return None
            # Drop the options that pass the limit even when the other segments add their least.
            options = options[found.above <= most - own[found.pick].sum()]
        loss, excess, multipliers = self.menu.loss[options], self.menu.excess[:, options], multipliers.copy()
        net = loss + multipliers @ excess if len(excess) else loss
        if (found := self._least(net, options)) is None:
            return None
        self._offer(options[found.pick])
        over = under = found.pick
        for at in range(len(excess)):
            rest = net - multipliers[at] * excess[at]
            multipliers[at], picks = self._multiplier(rest, excess[at], self.most[at], options)
            net = rest + multipliers[at] * excess[at]
            if multipliers[at] or at == 0:
                over, under = picks
        found = self._least(net, options) if len(excess) else found
        assert found is not None
        bound = float(net[found.pick].sum() - multipliers @ self.most)
        if not self._may_win(bound):
            return None
        kept = options[found.above < self.loss - bound]  # reduced-cost fixing
        return _Node(bound, next(self._newest_first), kept, multipliers, (options[over], options[under]))

    def _least(self, values: Floats, options: Ints) -> _Least | None:
        """Return None if some segment has no option left."""
        starts = np.searchsorted(self.segment[options], self._codes)
        if not (sizes := np.diff(starts)).all():
            return None
        above = values - np.minimum.reduceat(values, starts[:-1]).repeat(sizes)
        least = np.flatnonzero(above == 0)
        return _Least(least[np.searchsorted(least, starts[:-1])], above)

    def _multiplier(
        self, loss: Floats, excess: Floats, most: float, options: Ints
    ) -> tuple[float, tuple[Ints, Ints]]:
        """Maximise the Lagrangian bound, which is concave and piecewise linear, by crossing its tangents."""

        def least(values: Floats) -> Ints:
            found = self._least(values, options)
            assert found is not None
            self.work_done += len(options) + _NODE / 4
            self._offer(options[found.pick])
            return found.pick

        over, under, multiplier = least(loss), least(excess), 0.0
        is_binding = excess[over].sum() > most >= excess[under].sum()
        for _ in range(_STEPS if is_binding else 0):
            crossing = (loss[under].sum() - loss[over].sum()) / (excess[over].sum() - excess[under].sum())
            multiplier = max(0.0, float(crossing))
            net = loss + multiplier * excess
            between = least(net)
            if net[between].sum() >= net[over].sum() - 0.25:  # too little gain to tell whole losses apart
                break
            over, under = (between, under) if excess[between].sum() > most else (over, between)
        return multiplier, (over, under if excess[over].sum() > most else over)

    def _offer(self, pick: Ints) -> None:
        loss, totals = float(self.menu.loss[pick].sum()), self.menu.excess[:, pick].sum(axis=1)
        if loss < self.loss and (totals <= self.most).all() and self._broken(pick) is None:
            self.best, self.loss = pick, loss

    def _broken(self, pick: Ints) -> tuple[int, float, float] | None:
        """Return the window that is broken by most, and the lowest and highest rate."""
        found = []
        for at, (one, rates) in enumerate(zip(self.windows, self.menu.rates[:, pick], strict=True)):
            low, high = float(np.fmin.reduce(rates)), float(np.fmax.reduce(rates))
            if (beyond := high - one.highest_beside(low)) > 0:
                found.append((beyond, (at, low, high)))
        return max(found)[1] if found else None

    def _branches(self, node: _Node) -> list[Bools]:
        """Return which options each child keeps. A broken window is branched on before any segment."""
        over, under = node.picks
        if broken := self._broken(under) or self._broken(over):
            return self._by_level(node.options, *broken)
        return self._by_segment(node)

    def _by_level(self, options: Ints, window: int, low: float, high: float) -> list[Bools]:
        """Split at the level halfway between the starts of the windows that hold `low` and `high`."""
        reach, rates = self.windows[window].highest_beside, self.menu.rates[window][options]
        level = low + (high - reach(low)) / (reach(1.0) - reach(0.0)) / 2
        level = level if reach(level) < high else low
        return [~(rates > reach(level)), ~(rates <= level)]  # negated, so that both keep a NaN

    def _by_segment(self, node: _Node) -> list[Bools]:
        """Halve the options of the segment whose two picks differ most in their priced excess."""
        options, (over, under) = node.options, node.picks
        segment = self.segment[options]
        if (sizes := np.bincount(segment)).max() == 1:
            self._offer(options)
            return []
        moves = np.abs(self.menu.excess[:, over] - self.menu.excess[:, under]).T @ (node.multipliers + 1e-300)
        moves = moves * (sizes > 1)
        split = int(moves.argmax() if moves.any() else sizes.argmax())
        own = options[segment == split]
        middle = (over[split] + under[split]) // 2 if over[split] != under[split] else -1
        middle = middle if own[0] <= middle < own[-1] else own[(len(own) - 1) // 2]
        return [(segment != split) | (options <= middle), (segment != split) | (options > middle)]
