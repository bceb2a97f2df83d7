"""The policy with the highest Matthews correlation, within linear limits.

Where it is positive, the correlation is quasi-convex in the two outcomes' flagged shares, so it is highest at
a corner of the allowed policies' ROC hull. Corners are found by linear searches (Eisner and Severance). No
policy between two of them beats the point where their supporting lines cross, so few are needed.
"""

import heapq
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats

_ROUNDING = 1e-12
_CONSTANT = 1e-14  # a variance of the flag below which it is constant, and so has no correlation


class Corner[T](NamedTuple):
    policy: T
    point: Floats  # the share of each outcome that is decided rightly
    cost: float


class _Tangent[T](NamedTuple):
    """A supporting line of the hull: its outward normal, and the corner that it touches."""

    normal: Floats
    corner: Corner[T]

    @property
    def height(self) -> float:
        return float(self.normal @ self.corner.point)


def most_correlated[T](farthest: Callable[[Floats], Corner[T]], positives: float) -> tuple[T, float]:
    """Return the best policy and its correlation, where `positives` is that outcome's share of the rows.

    `farthest` returns the allowed policy that lies farthest in a direction.
    """

    def correlation(point: Floats) -> float:
        flagged = (1 - point[0]) * (1 - positives) + point[1] * positives
        variance = flagged * (1 - flagged)
        if variance > _CONSTANT:
            return float((point.sum() - 1) * (positives * (1 - positives) / variance) ** 0.5)
        return 0.0

    left, right = (_Tangent(normal, farthest(normal)) for normal in np.eye(2))
    found, order = [left.corner, right.corner], count()
    gaps = [(-1.0, next(order), left, right)]  # a heap, by the most that a corner between the two could have
    while gaps and -gaps[0][0] >= max(correlation(each.point) for each in found) - _ROUNDING:
        _, _, left, right = heapq.heappop(gaps)
        normal = (right.corner.point - left.corner.point)[::-1] * [1, -1]  # to the chord between them
        if normal.min() <= _ROUNDING:
            continue
        normal = normal / normal.sum()
        middle = _Tangent(normal, farthest(normal))
        if normal @ (middle.corner.point - left.corner.point) <= _ROUNDING:
            continue  # the chord is an edge of the hull
        found.append(middle.corner)
        for a, b in ((left, middle), (middle, right)):
            crossing = np.linalg.lstsq([a.normal, b.normal], [a.height, b.height], rcond=None)[0].clip(0, 1)
            heapq.heappush(gaps, (-correlation(crossing), next(order), a, b))
    best = max(found, key=lambda each: (round(correlation(each.point), 12), -each.cost))
    return best.policy, correlation(best.point)
