"""A figure with its interval, and the one way in which figures are written."""

import math
from dataclasses import dataclass

_ROUNDING = 1e-7  # of a figure: an interval any narrower is an artefact of floating point


@dataclass(frozen=True)
class Estimate:
    """A mean with the ends of its 95% interval. Whatever is undefined is None."""

    mean: float | None
    low: float | None = None
    high: float | None = None

    def to_dict(self) -> dict[str, float | None]:
        """Return `mean`, `low` and `high` by name."""
        return {"mean": self.mean, "low": self.low, "high": self.high}

    def scaled(self, factor: float) -> Estimate:
        """Return the mean and both ends times a positive factor, such as a number of rows."""
        return Estimate(*(None if x is None else x * factor for x in (self.mean, self.low, self.high)))

    def digits(self) -> tuple[str, ...]:
        """Return the mean, and the ends if there are any, to the digits that the interval supports."""
        if self.mean is None:
            return ("unknown",)
        return tuple(number(x, like=self) for x in (self.mean, self.low, self.high) if x is not None)

    def __str__(self) -> str:
        mean, *ends = self.digits()
        return f"{mean} (95%: {ends[0]} to {ends[1]})" if ends else mean


def within(estimate: Estimate, least: float, most: float) -> Estimate:
    """Cut an interval down to the values that are possible."""
    mean, low, high = estimate.mean, estimate.low, estimate.high
    if mean is None or low is None or high is None:
        return estimate
    return Estimate(mean, min(mean, max(low, least)), max(mean, min(high, most)))


def covering(first: Estimate, *others: Estimate) -> Estimate:
    """Widen an interval to take in others of the same figure."""
    ends = [end for each in (first, *others) for end in (each.low, each.high) if end is not None]
    return Estimate(first.mean, min(ends, default=None), max(ends, default=None))


def negated(estimate: Estimate) -> Estimate:
    """Subtract from 0, since `-x` would make a figure of 0 print as -0."""
    return Estimate(*(None if x is None else 0.0 - x for x in (estimate.mean, estimate.high, estimate.low)))


def width_of(estimate: Estimate) -> float:
    """Return the width of the interval, or 0 if there is none."""
    return 0.0 if estimate.low is None or estimate.high is None else estimate.high - estimate.low


def _is_lopsided(estimate: Estimate) -> bool:
    mean, low, high = estimate.mean or 0, estimate.low or 0, estimate.high or 0
    return high > 1 and high > 3 * low >= 0 and high - mean > 2 * (mean - low)


def number(value: float, digits: int = 4, like: Estimate | None = None) -> str:
    """Write a figure for people: to so many significant digits, or as precisely as an estimate is known.

    An estimate is known to the second digit of its interval's width, and if that is lopsided, as a ratio's
    is, to two digits at least. Whole numbers of rows stay whole.
    """
    width = width_of(like) if like else 0.0
    if like and _is_lopsided(like):
        width = min(width, abs(value))
    if not (math.isfinite(value) and _ROUNDING * abs(value) < width < math.inf):
        if 10**digits <= abs(rounded := float(f"{value:.{digits}g}")) < 1e15:
            return f"{value if digits >= 4 else rounded:,.0f}"
        return f"{value + 0.0:,.{digits}g}"
    places = 1 - math.floor(math.log10(width))
    value = round(value, places) + 0.0
    if places <= 9 and abs(value) < 1e15:
        return f"{value:,.{max(0, places)}f}"
    return f"{value:.{max(0, places + math.floor(math.log10(abs(value))))}e}" if value else "0"


def percent(share: float, like: Estimate | None = None) -> str:
    """Write a share as `number` would. With no estimate, never round a few rows to none or most to all."""
    if like:
        return number(100 * share, 3, like.scaled(100)) + "%"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return number(100 * share, 3 if share > 0.99 else 2 if share >= 0.01 else 1) + "%"


def in_full(value: float) -> str:
    """Write a number with every digit that it takes to read it back.

    >>> in_full(5.0), in_full(0.1 + 0.2), in_full(-0.0)
    ('5', '0.30000000000000004', '0')
    """
    return repr(float(value) + 0.0).removesuffix(".0")
