"""One option for all the segments, within limits across them.

Take the best option left. If it breaks a limit, one segment or two show that, and they rule out every other
option on which they do the same. So a few segments' rates are worked out in full, and not those of all.
"""

from collections.abc import Callable, Sequence

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.requirements import Requirement

# From a requirement, a segment and some options, the numerator and denominator of its rate under each.
type Sums = Callable[[Requirement, int, Ints], tuple[Floats, Floats]]

_SPARSE = 64  # a first pass over one option in so many rules out most of the dearer ones


def least_for_all(loss: Floats, limits: Sequence[Requirement], segments: int, sums: Sums) -> int | None:
    """Return the first option with the least loss, of those that meet the limits and whose loss is finite."""
    left = np.flatnonzero(loss < np.inf)
    if len(left) > _SPARSE**2:
        rough = _least(loss, left[::_SPARSE], limits, segments, sums)
        if rough is not None:
            left = left[loss[left] <= loss[rough]]
    return _least(loss, left, limits, segments, sums)


def _least(loss: Floats, left: Ints, limits: Sequence[Requirement], segments: int, sums: Sums) -> int | None:
    while len(left):
        best = left[[loss[left].argmin()]]
        for one in limits:
            above, below = np.array([sums(one, at, best) for at in range(segments)])[..., 0].T
            if not one.holds_across(above, below):
                break
        else:
            return int(best[0])
        if one.across == "each":  # `one` is the limit that the best option breaks
            failing = np.where(one.holds_in_each(above, below), np.nan, one.rates(above, below))
            worst = int(np.nanargmin(failing if one.is_floor else -failing))
            allowed = one.holds_in_each(*sums(one, worst, left))
        else:
            rates = one.rates(above, below)
            pair = [one.rates(*sums(one, int(at), left)) for at in (np.nanargmin(rates), np.nanargmax(rates))]
            allowed = np.maximum(*pair) <= one.highest_beside(np.minimum(*pair))
        left = left[allowed & (left != best[0])]
    return None
