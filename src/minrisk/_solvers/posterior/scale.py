"""The ways to read a score, in which the log-odds of an outcome may be a line or a gentle curve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from minrisk._core.arrays import Floats, Ints
from minrisk._solvers.posterior.fit import logit

_SUREST = 12.0  # log-odds: no model is believed beyond six in a million
_FARTHEST = 6.0  # standard deviations: outliers count as this far out
_QUARTILE = 0.6745  # of a standard normal


class Claim(NamedTuple):
    """What a score says of the log-odds, were it a calibrated probability."""

    intercept: float  # of the line in `face`
    slope: float
    overall: float  # of all the rows together


@dataclass(frozen=True, eq=False)
class Scale:
    """One score's distinct values, read in two ways that each have a standard deviation of about 1.

    Attributes:
        rank: The normal quantile of each value's rank, which no rising change of the score alters.
        face: The value as it stands, or its log-odds if it could be a probability; standardised.
        claim: None unless the score could be a probability.
        bin: Each value's bin, among bins that are equally wide in `rank` and not empty.
        binned: (2, bins) the mean `rank` and `face` in each bin.
    """

    rank: Floats
    face: Floats
    claim: Claim | None
    bin: Ints
    binned: Floats

    @classmethod
    def of(cls, values: Floats, rows: Floats, width: float) -> Scale:
        """Read ascending values, given how many rows hold each."""
        total = rows.sum()
        rank = ndtri((rows.cumsum() - rows / 2 + 0.125) / (total + 0.25))  # Blom's positions
        probabilities = _away_from_ends(values) if values[0] >= 0 and values[-1] <= 1 else None
        if probabilities is None:
            face = _robustly_scaled(values, rank)
        else:
            face = logit(probabilities).clip(-_SUREST, _SUREST)
        centre = float(face @ rows / total)
        sd = float(np.sqrt((face - centre) ** 2 @ rows / total))
        face = (face - centre) / sd if sd > 1e-9 else rank
        claim = None
        if probabilities is not None:
            claim = Claim(centre, sd, float(logit(probabilities @ rows / total)))

        step = np.rint(rank / width)
        at = np.concatenate([[0], (step[1:] > step[:-1]).cumsum()])
        sums = np.array([np.bincount(at, rows * reading) for reading in (rank, face)])
        return cls(rank, face, claim, at, sums / np.bincount(at, rows))


def _away_from_ends(probabilities: Floats) -> Floats:
    """Read 0 and 1 as lying halfway to the nearest other value, as a share of votes would."""
    inner = probabilities[(probabilities > 0) & (probabilities < 1)]
    low, high = (inner[0], inner[-1]) if len(inner) else (0.5, 0.5)
    return probabilities.clip(low / 2, 0.5 + high / 2).clip(1e-12, 1 - 1e-12)


def _robustly_scaled(values: Floats, rank: Floats) -> Floats:
    """Centre and scale by the quartiles, so that neither outliers nor huge numbers swamp the rest."""
    first, last = np.interp([-_QUARTILE, _QUARTILE], rank, np.arange(len(values)))
    low, high = values[int(first)] / 2, values[int(np.ceil(last))] / 2  # halved, so that none overflows
    if low == high:
        return rank
    with np.errstate(over="ignore"):
        scaled = (values / 2 - (low / 2 + high / 2)) / (high - low) * (2 * _QUARTILE)
    return scaled.clip(-_FARTHEST, _FARTHEST)
