"""Posteriors that have closed forms: Dirichlet (Beta, for two classes) and Normal-inverse-gamma."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy import stats
lazy from scipy.special import betaincinv, chdtri, ndtri

from minrisk._core.arrays import Floats
from minrisk._core.units import unit_of

DRAWS = 8192


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """A belief about the classes' shares, as the prior's counts plus the observed ones."""

    counts: Floats

    def mean(self) -> Floats:
        """The probability of each class for the next outcome."""
        return self.counts / self.counts.sum()

    def mode(self) -> Floats | None:
        """The most probable shares, or None where the density has no one peak."""
        excess = np.maximum(self.counts - 1, 0)
        return excess / excess.sum() if excess.any() else None

    def draws(self, seed: int) -> Floats:
        """Return (draws, classes) shares."""
        if len(self.counts) > 2:
            return np.random.default_rng(seed).dirichlet(self.counts, DRAWS)
        share = betaincinv(self.counts[1], self.counts[0], _levels(np.random.default_rng(seed)))
        return np.column_stack([1 - share, share])


@dataclass(frozen=True)
class Normal:
    """A belief about a normal's mean and spread after some rows, from a prior flat in (mean, log sd)."""

    rows: float
    mean: float
    sd: float  # the most probable spread

    @classmethod
    def of(cls, values: Floats) -> Normal:
        unit = unit_of(values)
        values = values / unit
        return cls(len(values), unit * float(values.mean()), unit * float(values.std()))

    def predictive(self) -> Any:
        """Return the distribution of the next outcome: Student's t, wider than any one normal."""
        return stats.t(self.rows - 1, self.mean, self.sd * ((self.rows + 1) / (self.rows - 1)) ** 0.5)

    def draws(self, seed: int) -> dict[str, Floats]:
        rng = np.random.default_rng(seed)
        sd = self.sd * np.sqrt(self.rows / chdtri(self.rows - 1, _levels(rng)))
        return {"mean": self.mean + sd * ndtri(_levels(rng)) / self.rows**0.5, "sd": sd}


def _levels(rng: np.random.Generator) -> Floats:
    """Return the middles of equal slices of probability, shuffled: a stratified sample of the uniform."""
    return (rng.permutation(DRAWS) + 0.5) / DRAWS
