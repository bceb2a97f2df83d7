"""Discoveries within a posterior false discovery rate."""

import numpy as np

from minrisk._core.arrays import Floats


def discovery_cut(probability: Floats, rate: float) -> float:
    """Return the lowest probability p to flag so that the mean of 1 - p stays within a rate; inf for none.

    That mean only rises as the cut falls, so the last group of equal probabilities that keeps it within the
    rate ends the largest set. O(n log n).
    """
    distinct, count = (values[::-1] for values in np.unique(probability, return_counts=True))
    false = np.cumsum((1 - distinct) * count) / np.cumsum(count)
    within = np.flatnonzero(false <= rate * (1 + 1e-12))  # 1 - 0.95 is a hair over 0.05
    return float(distinct[within[-1]]) if len(within) else np.inf
