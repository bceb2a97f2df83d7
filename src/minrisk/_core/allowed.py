"""The actions on offer for a number: any in a range, or one of a set."""

from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, Ints, blocks
from minrisk._core.bayes import cheapest
from minrisk._core.beliefs import Belief, Samples
from minrisk._core.losses import Custom, Loss

_SEARCHES_AT_ONCE = 4096


@dataclass(frozen=True)
class Allowed:
    """The bounds of a range, or the rising values of a set."""

    low: float = -np.inf
    high: float = np.inf
    values: tuple[float, ...] = ()

    def best(self, loss: Loss, belief: Belief) -> tuple[Floats, Floats]:
        """Return each row's Bayes action and its expected loss. In a set, ties go to the lowest."""
        if not self.values:
            action = loss.best(belief, self.low, self.high)
            return action, loss.expected(belief, action)
        expected = self.priced(loss, belief)
        return np.take(self.values, cheapest(expected)), expected.min(axis=1)

    def priced(self, loss: Loss, belief: Belief) -> Floats:
        """Return (rows, actions) expected losses. An action whose loss is undefined is never the best."""
        expected = np.column_stack([loss.expected(belief, np.full(len(belief), a)) for a in self.values])
        return np.where(np.isnan(expected), np.inf, expected)

    def informed(self, loss: Loss, belief: Belief) -> Floats:
        """Return the expected loss of one who will see the outcome before acting."""
        if self == Allowed() and not isinstance(loss, Custom):
            return np.zeros(len(belief))
        points = belief.points
        if self.values:
            least = np.full(points.values.shape, np.inf)
            for action in self.values:
                least = np.fmin(least, loss(points.values, np.full((len(points), 1), action)))
        elif isinstance(loss, Custom):
            outcomes, place = np.unique(points.values, return_inverse=True)
            certain = (Samples.of(outcomes[at, None]) for at in blocks(len(outcomes), _SEARCHES_AT_ONCE))
            least = np.concatenate([self.best(loss, each)[1] for each in certain])[place]
        else:
            least = loss(points.values, points.values.clip(self.low, self.high))
        return points.average(least)


def runner_up(expected: Floats, taken: Ints) -> Floats:
    """Return the least of (rows, actions) expected costs among the actions not taken; inf if none is left."""
    return np.where(np.arange(expected.shape[1]) == taken[:, None], np.inf, expected).min(axis=1)
