"""A unit to work in, for figures whose squares would overflow or round to 0."""

import math

import numpy as np

from minrisk._core.arrays import Floats


def unit_of(values: Floats) -> float:
    """Return a power of two near the largest finite value in size. Dividing by it rounds nothing."""
    largest = np.abs(values).max(initial=0, where=np.isfinite(values))
    return math.ldexp(1.0, math.frexp(largest)[1] - 1) if largest else 1.0
