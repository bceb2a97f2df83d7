"""Weighted means of per-row figures, with intervals, from sums that add up across folds or machines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import stdtrit

from minrisk._core.arrays import Floats, summed
from minrisk._core.estimate import Estimate, covering
from minrisk._core.rows import Rows


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over independent units, which are the groups if there are any and else the rows.

    A unit has a weight w and a weighted total t of each figure. Index 0 is the weight. A `mix` is a linear
    combination of figures, as a factor for each one's number.
    """

    units: int
    sums: Floats
    products: Floats  # for each pair of totals s and t, the sum of s t
    cubes: Floats  # and the sums of s s t and of w s t
    highest: Floats  # (1 + figures,) on any one row
    # The expectation of `products` over the outcomes that the rows may have, as `Stakes.expected` gives it:
    # a matrix for the cost of each of the first few rules, then one for each later rule's saving on rule 0.
    expected: Floats | None = None
    # The `products` that would be, were uneven weights dealt out at random among the rows of each outcome.
    permuted: Floats | None = None

    @classmethod
    def of(cls, figures: Iterable[Floats], rows: Rows) -> Moments:
        values = np.array([np.ones(len(rows)), *figures])
        highest = values.max(axis=1, initial=-np.inf)
        if rows.count is not None and rows.group is None:  # the cubed weights of sums are not kept
            cubed = values * (rows.squares**2 / rows.weights)
            cubes = np.array([values * cubed @ values.T, cubed @ values.T])
            return cls(rows.size, values @ rows.weights, values * rows.squares @ values.T, cubes, highest)
        if rows.weight is not None:
            values *= rows.weight
        if rows.group is not None:
            unit = rows.group.astype(np.intp)
            if unit.max(initial=0) > 4 * len(unit):  # numbers this sparse are quicker sorted than counted
                unit = np.unique(unit, return_inverse=True)[1]
            values = np.array([summed(unit, each) for each in values])
            values = values.compress(values[0] > 0, axis=1)
        cubes = np.array([values * values @ values.T, values * values[0] @ values.T])
        return cls(values.shape[1], values.sum(axis=1), values @ values.T, cubes, highest)

    @classmethod
    def with_permuted(cls, figures: Sequence[Floats], rows: Rows) -> Moments:
        found = cls.of(figures, rows)
        if rows.weight is None or rows.group is not None:
            return found
        totals, values = summed(rows.outcome, rows.weight), np.array([np.ones(len(rows)), *figures])
        usual = summed(rows.outcome, rows.squares) / np.where(totals > 0, totals, 1)
        return replace(found, permuted=values * (rows.weight * usual.take(rows.outcome)) @ values.T)

    def __add__(self, other: Moments) -> Moments:
        return Moments(
            self.units + other.units,
            self.sums + other.sums,
            self.products + other.products,
            self.cubes + other.cubes,
            np.maximum(self.highest, other.highest),
            None if self.expected is None or other.expected is None else self.expected + other.expected,
            None if self.permuted is None or other.permuted is None else self.permuted + other.permuted,
        )

    def as_one(self) -> Moments:
        """Return the same sums, as those of a single unit."""
        sums = self.sums
        cubes = np.array([np.outer(sums * sums, sums), np.outer(sums * sums[0], sums)])
        return Moments(1, sums, np.outer(sums, sums), cubes, self.highest)

    def spread(self, mix: Mapping[int, float]) -> tuple[float, float]:
        """Return the mean per row of a sum of figures, each times its factor, and that mean's variance.

        The mean is a ratio of two sums, so its variance is that of total - mean * weight.
        """
        mean, factors = self._centred(mix)
        return mean, self._variance(factors, self.products)

    def hidden_variance(self, mix: Mapping[int, float]) -> float:
        """Return the variance that `spread` misses because the heavy rows happened to go the usual way."""
        seen, factors = self.spread(mix)[1], self._centred(mix)[1]
        return 0.0 if self.permuted is None else max(0.0, self._variance(factors, self.permuted) - seen)

    def mean(self, figure: int, minus: int | None = None, extra: float = 0.0) -> Estimate:
        """Return a figure's mean, or the paired difference of two, with a Student interval.

        `extra` is variance that the spread between units does not show. Where stakes differ by row, the
        interval also takes in the variance that is expected, and the skew as `cost` does.
        """
        mix = {figure: 1.0} if minus is None else {} if minus == figure else {figure: 1.0, minus: -1.0}
        mean, variance = self.spread(mix)
        plain = self.interval(mean, max(variance, self._expected_variance(mix)) + extra)
        if self.expected is None or plain.low is None:
            return plain
        return covering(
            plain, self.interval(mean, variance + extra, self._variance_slope(mix, variance + extra))
        )

    def cost(self, figure: int, extra: float = 0.0, dearest: float = -np.inf) -> Estimate:
        """Return the mean of a figure that may be skewed, as a cost with rare, dear mistakes is.

        A sample that missed those mistakes has a low mean and also a low variance. As in Wilson's interval,
        each end is therefore judged by the variance that it would have, were it the true mean. If no row
        cost as much as the `dearest` mistake, the high end allows for two more that do.

        Where stakes differ by row, the mistakes that happened say little of the largest that could have.
        The high end then also allows for the variance that is expected. And one large mistake would make
        the skew raise the low end too far, so only half of it counts there.
        """
        mean, variance = self.spread({figure: 1.0})
        variance += extra
        slope = self._variance_slope({figure: 1.0}, variance)
        found = self.interval(mean, variance, slope)
        if (high := found.high) is None:
            return found
        if self.highest[1 + figure] < dearest:
            high = mean + float(np.hypot(high - mean, min(1, 2 / self.units) * (dearest - mean)))
        if self.expected is None:
            return Estimate(mean, found.low, high)
        expected = self.interval(mean, self._expected_variance({figure: 1.0}) + extra)
        low = self.interval(mean, variance, min(slope, slope / 2)).low
        return Estimate(mean, low, max(high, expected.high or high))

    def _centred(self, mix: Mapping[int, float]) -> tuple[float, Floats]:
        """Return a mix's mean, and the factors on a unit's sums that give its total less mean * weight."""
        factors = np.zeros(len(self.sums))
        factors[[1 + figure for figure in mix]] = list(mix.values())
        mean = float(factors @ self.sums / self.sums[0])
        factors[0] = -mean
        return mean, factors

    def _variance(self, factors: Floats, products: Floats) -> float:
        squares = float(factors @ products @ factors)
        if squares <= 1e-14 * float(np.abs(factors) @ np.abs(products) @ np.abs(factors)):
            return 0.0  # it is all rounding
        squares *= self.units / max(1, self.units - 1)
        return squares / float(self.sums[0]) ** 2

    def _variance_slope(self, mix: Mapping[int, float], variance: float) -> float:
        """Return how fast the variance grows with the true mean of a figure, or of a mix of two.

        That is the mean's third central moment over its variance, as under an exponential tilt.
        """
        factors, at = self._centred(mix)[1], [1 + figure for figure in mix]
        if variance <= 1e-9 * self.products[at, at].sum() / self.sums[0] ** 2:
            return 0.0  # the third moment is all rounding
        paired, weighted = self.cubes
        third = 3 * factors**2 @ paired @ factors - 2 * factors**3 @ paired.diagonal()
        if len(at) == 2:
            third += 6 * factors[[0, *at]].prod() * weighted[at[0], at[1]]
        return float(third / self.sums[0] ** 3 / variance)

    def _expected_variance(self, mix: Mapping[int, float]) -> float:
        """Return the variance expected of a mix. Two later rules have no matrix together: take the lesser."""
        if self.expected is None or not mix:
            return 0.0
        rules = self.expected.shape[1] - 1
        if max(mix) >= rules:
            return 0.0
        factors = self._centred(mix)[1][: 1 + rules]
        is_saving = len(mix) == 2 and 0 in mix
        matrices = [rules + max(mix) - 1] if is_saving else mix
        return min(self._variance(factors, self.expected[at]) for at in matrices)

    def interval(self, mean: float, variance: float, slope: float = 0.0) -> Estimate:
        """Solve (end - mean)^2 = t^2 (variance + slope (end - mean))."""
        if self.units < 2:
            return Estimate(mean)
        critical = float(stdtrit(self.units - 1, 0.975))
        shift = slope * critical**2 / 2
        reach = (shift**2 + critical**2 * variance) ** 0.5
        return Estimate(mean, mean + shift - reach, mean + shift + reach)
