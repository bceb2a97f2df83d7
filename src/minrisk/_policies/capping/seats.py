"""Giving limited seats to rows at the least total cost.

A row's gain from a capped action is what it saves against its best action that has no cap. One action's
seats go to its largest gains, by a sort. So do several actions' seats, unless two want the same row. Such a
group is a transportation problem, whose linear program has whole solutions.
"""

from collections.abc import Mapping

import numpy as np
lazy from scipy.optimize import linprog
lazy from scipy.sparse import csr_array

from minrisk._core.arrays import Bools, Floats, Ints

NO_ACTION = -1
_PAIRS_AT_ONCE = 4000  # of a row and an action, in one program: more groups than that slow each other
_MANY_PAIRS = 30_000  # from which an interior point, with its crossover to a corner, beats the simplex
_STAYING = 1e-8  # of a typical gain: what keeps a row with its own choice, where nothing else tells


def places(value: Floats, group: Ints) -> Ints:
    """Return each row's place in its group, from 0 for the highest value. Ties go in the rows' order."""
    order = np.lexsort((-value, group))
    sizes, found = np.bincount(group), np.empty(len(order), np.int64)
    found[order] = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return found


def seated(cost: Floats, chosen: Ints, group: Ints, seats: Mapping[int, Ints], *, splits_ties: bool) -> Ints:
    """Return each row's action, or `NO_ACTION`.

    `cost` is (actions, rows), and infinite where a row may not go. `seats` has each capped action's cap in
    each group. Unless it `splits_ties`, rows that tie for the last seat all go without it.
    """
    capped, caps = np.array([*seats]), np.array([*seats.values()])
    fallback, gain = _gains(cost, chosen, capped)
    wanted = np.flatnonzero((gain > -np.inf).any(axis=0))
    gain, group, own = gain[:, wanted], group[wanted], chosen[wanted] == capped[:, None]
    if splits_ties:
        seat = _best(gain, own, group, caps)
    elif len(capped) == 1 and (fallback != NO_ACTION).all():
        seat = np.where(gain[0] > _first_left_out(gain[0], group, caps[0]).take(group), 0, NO_ACTION)
    else:
        # Keeping ties together is a knapsack problem, so take the better of two ways in each group.
        ways = [way(gain, own, group, caps) for way in (_best_with_ties_together, _in_turn)]
        gained = (np.where(x == NO_ACTION, 0, gain[x, np.arange(len(x))]) for x in ways)
        first, second = (np.bincount(group, each, caps.shape[1]) for each in gained)
        seat = np.where((first > second).take(group), *ways)
    fallback[wanted] = np.where(seat == NO_ACTION, fallback[wanted], capped.take(seat))
    return fallback


def _gains(cost: Floats, chosen: Ints, capped: Ints) -> tuple[Ints, Floats]:
    """Return each row's best action with no cap, and (capped, rows) gains: -inf where a seat is no use."""
    if len(free := np.setdiff1d(np.arange(len(cost)), capped)):
        fallback = np.where(np.isin(chosen, capped), free.take(cost[free].argmin(axis=0)), chosen)
        without = np.take_along_axis(cost, fallback[None], axis=0)[0]
    else:  # going without must cost more than any shuffle of the other rows
        fallback, known = np.full(len(chosen), NO_ACTION), np.where(np.isfinite(cost), cost, np.nan)
        most = np.nanmax(known, axis=0)
        spread = most - np.nanmin(known, axis=0)
        without = most + (len(cost) + 1) * (spread.max(initial=0) or 1.0)
    gain = without - cost[capped]
    return fallback, np.where((gain > 0) | (chosen == capped[:, None]), np.maximum(gain, 0), -np.inf)


def _first_left_out(gain: Floats, group: Ints, caps: Ints) -> Floats:
    """Return, for each group, the largest gain that finds no seat."""
    bar, is_first = np.full(len(caps), -np.inf), places(gain, group) == caps.take(group)
    bar[group[is_first]] = gain[is_first]
    return bar


def _best(gain: Floats, own: Bools, group: Ints, caps: Ints) -> Ints:
    """Return each row's seat, as a row of `gain`, or `NO_ACTION`."""
    usable = gain > -np.inf
    place = np.array([places(each, group) for each in gain])
    taken = usable & (place < caps[:, group])
    seat = np.where(taken.any(axis=0), taken.argmax(axis=0), NO_ACTION)
    contested = np.isin(group, group[taken.sum(axis=0) > 1])
    seat[contested] = NO_ACTION
    # A row with as many better ones ahead of it as there are seats in all can always give way to one.
    action, row = np.nonzero(usable & contested & (place < caps.sum(axis=0).take(group)))
    order = group[row].argsort(kind="stable")
    action, row = action[order], row[order]
    starts = np.unique(np.searchsorted(group[row], group[row][::_PAIRS_AT_ONCE]))
    for actions, rows in zip(np.split(action, starts)[1:], np.split(row, starts)[1:], strict=True):
        value = gain[actions, rows]
        value = value / (np.median(value) or value.max() or 1.0) + _STAYING * own[actions, rows]
        kept = _transported(value, rows, actions * caps.shape[1] + group[rows], caps.ravel())
        seat[rows[kept]] = actions[kept]
    return seat


def _transported(value: Floats, row: Ints, queue: Ints, caps: Ints) -> Bools:
    """Choose the pairs of most total value, with each row at most once and each queue within its cap."""
    (rows, row), (queues, queue) = (np.unique(each, return_inverse=True) for each in (row, queue))
    pairs = np.tile(np.arange(len(value)), 2)
    limits = csr_array((np.ones(len(pairs)), (np.concatenate([row, len(rows) + queue]), pairs)))
    most = np.concatenate([np.ones(len(rows)), caps.take(queues)])
    options = {"presolve": False, "dual_feasibility_tolerance": _STAYING / 10}
    method = "highs-ds" if len(value) < _MANY_PAIRS else "highs-ipm"
    return linprog(-value, limits, most, bounds=(0, 1), method=method, options=options).x > 0.5


def _best_with_ties_together(gain: Floats, own: Bools, group: Ints, caps: Ints) -> Ints:
    """Where rows that are alike were split, shut them out of the best action that any got, and solve again.

    Their seats stay empty, so that no lesser row passes them. Each round shuts some out for good, so it ends.
    """
    order = np.lexsort((*gain, group))
    is_new = (gain[:, order[1:]] != gain[:, order[:-1]]).any(axis=0) | (np.diff(group[order]) != 0)
    kind = np.zeros(len(group), np.intp)
    kind[order[1:]] = is_new.cumsum()
    gain, caps = gain.copy(), caps.copy()
    seat, rows = np.full(len(group), NO_ACTION), np.arange(len(group))
    while len(rows):
        seat[rows] = _best(gain[:, rows], own[:, rows], group[rows], caps)
        one = np.zeros(len(group), np.intp)
        one[kind] = seat
        split = np.flatnonzero(np.isin(kind, kind[seat != one[kind]]))
        got, winners = np.zeros(gain.shape, bool), split[seat[split] != NO_ACTION]
        got[seat[winners], kind[winners]] = True
        shut = np.where(got[:, kind[split]], gain[:, split], -np.inf).argmax(axis=0)
        gain[shut, split] = -np.inf
        np.subtract.at(caps, (shut, group[split]), seat[split] == shut)
        rows = np.flatnonzero(np.isin(group, group[split]))
    return seat


def _in_turn(gain: Floats, own: Bools, group: Ints, caps: Ints) -> Ints:
    """Let an action that is over its cap keep the rows that would lose most by moving on, until none is over.

    Each round closes an action to some rows for good, so it ends.
    """
    gain, without = np.vstack([gain, np.zeros(len(group))]), len(gain)
    seat = np.where(own.any(axis=0), own.argmax(axis=0), without)
    while True:
        is_over = [np.bincount(group[seat == at], minlength=len(cap)) > cap for at, cap in enumerate(caps)]
        if not np.any(is_over):
            return np.where(seat == without, NO_ACTION, seat)
        action = int(np.any(is_over, axis=1).argmax())
        rows = np.flatnonzero((seat == action) & is_over[action].take(group))
        others = gain[:, rows]
        others[action] = -np.inf
        loss = gain[action, rows] - others.max(axis=0)
        loses = loss <= _first_left_out(loss, group[rows], caps[action]).take(group[rows])
        gain[action, rows[loses]], seat[rows[loses]] = -np.inf, others[:, loses].argmax(axis=0)
