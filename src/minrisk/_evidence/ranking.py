"""The primitive under every curve: the weight of each outcome at each score.

The two outcomes are kept apart, so that rows need two plain sorts and no argsort, and so that the sums
of a `GROUP BY score, outcome` can be used as they come.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from minrisk._core.arrays import Floats, Ints, parted
from minrisk._core.between import cut_between
from minrisk._core.costs import ZERO_ONE
from minrisk._core.ledger import Ledger, running
from minrisk._core.order import stable_order
from minrisk._core.rows import Rows

type Sum = Literal["count", "weight", "square"]


@dataclass(frozen=True, eq=False)
class OutcomeScores:
    """One outcome's entries, by rising score. Scores may repeat, and a sum of None is 1 for each entry."""

    scores: Floats
    count: Floats | None = None
    weight: Floats | None = None
    square: Floats | None = None

    @classmethod
    def sorting(cls, scores: Floats, weight: Floats | None) -> OutcomeScores:
        """Build from copies of the rows' scores and weights. They are overwritten, as new memory is slow."""
        if weight is None:
            scores.sort()
            return cls(scores)
        order, rising = stable_order(scores)
        ordered = weight.take(order, out=scores, mode="clip")
        return cls(rising, None, ordered, np.square(ordered, out=weight))

    def __len__(self) -> int:
        return len(self.scores)

    def above(self, positions: Ints, what: Sum = "weight") -> Floats:
        """Return the sum over the entries from each position up."""
        if (values := getattr(self, what)) is None:
            return np.subtract(len(self), positions, dtype=np.float64)
        if what not in self._tails:  # summed from the top, where a curve's smallest figures are
            self._tails[what] = running(values[::-1])[::-1]
        return self._tails[what][positions]

    def flagged(self, thresholds: Floats, what: Sum = "weight") -> Floats:
        """Return the sum over the entries with `score >= threshold`."""
        return self.above(np.searchsorted(self.scores, thresholds), what)

    def total(self, what: Sum = "weight") -> float:
        return float(self.above(np.zeros(1, np.intp), what)[0])

    @property
    def effective_rows(self) -> float:
        """How many equally weighted rows would give a mean as precisely (Kish)."""
        return self.total() ** 2 / self.total("square") if len(self) else 0.0

    @cached_property
    def _tails(self) -> dict[Sum, Floats]:
        return {}


@dataclass(frozen=True, eq=False)
class Ranking:
    """How one score orders the negatives and the positives. A `falling` one is held negated."""

    negative: OutcomeScores
    positive: OutcomeScores
    falling: bool = False

    @classmethod
    def of(cls, rows: Rows, score: str, falling: bool = False) -> Ranking:
        """Build from rows, or from those that each stand for many. O(n log n)."""
        if rows.count is not None:
            ledger = Ledger.exact(rows, score, ZERO_ONE)
            return replace(
                cls.from_sums(ledger.low, ledger.weight, ledger.count, ledger.square), falling=falling
            )
        positive = rows.outcome != 0
        weights = (None, None) if rows.weight is None else parted(rows.weight, positive)
        low, high = map(OutcomeScores.sorting, parted(rows.columns[score], positive), weights, strict=True)
        return cls(low, high, falling)

    @classmethod
    def from_sums(
        cls, scores: Floats, weight: Floats, count: Floats | None = None, square: Floats | None = None
    ) -> Ranking:
        """Build from rising scores and (2, scores) sums, as a ledger has them.

        Without `count` and `square`, the weights are counts of rows.
        """
        sums = [weight if values is None else values for values in (count, weight, square)]
        low, high = (
            OutcomeScores(scores[at], *(s[side, at] for s in sums)) for side, at in enumerate(weight > 0)
        )
        return cls(low, high)

    @property
    def sides(self) -> tuple[OutcomeScores, OutcomeScores]:
        return self.negative, self.positive

    @property
    def rows(self) -> int:
        return round(sum(side.total("count") for side in self.sides))

    @property
    def has_both_outcomes(self) -> bool:
        return all(self.sides)

    @property
    def is_probability(self) -> bool:
        return not self.falling and all(s.scores[0] >= 0 and s.scores[-1] <= 1 for s in self.sides if s)

    def turned(self, thresholds: Any) -> Any:
        """Go from the score's own scale to the one that is held here, or back."""
        return 0.0 - thresholds if self.falling else thresholds

    def distinct(self) -> Floats:
        """Return each score once, the highest first."""
        return np.unique(np.concatenate([side.scores for side in self.sides]))[::-1]

    def spread(self, size: int) -> Floats:
        """Return at most about `size` scores, the highest first: even in rank, and closer at both ends."""
        picked = []
        for side in filter(None, self.sides):
            ends = np.geomspace(1, len(side), max(2, size // 10)).round() - 1
            ranks = np.concatenate(
                [np.linspace(0, len(side) - 1, size * 3 // 10), ends, len(side) - 1 - ends]
            )
            picked.append(side.scores[ranks.round().astype(np.intp)])
        return np.unique(np.concatenate(picked))[::-1]

    def short(self, score: float) -> float:
        """Return a short decimal that flags the same rows as one of the scores does."""
        below = [s.scores[at - 1] for s in self.sides if (at := np.searchsorted(s.scores, score))]
        return cut_between(max(below), score) if below else float(score)
