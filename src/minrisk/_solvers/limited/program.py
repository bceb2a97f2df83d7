"""A choice of cuts under linear limits, on plain arrays.

A policy gives each entry one action. Anything that adds up over entries, such as a cost or the excess of a
rate over its bound, is then an (actions, entries) array, and a policy's total picks one cell of each column.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints

_UNIT_ROUNDOFF = 2.0**-53
_FEWEST_ADDITIONS = 2048  # that are allowed for, however few the entries


class Limit(NamedTuple):
    """The total of `values`, (actions, entries), may not exceed `most`."""

    values: Floats
    most: float = 0.0


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise the first objective within the limits. Each later objective breaks the ties that are left."""

    values: Floats  # (objectives + limits, actions, entries)
    tolerance: Floats  # (objectives,) totals this close are equal
    most: Floats  # (limits,) with room for rounding

    @classmethod
    def of(cls, objectives: list[Floats], limits: list[Limit]) -> Program:
        return cls(
            np.stack([*objectives, *(limit.values for limit in limits)]),
            np.array([rounding(values) for values in objectives]),
            np.array([limit.most + rounding(limit.values) for limit in limits]),
        )

    def allows(self, totals: Floats) -> Bools:
        """Mark the columns of totals, (objectives + limits, candidates), that keep within the limits."""
        return np.asarray((totals[len(self.tolerance) :] <= self.most[:, None]).all(axis=0))

    def beats(self, totals: Floats, rival: Floats | None, or_ties: bool = False) -> Bools:
        """Mark the columns of totals that are better than the rival's."""
        if rival is None:
            return np.isfinite(totals[0])
        better, tied = np.zeros(totals.shape[1], bool), np.ones(totals.shape[1], bool)
        for values, mark, tolerance in zip(totals, rival, self.tolerance, strict=False):
            better |= tied & (values < mark - tolerance)
            tied &= values <= mark + tolerance
        return better | tied if or_ties else better

    def best_of(self, totals: Floats) -> int:
        """Return the best column of totals; of equal ones, the last."""
        left = np.arange(totals.shape[1])
        for values, tolerance in zip(totals, self.tolerance, strict=False):
            left = left[values[left] <= values[left].min() + tolerance]
        return int(left[-1])


@dataclass(frozen=True, eq=False)
class Found:
    """The best policy that a search found."""

    positions: tuple[int, ...]  # how many distinct scores lie below each cut
    totals: Floats  # of each objective and limit
    gap: float = 0.0  # no allowed policy is better on the first objective by more than this


class Space(Protocol):
    """The policies of one shape."""

    def least(self, program: Program) -> Found | None:
        """Return the best policy, or None if it is certain that none keeps within the limits."""

    def taken(self, positions: tuple[int, ...]) -> Ints:
        """Return each entry's action."""


def rounding(values: Floats) -> float:
    """Return how far rounding may move a total of the values."""
    additions = max(_FEWEST_ADDITIONS, values.shape[-1])
    return additions * _UNIT_ROUNDOFF * float(np.abs(values).max(axis=0).sum())


def total(values: Floats, taken: Ints) -> float:
    """Return the sum over the entries of the value of the action that each takes."""
    return float(np.take_along_axis(values, taken[None], axis=0).sum())
