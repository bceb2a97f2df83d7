"""Two results for each row, and their differences summed over independent units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk._core.arrays import Floats, Ints

_ROUNDING = 4 * np.finfo(np.float64).eps  # what reading a decimal and a little arithmetic may add


@dataclass(frozen=True, eq=False)
class Units:
    """Each unit's weight, its weighted total, and the most that rounding may have moved that total."""

    weight: Floats
    total: Floats
    slack: Floats

    @property
    def mean(self) -> float:
        total = float(self.total.sum())
        return total / float(self.weight.sum()) if abs(total) > self.slack.sum() else 0.0


@dataclass(frozen=True, eq=False)
class Paired:
    """The results of A and B on the same rows. A unit is a group if there are any, and else a row."""

    a: Floats
    b: Floats
    weight: Floats | None = None
    group: Ints | None = None  # numbered from 0, with no number left out

    @classmethod
    def of(cls, a: Floats, b: Floats, weight: Floats | None, group: Ints | None) -> Paired:
        """Leave out weights that are all the same, and groups that all have one row."""
        if weight is not None:
            weight = None if weight.min() == weight.max() else weight / weight.mean()
        if group is not None:
            names, group = np.unique(group, return_inverse=True)
            group = None if len(names) == len(a) else group
        return cls(a, b, weight, group)

    def __len__(self) -> int:
        return len(self.a)

    @cached_property
    def is_binary(self) -> bool:
        return all(((values == 0) | (values == 1)).all() for values in (self.a, self.b))

    @cached_property
    def difference(self) -> Floats:
        """B - A on each row. Results that differ only by rounding, as 0.1 + 0.2 and 0.3 do, are equal."""
        difference = self.b - self.a
        return np.where(np.abs(difference) > self._slack(), difference, 0.0)

    @cached_property
    def differences(self) -> Units:
        return self._summed(self.difference, np.where(self.difference == 0, 0.0, self._slack()))

    @property
    def signs(self) -> Units:
        """The rows on which B is higher, less those on which it is lower."""
        sign = np.sign(self.difference)
        return self._summed(sign, _ROUNDING * np.abs(sign))

    def _slack(self) -> Floats:
        return _ROUNDING * np.maximum(np.abs(self.a), np.abs(self.b))

    def _summed(self, values: Floats, slack: Floats) -> Units:
        weight = np.ones(len(self)) if self.weight is None else self.weight
        total, slack = weight * values, weight * slack
        if self.group is None:
            return Units(weight, total, slack)
        slack += _ROUNDING * np.abs(total) * np.sqrt(np.bincount(self.group))[self.group]  # from adding up
        weight, total, slack = np.array([np.bincount(self.group, x) for x in (weight, total, slack)], float)
        return Units(weight, np.where(np.abs(total) > slack, total, 0.0), slack)
