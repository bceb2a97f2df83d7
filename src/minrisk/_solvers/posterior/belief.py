"""What the rows let us believe about the rate of an outcome, at each value of one score or of several.

The belief lies between a smooth curve and the rows' own outcomes. It moves to the outcomes as they grow
in number, and so ends at the exact optimum whatever the true shape is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Bools, Floats
from minrisk._solvers.posterior.curve import RateCurve

ENOUGH = 100_000  # rows of the rarer outcome, from which the outcomes speak for themselves
_OWN_EFFECT = 0.25  # the standard deviation, in log-odds, of how far one value lies off the curve


class Sides(NamedTuple):
    """Sums for the negative and the positive side of each entry, each of shape (2, entries)."""

    rows: Floats
    weight: Floats
    square: Floats

    def take(self, entries: Bools) -> Sides:
        return Sides(*(sums[:, entries] for sums in self))

    @property
    def worth(self) -> Floats:
        """(2, 1): how many plain rows a unit of each side's weight is worth, by Kish's effective size.

        Each side has its own, so weights that only change the balance of the outcomes lose nothing.
        """
        weight, square = self.weight.sum(axis=1, keepdims=True), self.square.sum(axis=1, keepdims=True)
        return np.divide(weight, square, out=np.zeros((2, 1)), where=square > 0)

    @property
    def sizes(self) -> Floats:
        """The effective number of rows on each side."""
        return self.weight.sum(axis=1) * self.worth[:, 0]


def believed_mean(scores: Sequence[Floats], target: Floats, weight: Floats | None = None) -> Floats:
    """Return each row's believed mean of a target in [0, 1], given one or two scores that rise with it.

    The scores are any finite numbers, and the weights are positive.
    """
    count = np.array([1 - target, target], np.float64)
    weight = np.ones(1) if weight is None else weight
    believed = believed_weight(scores, Sides(count, count * weight, count * weight**2))
    return believed[1] / believed.sum(axis=0)


def believed_weight(scores: Sequence[Floats], sides: Sides, smooth: bool = False) -> Floats:
    """Return (2, entries): the weight on each side that new rows with these scores would bring.

    With `smooth` that is the curve's alone, wherever there is one.
    """
    has_weight, sizes, worth = np.asarray(sides.weight.any(axis=0)), sides.sizes, sides.worth
    if not 0 < sizes.min() < ENOUGH or any(separates(score, sides) for score in scores):
        return sides.weight
    if not has_weight.all():
        believed = np.zeros_like(sides.weight)
        kept = [score[has_weight] for score in scores]
        believed[:, has_weight] = believed_weight(kept, sides.take(has_weight), smooth)
        return believed
    # The curve is fitted on effective rows. Where the two sides lose different shares of their rows to
    # uneven weights, that shifts the log-odds away from those that a calibrated score states.
    seen, efficiency = sides.weight * worth, sizes / sides.rows.sum(axis=1)
    curve = RateCurve.of(scores, seen, np.log(efficiency[1] / efficiency[0]))
    rate, rows = curve.rate(), seen.sum(axis=0)
    curved = np.array([1 - rate, rate]) * rows / worth
    return curved if smooth else sides.weight + curve_share(sizes, rows, rate) * (curved - sides.weight)


def curve_share(sizes: Floats, rows: Floats, rate: Floats) -> Floats:
    """Return how far each entry is believed to follow the curve, and not its own outcomes.

    The outcomes gain on the curve as their error shrinks, with the root of their number. A value that
    many rows share also has a say of its own, as a random effect would.
    """
    return max(0, 1 - np.sqrt(sizes.min() / ENOUGH)) / (1 + _OWN_EFFECT**2 * rows * rate * (1 - rate))


def separates(score: Floats, sides: Sides) -> bool:
    """Whether every positive lies above every negative. No finite slope fits such rows best."""
    negative, positive = sides.weight > 0
    return bool(score[negative].max(initial=-np.inf) < score[positive].min(initial=np.inf))
