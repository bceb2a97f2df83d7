"""What a policy did period by period, as sums from which each watched figure and its noise follow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc

from minrisk._core.arrays import Floats, blocks, summed
from minrisk._core.rows import Rows
from minrisk._evidence.marked import Parts
from minrisk._evidence.moments import Moments
from minrisk._inputs.decided import DecidedRows

# From some rows, what each adds to the numerator and the denominator of every figure, by name.
type Figures = Callable[[DecidedRows], Mapping[str, Parts]]


class Series(NamedTuple):
    """By period, the sums over units of a numerator a and a denominator b: a, b, aa, ab and bb."""

    above: Floats
    below: Floats
    aa: Floats
    ab: Floats
    bb: Floats

    def take(self, periods: slice) -> Series:
        return Series(*(sums[periods] for sums in self))

    @property
    def mean(self) -> float | None:
        return float(self.above.sum() / self.below.sum()) if self.below.sum() else None

    def squares(self, centre: float | Floats) -> Floats:
        """Return each period's sum of (a - centre * b)^2."""
        return np.maximum(0, self.aa - 2 * centre * self.ab + centre**2 * self.bb)

    def swing(self) -> tuple[float, float]:
        """Return how far the figure moves between periods beyond chance, and the p-value that it does not.

        These are the standard deviation of DerSimonian and Laird, and Cochran's Q.
        """
        seen, mean = self.bb > 0, self.mean
        if seen.sum() < 2 or mean is None:
            return 0.0, 1.0
        unit_variance = self.squares(mean).sum() / self.bb.sum()
        if not unit_variance > 1e-12 * self.aa.sum() / self.bb.sum():  # it is all rounding
            return 0.0, 1.0
        values = self.above[seen] / self.below[seen]
        precision = self.below[seen] ** 2 / self.bb[seen] / unit_variance
        q, freedom = precision @ (values - precision @ values / precision.sum()) ** 2, len(values) - 1
        tau_squared = max(0, q - freedom) / (precision.sum() - precision @ precision / precision.sum())
        return float(tau_squared**0.5), float(chdtrc(freedom, q))


@dataclass(frozen=True, eq=False)
class Readings:
    """Some figures in some periods. A position is one among those periods."""

    periods: Sequence[int]
    names: Sequence[str]
    sums: Floats  # (periods, figures, 5), as in `Series`
    costs: Sequence[Moments]  # by period, if the cost is among the figures
    heaviest: Floats  # the largest weight of one unit

    @classmethod
    def of(cls, by_period: Mapping[int, DecidedRows], figures: Figures) -> Readings:
        names, sums, costs, heaviest = list[str](), [], list[Moments](), []
        for decided in by_period.values():
            parts, paid = [], []
            for part in _in_blocks(decided):
                found = figures(part)
                names = list(found)
                parts.append([sums_of(*pair, part.rows) for pair in found.values()])
                paid += [Moments.of(found["cost"][:1], part.rows)] if "cost" in found else []
            sums.append(np.sum(parts, axis=0))
            costs += [reduce(add, paid)] if paid else []
            rows = decided.rows
            weights = rows.squares / rows.weights if rows.group is None else summed(rows.group, rows.weight)
            heaviest.append(weights.max())
        return cls(list(by_period), names, np.array(sums), costs, np.array(heaviest))

    def series(self, name: str) -> Series:
        return Series(*self.sums[:, self.names.index(name)].T)


def sums_of(above: Floats, below: Floats, rows: Rows) -> Floats:
    """Return the five sums of a `Series`, from what each row adds to the numerator and the denominator."""
    if rows.count is not None and rows.group is None:
        a, b = above * rows.squares, below * rows.squares
        return np.array([above @ rows.weights, below @ rows.weights, a @ above, a @ below, b @ below])
    a, b = (np.asarray(x, np.float64) if rows.weight is None else x * rows.weight for x in (above, below))
    a, b = (a, b) if rows.group is None else (summed(rows.group, a), summed(rows.group, b))
    return np.array([a.sum(), b.sum(), a @ a, a @ b, b @ b])


def _in_blocks(decided: DecidedRows) -> Iterator[DecidedRows]:
    return iter([decided]) if decided.rows.group is not None else map(decided.take, blocks(len(decided.rows)))
