"""Intervals and tests of a proportion. `trials` may be an effective size, and so need not be whole."""

import math

lazy from scipy.special import betainc, betaincinv, ndtr, ndtri

from minrisk._core.arrays import Floats

_LEAST_TAIL = 1e-9


def wilson(share: float, trials: float, critical: float) -> tuple[float, float]:
    """Return Wilson's score interval: the proportions within `critical` standard errors of their own."""
    pull = critical**2 / trials
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return max(0.0, low) if share else 0.0, min(1.0, high) if share < 1 else 1.0


def clopper_pearson(share: float, trials: float, critical: float) -> tuple[float, float]:
    """Return Clopper and Pearson's interval, each of whose tails is the normal one beyond `critical`.

    Student's critical value on very few groups leaves too small a tail, so the trials are cut down instead.
    """
    tail = max(float(ndtr(-critical)), _LEAST_TAIL)
    trials *= (float(ndtri(tail)) / critical) ** 2
    low, high = (float(exact_lower_end(x, trials, tail)) if x else 0.0 for x in (share, 1 - share))
    return low, 1 - high


def exact_lower_end[T: (float, Floats)](share: T, trials: T, tail: float) -> T:
    """Return Clopper and Pearson's lower confidence bound, for a share above 0."""
    return betaincinv(share * trials, (1 - share) * trials + 1, tail)


def upper_tail(successes: float, trials: float, probability: float) -> float:
    """Return the probability of at least so many successes."""
    return float(betainc(successes, trials - successes + 1, probability)) if successes > 0 else 1.0
