"""The four curves at a size that can be drawn, with pointwise 95% bands.

The bands are a Bayesian bootstrap. Rows between two thresholds are interchangeable, so one gamma
variate resamples them all, and the work does not grow with the rows.
"""

from collections.abc import Callable

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.ledger import running
from minrisk._evidence.ranking import OutcomeScores, Ranking
from minrisk._evidence.roc import Roc
from minrisk._evidence.thresholds import net_benefit

# The columns x, y, low and high, with the first two under their own names.
type Columns = dict[str, Floats]

_DRAWS = 1000


def roc_curve(roc: Roc, size: int, seed: int) -> Columns:
    """Recall by false positive rate."""
    thresholds = np.r_[np.inf, landmarks(roc, size)]
    fpr, recall = (side.flagged(thresholds) / side.total() for side in roc.ranking.sides)
    x, y = (drawn / drawn[:, -1:] for drawn in _resampled(roc.ranking, thresholds, seed))
    draws = np.array([np.interp(fpr, *curve) for curve in zip(x, y, strict=True)])
    return {"fpr": fpr, "recall": recall, **_band(recall, draws)}


def precision_recall_curve(roc: Roc, size: int, seed: int) -> Columns:
    """Precision at the highest threshold that reaches each recall: the steps under average precision."""
    thresholds, positive = landmarks(roc, size), roc.ranking.positive
    at = np.searchsorted(positive.scores, thresholds)
    steps = np.unique(positive.scores[at[at < len(positive)]])[::-1]
    fp, tp = (side.flagged(steps) for side in roc.ranking.sides)
    recall, precision = tp / positive.total(), tp / (tp + fp)
    draws = []
    for false, true in zip(*_resampled(roc.ranking, steps, seed), strict=True):
        first = np.searchsorted(true, recall * true[-1]).clip(2, len(true) - 1)
        draws.append(true[first] / (true[first] + false[first]))
    return {"recall": recall, "precision": precision, **_band(precision, np.array(draws))}


def cost_curve(roc: Roc, size: int, seed: int) -> Columns:
    """The best threshold's cost as a share of the best constant action's, by the cost ratio fn / fp."""
    even = roc.fp[-1] / roc.tp[-1]  # where flagging everything costs as much as flagging nothing
    ratios = even * np.geomspace(0.01, 100, size // 4 * 2 + 1)
    best = (roc.fp - ratios[:, None] * roc.tp).argmin(axis=1)

    def relative(fp: Floats, tp: Floats, negatives: Floats, positives: Floats) -> Floats:
        return (fp + ratios * (positives - tp)) / np.minimum(negatives, ratios * positives)

    cost, band = _at_thresholds(relative, roc.ranking, roc.threshold[best], seed)
    return {"cost_ratio": ratios, "relative_cost": cost, **band}


def decision_curve(roc: Roc, size: int, seed: int) -> Columns:
    """The net benefit of flagging the rows whose probability reaches each threshold."""
    rare = min(0.5, 5 * roc.tp[-1] / (roc.fp[-1] + roc.tp[-1]))  # rare outcomes are decided below 0.01
    fine = np.linspace(0, rare, size // 8 if rare < 0.5 else 0)
    thresholds = np.unique(np.r_[np.arange(100) / 100, fine])

    def benefit(fp: Floats, tp: Floats, negatives: Floats, positives: Floats) -> Floats:
        return net_benefit(fp, tp, negatives + positives, thresholds)

    value, band = _at_thresholds(benefit, roc.ranking, thresholds, seed)
    return {"threshold": thresholds, "net_benefit": value, **band}


CURVES = {
    "roc": roc_curve,
    "precision_recall": precision_recall_curve,
    "cost": cost_curve,
    "decision": decision_curve,
}


def has_curve(name: str, ranking: Ranking) -> bool:
    return ranking.has_both_outcomes and (name != "decision" or ranking.is_probability)


def landmarks(roc: Roc, size: int) -> Floats:
    """Return falling thresholds that outline a curve, with its optima and its hull's corners among them."""
    corners = roc.threshold[1:]
    best = [threshold for _, threshold in (roc.best_accuracy(), roc.best_f(1)) if threshold is not None]
    found = np.unique(np.r_[roc.ranking.spread(size), corners[:: 1 + 2 * len(corners) // size], best])
    return found[np.isfinite(found)][::-1]


def _at_thresholds(
    figure: Callable[[Floats, Floats, Floats, Floats], Floats],
    ranking: Ranking,
    thresholds: Floats,
    seed: int,
) -> tuple[Floats, Columns]:
    """Return a figure of (fp, tp, negatives, positives) at fixed thresholds, and its band."""
    rising, at = np.unique(thresholds, return_inverse=True)
    fp, tp = _resampled(ranking, rising[::-1], seed)
    negative, positive = ranking.sides
    totals = np.array([negative.total(), positive.total()])
    value = figure(negative.flagged(thresholds), positive.flagged(thresholds), *totals)
    column = 1 + len(rising) - at
    return value, _band(value, figure(fp[:, column], tp[:, column], fp[:, -1:], tp[:, -1:]))


def _resampled(ranking: Ranking, thresholds: Floats, seed: int) -> tuple[Floats, Floats]:
    """Return draws of the flagged weight of each outcome, with column 2 + i for falling threshold i.

    Half a row of each outcome is imagined above every score and half below (Jeffreys' prior), so that
    a band does not vanish where the sample happens to hold no mistake. The last column is the total.
    """
    random = np.random.default_rng(seed)

    def draws(side: OutcomeScores) -> Floats:
        edges = np.r_[np.inf, thresholds, -np.inf]
        weight, square = np.diff(side.flagged(edges)), np.diff(side.flagged(edges, "square"))
        # Each gamma has its stretch's weight as its mean, and the sum of its squared weights as its variance.
        typical = side.total("square") / side.total()
        scale = np.divide(
            square, weight, out=np.full(len(weight), typical), where=(weight > 0) & (square > 0)
        )
        shape, scale = np.r_[0.5, weight / scale, 0.5], np.r_[typical, scale, typical]
        return running(random.gamma(shape, scale, (_DRAWS, len(shape))))

    return draws(ranking.negative), draws(ranking.positive)


def _band(value: Floats, draws: Floats) -> Columns:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return {"low": np.minimum(low, value), "high": np.maximum(high, value)}
