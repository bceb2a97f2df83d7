"""Posteriors of the true mean of B - A."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import betainc, betaincinv, ndtr, stdtr, stdtrit

from minrisk._core.arrays import Floats, blocks
from minrisk._core.units import unit_of
from minrisk._evidence.paired import Paired, Units

_APART = 128  # units of the Bayesian bootstrap that are never pooled
_POOLS = 64  # among which the others are shared out
_HALVINGS = 40  # of the range of a quantile
_NODES = np.linspace(-7, 7, 561)  # normal quantiles, on which the trapezoid rule converges fast
_MASS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Belief:
    """A distribution. `below(x)` counts half of any probability that lies at x itself."""

    mean: float
    below: Callable[[float], float]
    quantile: Callable[[float], float]


def certainty(value: float, slack: float) -> Belief:
    return Belief(value, lambda x: 0.5 if abs(x - value) <= slack else float(x > value), lambda _: value)


def paired_dirichlet(paired: Paired) -> Belief:
    """A flat Dirichlet prior on the four pairs of 0/1 results.

    The difference is the share of rows on which A and B disagree, times B's lead on those rows, and
    these two have independent Beta posteriors. The one that matters less is integrated out.
    """
    up, down = (int(np.count_nonzero(paired.difference == sign)) + 1 for sign in (1, -1))
    same = len(paired) + 4 - up - down
    share, lead = _beta_nodes(up + down, same), 2 * _beta_nodes(up, down) - 1
    share_matters_more = _sd(share) * abs(_MASS @ lead) > _sd(lead) * (_MASS @ share)

    def below(x: float) -> float:
        if x == 0:
            return float(betainc(up, down, 0.5))
        if share_matters_more:
            smaller = betainc(up + down, same, np.clip(x / np.where(lead == 0, 1e-300, lead), 0, 1))
            return float(_MASS @ np.where(lead < 0, 1 - smaller, smaller))
        return float(_MASS @ betainc(up, down, np.clip((1 + x / share) / 2, 0, 1)))

    return Belief((up - down) / (len(paired) + 4), below, _inverse(below))


def independent_betas(paired: Paired) -> Belief:
    """A flat Beta prior on each rate of ones. The narrower posterior is integrated out."""
    a, b = ((1 + float(ones.sum()), 1 + len(ones) - float(ones.sum())) for ones in (paired.a, paired.b))
    rate_a, rate_b = _beta_nodes(*a), _beta_nodes(*b)

    def below(x: float) -> float:
        if _sd(rate_a) <= _sd(rate_b):
            return float(_MASS @ betainc(*b, np.clip(rate_a + x, 0, 1)))
        return 1 - float(_MASS @ betainc(*a, np.clip(rate_b - x, 0, 1)))

    return Belief((b[0] - a[0]) / (len(paired) + 2), below, _inverse(below))


def correlated_t(units: Units, folds: int) -> Belief:
    """Corani and Benavoli's posterior. Folds share training rows, so their results correlate by 1 / folds."""
    rows, mean, size = len(units.total), units.mean, unit_of(units.total)
    scale = size * float((units.total / size).std(ddof=1)) * math.sqrt(1 / rows + 1 / (folds - 1))
    if scale <= units.slack.max():
        return certainty(mean, float(units.slack.max()))
    return Belief(
        mean,
        lambda x: float(stdtr(rows - 1, (x - mean) / scale)),
        lambda share: mean + scale * float(stdtrit(rows - 1, share)),
    )


def bayesian_bootstrap(units: Units, draws: int, seed: int) -> Belief:
    """The mean under flat Dirichlet weights on the units, which are exponential weights, rescaled."""
    mean = units.mean
    excess = units.total - mean * units.weight
    slack = float((units.slack / units.weight).max())
    if (np.abs(excess) <= 2 * slack * units.weight).all():
        return certainty(mean, slack)
    size = float(np.abs(excess).max())
    shape, excess, weight = _pooled(excess / size, units.weight)
    random, sample = np.random.default_rng(seed), np.empty(draws)
    for block in blocks(draws, 1024):
        gamma = random.standard_gamma(shape, (block.stop - block.start, len(shape)))
        sample[block] = mean + size * (gamma @ excess) / (gamma @ weight)
    sample.sort()
    return Belief(
        mean, lambda x: int(sample.searchsorted(x)) / draws, lambda share: float(np.quantile(sample, share))
    )


def _pooled(excess: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Return a few hundred Gamma shapes, each with an excess and a weight, that stand for all the units.

    Equal units share one Gamma, exactly. If too many remain, the most influential stay apart, and the
    rest form pools of neighbours. A pool's Gamma gives its summed excess the right mean and variance.
    """
    # As complex numbers, the pairs of an excess and a weight are told apart by one sort.
    distinct, counts = np.unique(excess if np.ptp(weight) == 0 else excess + 1j * weight, return_counts=True)
    excess = distinct.real
    weight = distinct.imag if np.ptp(weight) else np.full(len(counts), weight[0])
    if len(counts) <= _APART + _POOLS:
        return counts.astype(np.float64), excess, weight
    influence = sum(counts * part**2 / (counts @ part**2) for part in (excess, weight))
    pool = np.arange(len(counts)) * _POOLS // len(counts) + np.sign(excess).astype(np.intp) + 1
    pool[np.argpartition(influence, -_APART)[-_APART:]] = pool.max() + 1 + np.arange(_APART)
    count, total, square, mass = (np.bincount(pool, counts * part) for part in (1, excess, excess**2, weight))
    shape = np.divide(total**2, square, out=count.copy(), where=square > 0)[count > 0]
    return shape, total[count > 0] / shape, mass[count > 0] / shape


def _beta_nodes(ones: float, zeros: float) -> Floats:
    return betaincinv(ones, zeros, ndtr(_NODES))


def _sd(nodes: Floats) -> float:
    return math.sqrt(_MASS @ (nodes - _MASS @ nodes) ** 2)


def _inverse(below: Callable[[float], float]) -> Callable[[float], float]:
    """Invert the distribution of a difference of two shares, by bisection."""

    def quantile(share: float) -> float:
        low, high = -1.0, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if below(middle) < share else (low, middle)
        return (low + high) / 2

    return quantile
