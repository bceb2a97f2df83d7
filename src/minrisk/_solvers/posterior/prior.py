"""What is believed of scores before any outcome is seen.

The log-odds of a positive are a constant plus, for each score, a line in its rank, a line in its face
value and a sum of cosines. A mixture component is one guess at how large each of these parts is. All
sizes are in log-odds, and slopes are per standard deviation of the score.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtr

from minrisk._core.arrays import Floats
from minrisk._solvers.posterior.fit import Mixture, Priors, expit, logit
from minrisk._solvers.posterior.scale import Scale


class Shape(NamedTuple):
    """How far the log-odds stray from a line. The cosines' variances follow a Matérn spectrum."""

    weight: float  # its prior probability
    size: float  # the standard deviation of all the cosines together
    knee: float  # the frequency up to which they have about the same variance
    decay: float  # beyond which it falls as frequency ** (-2 * decay)

    def sds(self, count: int) -> Floats:
        power = (self.knee**2 + np.arange(1.0, count + 1) ** 2) ** -self.decay
        return self.size * np.sqrt(power / power.sum())


_SHAPES = (Shape(0.5, 0.2, 2, 2), Shape(0.35, 0.7, 2, 2), Shape(0.15, 0.7, 4, 1))  # straight, bent, bumpy
_INTERCEPT = 3.0  # its sd: the overall rate may be anything
_SLOPE = (1.2, 0.8)  # mean and sd: an AUC of 0.8, and anything from useless to 0.97
_OTHER_READING = (0.0, 0.3)  # the slope on the leading score's face value if its rank leads, or the reverse
_OTHER_SCORE = (0.0, 0.3)  # both slopes of a score that does not lead
_CALIBRATED = Shape(0.5, 0.03, 2, 2)
_NEARLY = 0.05  # how far a calibrated score's intercept, and its slope as a share, may be off
_RIGHT_ON_AVERAGE, _OFF_ON_AVERAGE = 0.1, 1.0  # at even odds, how far a mean probability is off


def cosine_basis(rank: Floats, count: int) -> Floats:
    """Return (ranks, count) cosines. They are shortest where the rows are densest, yet reach the tails."""
    return np.sqrt(2) * np.cos(np.outer(ndtr(rank / 2), np.pi * np.arange(1, count + 1)))


def components(
    scales: Sequence[Scale], count: int, base: float, shift: float | None
) -> tuple[Priors, Floats]:
    """Return the priors, and the overall log-odds that each component's leading score claims (or NaN).

    Each score leads in turn: by its rank or its face value, in each shape, and as a calibrated
    probability. `base` is the overall log-odds of the rows. `shift` is what their weights have added to
    that, or None if no score is to be taken at its word.
    """
    found = []  # for each component: its weight, its claim, and the normals of its intercept and the rest
    for lead, scale in enumerate(scales):
        overall = np.nan if scale.claim is None or shift is None else scale.claim.overall + shift
        for reading, shape in product((0, 1), _SHAPES):
            normal = np.zeros((2, len(scales), 2 + count))  # (mean or sd, score, its slopes then cosines)
            normal[..., :2] = np.reshape(_OTHER_SCORE, (2, 1, 1))
            normal[:, lead, :2] = np.reshape(_OTHER_READING, (2, 1))
            normal[:, lead, reading] = _SLOPE
            normal[1, :, 2:] = shape.sds(count)
            found.append((shape.weight / 2, overall, (base, _INTERCEPT), normal))
        if scale.claim is not None and shift is not None:
            normal = np.zeros((2, len(scales), 2 + count))
            normal[1, :, :2] = _NEARLY
            normal[:, lead, 1] = scale.claim.slope, _NEARLY * scale.claim.slope
            normal[1, :, 2:] = _CALIBRATED.sds(count)
            found.append((_CALIBRATED.weight, np.nan, (scale.claim.intercept + shift, _NEARLY), normal))
    weights, claims, intercepts, normals = map(np.array, zip(*found, strict=True))
    mean, sd = np.dstack([intercepts, normals.reshape(len(found), 2, -1)]).transpose(1, 0, 2)
    return Priors(mean, sd, weights), claims


def posterior_mean(posterior: Mixture, claims: Floats, terms: Floats, rows: Floats) -> Floats:
    """Return the mean coefficients, allowing that a leading score may be right on average.

    A model that is too sure of each row still gets the overall rate right, unless it was trained on other
    rates. Its claim is then a noisy observation of the overall log-odds, which a Kalman update takes in.
    The updated component joins the mixture, weighted by its Bayes factor against a claim that is far off.
    """
    claimed = ~np.isnan(claims)
    if not claimed.any():
        return posterior.weight @ posterior.mode
    rate, share = expit(posterior.mode @ terms.T), rows / rows.sum()
    overall = (rate @ share).clip(1e-12, 1 - 1e-12)
    gradient = (rate * (1 - rate) * share) @ terms / (overall * (1 - overall))[:, None]
    covariance = posterior.covariance_with(gradient)
    innovation = np.where(claimed, claims - logit(overall), 0.0)
    variance = (covariance * gradient).sum(axis=1)  # of the overall log-odds, by the delta method
    near, far = variance + _RIGHT_ON_AVERAGE**2, variance + _OFF_ON_AVERAGE**2
    exponent = innovation**2 * (1 / far - 1 / near) / 2
    right = posterior.weight * claimed * np.sqrt(far / near) * np.exp(exponent)
    total = (posterior.weight + right) @ posterior.mode + (right * innovation / near) @ covariance
    return total / (1 + right.sum())
