"""The exact search for a cascade: sweep the second cut, and keep the best band in a tree.

Call the position of the second cut the time. The leaves of a binary tree are the positions of a cut on
the first score, each with the entries just above it. A node knows the best low cut, high cut and band
among its leaves, which follow from those of its children. It changes only when the second cut passes one
of its own entries, so each level has O(n) versions of its nodes over all time, and they are computed at
once from the level below. The versions of the root are the best band at each time.

A candidate is one complex number, cost + i * asked weight, so that one addition carries both.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._solvers.cascade.moves import HIGH, LOW, ROUNDING, SECOND, WEIGHT, Moves

type Candidates = NDArray[np.complex128]

TIME_BITS = 32
TIME_MASK = (1 << TIME_BITS) - 1
CACHED_VERSIONS = 1 << 15  # the most in a level that still fits the processor's cache


class Level(NamedTuple):
    """Every version of every node at one height, ordered by node and then by time.

    Attributes:
        key: The node in the high bits and the time in the low ones. Each node has a version at time 0.
        passed: The sum of `SECOND` over the node's entries that are below the second cut.
        low: The best low cut in the node, leaving out what earlier nodes have passed.
        high: Likewise the best high cut.
        band: The best low <= high, both in the node.
    """

    key: Ints
    passed: Floats
    low: Candidates
    high: Candidates
    band: Candidates


def sweep(moves: Moves) -> tuple[float, float, float]:
    """Return the best low, high and second cut, each as the least score that is not below it. O(n log n)."""
    firsts, leaf = np.unique(moves.first, return_inverse=True)
    seconds, rank = np.unique(moves.second, return_inverse=True)

    def before_each_cut(values: Floats) -> Floats:
        return np.bincount(leaf + 1, values, len(firsts) + 1).cumsum()

    weight = before_each_cut(moves.sums[WEIGHT])
    low: Candidates = before_each_cut(moves.sums[LOW]) - 1j * weight
    high: Candidates = before_each_cut(moves.sums[HIGH]) + 1j * weight
    if moves.one_sided:
        low[1:] = np.inf
    tolerance = complex(moves.tolerance, ROUNDING * weight[-1])

    # The tree gives the best time. The band at that one time is then found by a plain scan.
    root = _root(_leaves((leaf << TIME_BITS) | (rank + 1), moves.sums[SECOND], low, high), moves.tolerance)
    time = root.key[_best(root.band, tolerance)]

    passed = before_each_cut(moves.sums[SECOND] * (rank < time))
    start, stop = _best_band(low - passed, high + passed, tolerance)
    cuts = np.append(firsts, moves.ceiling)
    return cuts[start], cuts[stop], np.append(seconds, np.inf)[time]


def _leaves(key: Ints, change: Floats, low: Candidates, high: Candidates) -> Level:
    """Return the lowest level, given the leaf and time at which each change happens."""
    key = np.concatenate([np.arange(len(low)) << TIME_BITS, key])
    order = key.argsort()
    key = key[order]
    last = _last_of_runs(key)
    running = np.concatenate([np.zeros(len(low)), change])[order].cumsum()[last]
    key = key[last]
    leaf = key >> TIME_BITS
    passed = running - running[key & TIME_MASK == 0][leaf]
    return Level(key, passed, low[leaf], high[leaf], (low + high)[leaf])


def _root(level: Level, tolerance: float) -> Level:
    """Join all the nodes into one. A level too large for the cache is first joined in two halves."""
    nodes = (level.key[-1] >> TIME_BITS) + 1
    if nodes > 2 and len(level.key) > CACHED_VERSIONS:
        middle = nodes // 2 << TIME_BITS
        split = level.key.searchsorted(middle)
        left, right = (Level._make(column[part] for column in level) for part in np.s_[:split, split:])
        left, right = _root(left, tolerance), _root(right._replace(key=right.key - middle), tolerance)
        right = right._replace(key=right.key + (1 << TIME_BITS))
        level = Level._make(np.concatenate(halves) for halves in zip(left, right, strict=True))
    while level.key[-1] > TIME_MASK:  # until node 0 is the only one
        level = _parents(level, tolerance)
    return level


def _parents(level: Level, tolerance: float) -> Level:
    """Join the nodes in pairs. A band lies in the left child, in the right one, or across both."""
    last_node = level.key[-1] >> TIME_BITS
    if last_node % 2 == 0:
        empty = ((last_node + 1) << TIME_BITS, 0.0, np.inf, np.inf, np.inf)
        level = Level._make(np.concatenate([old, [new]]) for old, new in zip(level, empty, strict=True))
    key, left, right = _merge(level.key)

    passed = level.passed[left]
    left_low, right_low = level.low[left], level.low[right] - passed
    left_high, right_high = level.high[left], level.high[right] + passed
    within = _better(level.band[left], level.band[right], tolerance)
    return Level(
        key,
        passed + level.passed[right],
        low=np.where(right_low.real <= left_low.real + tolerance, right_low, left_low),
        high=np.where(left_high.real <= right_high.real + tolerance, left_high, right_high),
        band=_better(within, left_low + right_high, tolerance),
    )


def _merge(key: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the keys of the parents' versions, and for each the latest version of either child."""
    node = key >> TIME_BITS
    parent = (node >> 1 << TIME_BITS) | (key & TIME_MASK)
    order = parent.argsort(kind="stable")
    parent = parent[order]
    last = _last_of_runs(parent)
    # A child's versions are in rising places, so a running maximum carries its latest one forward.
    right = order * (node[order] & 1)
    return parent[last], np.maximum.accumulate(order - right)[last], np.maximum.accumulate(right)[last]


def _last_of_runs(key: Ints) -> Ints:
    """Return the last position of each run of equal keys, so that tied scores pass a cut together."""
    last: Bools = np.ones(len(key), dtype=bool)
    np.not_equal(key[:-1], key[1:], out=last[:-1])
    return last.nonzero()[0]


def _better(a: Candidates, b: Candidates, tolerance: float) -> Candidates:
    """Return the cheaper of each pair of candidates, or at equal cost the one that asks less."""
    margin = np.where(a.imag <= b.imag, tolerance, -tolerance)
    return np.where(a.real <= b.real + margin, a, b)


def _best(candidates: Candidates, tolerance: complex) -> int:
    """Return the first of the cheapest candidates that ask least."""
    cheapest = candidates.real <= candidates.real.min() + tolerance.real
    asked = np.where(cheapest, candidates.imag, np.inf)
    return int(np.argmax(asked <= asked.min() + tolerance.imag))


def _best_band(low: Candidates, high: Candidates, tolerance: complex) -> tuple[int, int]:
    """Return the best start <= stop, pairing each stop with the last of the cheapest starts up to it."""
    record = low.real <= np.minimum.accumulate(low.real) + tolerance.real
    start = np.maximum.accumulate(np.arange(len(low)) * record)
    stop = _best(low[start] + high, tolerance)
    return int(start[stop]), stop
