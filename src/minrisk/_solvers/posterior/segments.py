"""What is believed of each segment's outcomes: the whole's curve, moved by as much as the segment shows.

A segment's log-odds are the pooled ones, shifted and tilted by random effects. How large such effects are is
learnt from all the segments together (empirical Bayes), and it is as likely as not that there are none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
lazy from scipy.special import ndtr

from minrisk._core.arrays import Floats, summed
from minrisk._core.rows import Rows
from minrisk._solvers.posterior.belief import ENOUGH, Sides, believed_weight
from minrisk._solvers.posterior.costs import by_outcome
from minrisk._solvers.posterior.fit import Priors, expit, fitted, logit

_SHIFTS = (0.0, 0.15, 0.3, 0.6, 1.2)  # the standard deviations that the shifts may have, in log-odds
_TILTS = (0.0, 0.15, 0.4)  # and those of the slopes
_ALIKE = 0.5  # the prior probability of no effects
_DOUBT = 0.15  # from this posterior probability of none, one rule serves all
_BINS, _SAMPLE = 512, 20_000  # quantiles of the score for the pooled curve, and rows that place them
_SUREST, _STEP = 12.0, 0.5  # log-odds: the largest, and the width of a bin in which a segment is summed


def pooled_log_odds(parts: Sequence[Rows], scores: Sequence[str]) -> list[Floats]:
    """Return each row's log-odds of a positive on one smooth curve. The parts are in order of score."""
    if len(scores) == 1:
        return _pooled_in_bins(parts, scores[0])
    columns = [np.concatenate([part.columns[name] for part in parts]) for name in scores]
    sides = Sides(*np.concatenate([by_outcome(part) for part in parts], axis=-1))
    return np.split(_smooth(columns, sides), np.cumsum(list(map(len, parts)))[:-1])


def _pooled_in_bins(parts: Sequence[Rows], score: str) -> list[Floats]:
    """Fit the curve on bins of one score: at even quantiles, and at normal ones to resolve the tails."""
    columns = [part.columns[score] for part in parts]
    stride = 1 + sum(map(len, parts)) // _SAMPLE
    sample = np.sort(np.concatenate([each[::stride] for each in columns]))
    levels = np.append(np.arange(_BINS) / _BINS, ndtr(np.linspace(-4, 4, _BINS)))
    starts = np.unique(sample if len(sample) <= 2 * _BINS else sample[(levels * len(sample)).astype(np.intp)])
    sizes = [np.diff([0, *np.searchsorted(each, starts[1:]), len(each)]) for each in columns]
    sums = np.zeros((3, 2 * len(starts)))  # as in `Sides`; with no weights, the three are the same
    for part, size in zip(parts, sizes, strict=True):
        cell = np.arange(len(starts)).repeat(size) + part.outcome * np.intp(len(starts))
        weights = [part.count] if part.weight is None else [part.count, part.weight, part.squares]
        sums += [summed(cell, each, sums.shape[1]) for each in weights]
    first = np.searchsorted(sample, starts)
    medians = sample[(first + np.append(first[1:], len(sample))) // 2]
    by_bin = _smooth([medians], Sides(*sums.reshape(3, 2, -1)))
    return [by_bin.repeat(size) for size in sizes]


def _smooth(scores: Sequence[Floats], sides: Sides) -> Floats:
    """Return the curve's log-odds.

    Beyond `ENOUGH` rows no curve is fitted, but a small segment still needs one. So the effective size is
    held below that, by inflating the squared weights.
    """
    inflation = max(1.0, 2 * sides.sizes.min() / ENOUGH)
    believed = believed_weight(scores, sides._replace(square=sides.square * inflation), smooth=True)
    return log_odds(believed[1] / believed.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Effects:
    """By segment: the believed log-odds are `shift` plus `slope` times the pooled ones."""

    shift: Floats
    slope: Floats
    are_alike: bool

    @classmethod
    def of(cls, parts: Sequence[Rows], pooled: Sequence[Floats], outcome: int, may_tilt: bool) -> Effects:
        """Fit the effects, given each row's `pooled` log-odds of one outcome."""
        none = cls(np.zeros(len(parts)), np.ones(len(parts)), are_alike=True)
        bins = round(2 * _SUREST / _STEP) + 1
        sums = np.array([_binned(part, own, outcome, bins) for part, own in zip(parts, pooled, strict=True)])
        seen, squares, totals = sums[:, :2], sums[:, 2:4], sums[:, 4]
        worth = Sides(seen.sum(axis=0), seen.sum(axis=0), squares.sum(axis=0)).worth
        if not worth.all():
            return none
        weight = seen.sum(axis=1)
        means = np.divide(totals, weight, out=0 * weight, where=weight > 0)  # of the log-odds in each bin
        centre = float(np.average(means, weights=weight))
        offset = float(np.log(worth[1, 0] / worth[0, 0]))  # what counting in effective rows adds to them

        # One mixture component for each size of the shifts and of the tilts. The first has neither.
        sds = np.array(list(product(_SHIFTS, _TILTS if may_tilt else [0.0])))
        priors = Priors(np.tile([centre + offset, 1.0], (len(sds), 1)), sds, np.ones(len(sds)))
        fits = []
        for own, counts, used in zip(means, seen, weight > 0, strict=True):
            terms = np.column_stack([np.ones(used.sum()), own[used] - centre])
            fits.append(fitted(terms, counts[:, used] * worth, priors))

        # The segments share the component, so their marginal likelihoods multiply.
        log_marginal = np.log(np.array([each.weight for each in fits]).clip(1e-300)).sum(axis=0)
        prior = np.where(sds.any(axis=1), (1 - _ALIKE) / (len(sds) - 1), _ALIKE)
        posterior = np.exp(log_marginal - log_marginal.max()) * prior
        posterior /= posterior.sum()
        if posterior[0] >= _DOUBT:
            return none
        level, slope = np.array([posterior @ each.mode for each in fits]).T
        return cls(level - offset - slope * centre, slope, are_alike=False)

    def moved(self, segment: int, logits: Floats) -> Floats:
        return self.shift[segment] + self.slope[segment] * logits


def log_odds(rates: Floats) -> Floats:
    return logit(rates.clip(1e-15, 1 - 1e-15)).clip(-_SUREST, _SUREST)


def _binned(rows: Rows, logits: Floats, outcome: int, bins: int) -> Floats:
    """Return, by bin of the log-odds: each side's weight and squared weight, and the weighted log-odds."""
    at = ((logits + _SUREST) / _STEP).astype(np.intp)
    cell = at + (rows.outcome == outcome) * bins
    seen = summed(cell, rows.weight, 2 * bins)
    squares = seen if rows.weight is None else summed(cell, rows.squares, 2 * bins)
    return np.concatenate([seen, squares, summed(at, logits * rows.weights, bins)]).reshape(5, bins)


def segment_outcomes(rows: Rows, logits: Floats, has_a_say: bool) -> Floats:
    """Return (2, rows) weights. If they have a say, the rows' own outcomes gain on the curve as they grow."""
    rates = expit(logits)
    if has_a_say:
        weight = summed(rows.outcome, rows.weight, 2)
        square = weight if rows.weight is None else summed(rows.outcome, rows.squares, 2)
        share = min(1.0, float(np.min(weight**2 / np.where(square > 0, square, 1)) / ENOUGH) ** 0.5)
        rates = rates + share * (rows.outcome - rates)
    believed = np.array([1 - rates, rates])
    return believed if rows.weight is None else believed * rows.weight
