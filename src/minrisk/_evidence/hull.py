"""Convex hulls, and their mirror image: which of many lines is lowest where."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from minrisk._core.arrays import Floats, Ints

# A model's policies as (intercepts, slopes): each costs intercept + slope * the cost ratio.
type Lines = tuple[Floats, Floats]

_FEW = 256  # points, which a plain loop gets through quickly
_WORTH_REPEATING = 0.9  # thin again only if a round left at most this share of the points
_ROUNDING = 1e-11  # of a cost


@dataclass(frozen=True)
class Lead:
    """A range of cost ratios, and the model that is cheapest over it; several if they tie."""

    low: float
    high: float
    models: tuple[str, ...]


def candidates(x: Floats, y: Floats) -> Ints:
    """Return the positions of points that include the hull's corners. `y` does not fall.

    A point on or to the right of the chord between its neighbours is no corner, and all such points
    can go at once. The rounds stop when they no longer pay, so this is O(n).
    """
    at = np.arange(len(x))
    while len(at) > _FEW:
        dx, dy = np.diff(x), np.diff(y)
        keep = np.ones(len(at), bool)
        np.less(dx[:-1] * dy[1:], dx[1:] * dy[:-1], out=keep[1:-1])
        if not dy.all():  # two copies of a corner would each remove the other
            keep[1:] |= dy == 0
        kept = np.flatnonzero(keep)
        if len(kept) > _WORTH_REPEATING * len(at):
            break
        at, x, y = at[kept], x[kept], y[kept]
    return at


def corners(x: Floats, y: Floats) -> Ints:
    """Return the positions of the corners of the hull's left side, from bottom to top. `y` does not fall."""
    at = candidates(x, y)  # and then Andrew's monotone chain
    chain: list[tuple[int, float, float]] = []
    for point in zip(at.tolist(), x[at].tolist(), y[at].tolist(), strict=True):
        while len(chain) > 1:
            (_, x0, y0), (_, x1, y1) = chain[-2:]
            if (x1 - x0) * (point[2] - y1) < (point[1] - x1) * (y1 - y0):
                break
            chain.pop()
        chain.append(point)
    return np.array([position for position, _, _ in chain])


def lowest(lines: Lines, ratios: Floats) -> Floats:
    """Return the least cost at each ratio."""
    intercept, slope = lines
    return (intercept + ratios[:, None] * slope).min(axis=1)


def leads(models: Mapping[str, Lines], low: float = 0.0, high: float = np.inf) -> tuple[Lead, ...]:
    """Split a range of cost ratios by which model is cheapest.

    The lines that are ever lowest are the corners of the hull of the points (intercept, -slope), and
    each takes over from the last at the ratio where they cross.
    """
    intercept, slope = (np.concatenate(part) for part in zip(*models.values(), strict=True))
    order = np.lexsort((intercept, -slope))
    order = order[np.r_[True, np.diff(slope[order]) < 0]]
    order = order[corners(intercept[order], -slope[order])]
    crossings = np.diff(intercept[order]) / -np.diff(slope[order])
    found: list[Lead] = []
    for start, stop in pairwise([low, *crossings[(low < crossings) & (crossings < high)].tolist(), high]):
        ratio = np.array([min(start / 2 + stop / 2, 2 * start or 1)])  # inside the range, even an endless one
        cost = {name: lowest(lines, ratio)[0] for name, lines in models.items()}
        slack = _ROUNDING * (np.abs(intercept).max() + ratio[0] * np.abs(slope).max())
        cheapest = tuple(name for name in models if cost[name] <= min(cost.values()) + slack)
        if found and (found[-1].models == cheapest or stop - start <= 1e-9 * start):
            found[-1] = Lead(found[-1].low, stop, found[-1].models)
        else:
            found.append(Lead(start, stop, cheapest))
    return tuple(found)
