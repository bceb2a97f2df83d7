"""The ledger: all that a solver knows about the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.between import cut_between
from minrisk._core.costs import Costs
from minrisk._core.order import distinct
from minrisk._core.rows import Rows


@dataclass(frozen=True, eq=False)
class Ledger:
    """Sums over rows, in entries of rising score. An entry is one distinct score or a bin of them.

    While a source is being searched, the sums carry one more axis in front, for the folds.
    """

    low: Floats  # (entries,) the range of an entry's scores: low == high unless it is a bin
    high: Floats
    count: Floats  # (outcomes, entries) rows
    weight: Floats  # (outcomes, entries)
    square: Floats  # (outcomes, entries) sums of squared weights
    cost: Floats  # (actions, entries) what each action would have cost, weighted
    floor: Floats  # (entries,) the cost if every row took the action cheapest for it

    @classmethod
    def priced(cls, low: Floats, high: Floats, sums: Sequence[Floats], matrix: Floats) -> Ledger:
        """Build from (count, weight, square) and costs that are the same on every row."""
        count, weight, square = sums
        return cls(low, high, count, weight, square, matrix.T @ weight, matrix.min(axis=1) @ weight)

    @classmethod
    def exact(cls, rows: Rows, score: str, costs: Costs) -> Ledger:
        """Build with one entry for each distinct score. O(n log n)."""
        scores, entry = distinct(rows.columns[score])
        size, outcomes = len(scores), len(costs.outcomes)
        cell = rows.outcome.astype(np.intp) * size + entry

        def by_outcome(values: Floats | None) -> Floats:
            return np.bincount(cell, values, outcomes * size).reshape(outcomes, size).astype(np.float64)

        count = by_outcome(rows.count)
        weight, square = (
            (count, count) if rows.weight is None else map(by_outcome, (rows.weight, rows.squares))
        )
        if not costs.columns:
            return cls.priced(scores, scores, (count, weight, square), costs.matrix)
        paid = costs.realised(rows.outcome, rows.columns) * rows.weights
        summed = np.array(
            [np.bincount(entry, values, size) for values in (*paid, paid.min(axis=0))], np.float64
        )
        return cls(scores, scores, count, weight, square, summed[:-1], summed[-1])

    @classmethod
    def merged(cls, parts: Sequence[Ledger]) -> Ledger:
        """Join ledgers whose entries do not overlap."""
        joined = cls(*(np.concatenate([getattr(p, f.name) for p in parts], axis=-1) for f in fields(cls)))
        return joined.take(np.argsort(joined.middle, kind="stable"))

    def __len__(self) -> int:
        return len(self.low)

    @property
    def is_bin(self) -> Bools:
        return self.low < self.high

    @property
    def middle(self) -> Floats:
        """A score to stand for each entry."""
        return np.where(self.is_bin, self.low / 2 + self.high / 2, self.low)

    def take(self, entries: Bools | Ints) -> Ledger:
        return Ledger(*(getattr(self, field.name)[..., entries] for field in fields(self)))

    def occupied(self) -> Ledger:
        """Drop the entries that hold no rows."""
        return self.take(np.asarray(self.count.reshape(-1, len(self)).any(axis=0)))

    def pooled(self, folds: Sequence[int] | None = None) -> Ledger:
        """Add up some of the folds, or with None, all."""
        kept = slice(None) if folds is None else list(folds)
        return Ledger(
            self.low, self.high, *(getattr(self, f.name)[kept].sum(axis=0) for f in fields(self)[2:])
        )

    def repriced(self, matrix: Floats) -> Ledger:
        """Return the same rows under other costs, (outcomes, actions)."""
        return Ledger.priced(self.low, self.high, (self.count, self.weight, self.square), matrix)

    def cut_at(self, position: int) -> float:
        """Return the cut that has this many entries below it: -inf for none and inf for all."""
        lower = self.high[position - 1] if position > 0 else -np.inf
        return cut_between(lower, self.low[position] if position < len(self) else np.inf)


def running(values: Floats) -> Floats:
    """Return the sums of the first 0, 1, ..., n entries, along the last axis."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums
