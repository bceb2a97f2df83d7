"""DeLong's interval for an AUC, and his paired test of two AUCs on the same rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
lazy from scipy.special import stdtr, stdtrit

from minrisk._core.arrays import Floats, blocks, summed
from minrisk._core.estimate import Estimate
from minrisk._core.order import stable_order
from minrisk._core.rows import Rows
from minrisk._evidence.ranking import OutcomeScores, Ranking
from minrisk._evidence.roc import Roc, can_vary, places, unbiasing


@dataclass(frozen=True)
class PairedTest:
    """The AUC of `b` less that of `a`. `p_adjusted` allows for all the pairs that were tested (Holm)."""

    a: str
    b: str
    difference: Estimate
    p_two_sided: float | None
    p_adjusted: float | None


def interval(mean: float | None, variance: float | None, freedom: float, least: float = 0.0) -> Estimate:
    """Return the 95% interval, kept between `least` and 1."""
    if mean is None or variance is None:
        return Estimate(mean)
    reach = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return Estimate(mean, max(least, mean - reach), min(1.0, mean + reach))


def freedom_of(rows: Rows) -> float:
    """Return the degrees of freedom: infinite on rows, but groups may be few."""
    return math.inf if rows.group is None else len(np.unique(rows.group)) - 1


def covariance(rows: Rows, rankings: Mapping[str, Ranking]) -> Floats | None:
    """Return the covariances of the models' AUCs: the one figure that takes rows, not sums by score.

    The AUC is either outcome's mean of the share of the other that it outranks, so each outcome adds
    the covariance of those means. Groups add up their rows' parts first (Obuchowski 1997).
    """
    first = next(iter(rankings.values()))
    if rows.count is not None or not can_vary(first):
        return None
    unit = None if rows.group is None else np.unique(rows.group, return_inverse=True)[1]
    units = 0 if unit is None else int(unit.max()) + 1
    found, by_unit = np.zeros((len(rankings), len(rankings))), np.zeros((len(rankings), units))
    for outcome, side in enumerate(first.sides):
        mine = rows.outcome == outcome
        weight = rows.weights.compress(mine) / side.total()
        shares = np.array(
            [
                _share_above(rows.columns[name].compress(mine), ranking.sides[1 - outcome])
                for name, ranking in rankings.items()
            ]
        )
        shares -= (shares @ weight)[:, None]
        shares *= weight
        if unit is None:
            found += shares @ shares.T * unbiasing(side)
        else:
            by_unit += [summed(unit.compress(mine), each, units) for each in shares * (1 - 2 * outcome)]
    if unit is None:
        return found
    return by_unit @ by_unit.T * units / (units - 1) if units > 1 else None


def by_group(roc: Roc, rows: Rows, score: str) -> Roc:
    """Return the curve with a variance of its AUC that allows for any groups."""
    if rows.group is None:
        return roc
    covariances = covariance(rows, {score: roc.ranking})
    return replace(roc, variance=None if covariances is None else float(covariances[0, 0]))


def _share_above(scores: Floats, other: OutcomeScores) -> Floats:
    """Return the share of the other outcome that lies above each score, with ties counting half."""
    (order, rising), share = stable_order(scores), np.empty(len(scores))
    for block in blocks(len(order), 1 << 14):
        share[order[block]] = sum(map(other.above, places(other, rising[block])))
    return share / (2 * other.total())


def paired_tests(models: Mapping[str, Roc], covariances: Floats, freedom: float) -> tuple[PairedTest, ...]:
    """Test every pair of models. A difference that does not vary from row to row has no p, unless it is 0."""
    tests = []
    for (i, (a, first)), (j, (b, second)) in combinations(enumerate(models.items()), 2):
        assert first.auc is not None
        assert second.auc is not None
        difference = second.auc - first.auc
        unpaired = float(covariances[i, i] + covariances[j, j])
        variance = unpaired - 2 * float(covariances[i, j])
        if variance > 1e-13 * unpaired + 1e-28:  # more than rounding leaves
            p = 2 * float(stdtr(freedom, -abs(difference) / math.sqrt(variance)))
            tests.append((a, b, interval(difference, variance, freedom, -1.0), p))
        elif abs(difference) < 1e-12:
            tests.append((a, b, Estimate(0.0, 0.0, 0.0), 1.0))
        else:
            tests.append((a, b, Estimate(difference), math.nan))
    adjusted = holm(np.array([p for *_, p in tests])).tolist()
    return tuple(
        PairedTest(a, b, difference, *((None, None) if math.isnan(p) else (p, raised)))
        for (a, b, difference, p), raised in zip(tests, adjusted, strict=True)
    )


def holm(p: Floats) -> Floats:
    """Raise p-values so that the chance of any false finding among them is at most the level."""
    order, adjusted = p.argsort(), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
