"""Fitting a calibration by log loss, and choosing among them by cross-validation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import isotonic_regression

from minrisk._core.algebra import REACH
from minrisk._core.arrays import Floats, Ints, parted, summed
from minrisk._core.calibration import ERROR_BINS, LOGIT, Calibration, features, ranking
from minrisk._core.order import by_content
from minrisk._core.rows import Rows
from minrisk._core.threads import one_blas_thread

_FOLDS = 5
_ENOUGH_TO_CHOOSE = 20_000  # rows
_ENOUGH_TO_FIT = 2_000_000  # values, over all classes
_ENOUGH_TO_POOL, _STEPS = 4000, 256  # rows; and steps in an ordinary lead
_MOST_BIASES = 500  # classes, since a Newton step is cubic in them: the worst fitted get one
_CLOSE = 1e-4  # of the total log loss: a last step of a hundredth of a standard error
_FEW = 3  # rows, which may be extreme in however small a table
_FAR = 1e9  # ordinary leads, beyond which one value is as extreme as another
_LARGEST = 1e307  # of a logit or a score, so that a difference of two is finite
_BIAS_PRIOR = 0.25  # the least precision of a normal prior on each class's bias
_SLOPE_PRIOR = 0.04  # the precision of a normal prior, centred on 1, on an ordinary lead in log-odds


@dataclass(frozen=True, eq=False)
class Outputs:
    """A model's outputs on labelled rows, by outcome, in an order that does not depend on the rows' own."""

    values: Floats  # (columns, rows)
    scale: str
    outcome: Ints
    weight: Floats  # sums to the effective number of rows
    unit: Ints  # related rows share a number

    @classmethod
    def of(cls, rows: Rows, columns: Sequence[str], scale: str) -> Outputs:
        values, weight = np.array([rows.columns[name] for name in columns]), rows.weights
        if len(values) == 1 and rows.weight is None and rows.group is None:  # nothing has to move with them
            sides = list(map(np.sort, parted(values[0], rows.outcome != 0)))
            outcome = np.arange(2, dtype=np.int8).repeat(list(map(len, sides)))
            return cls(np.concatenate(sides)[None], scale, outcome, weight, np.arange(len(rows)))
        content: list[Any] = [rows.outcome, *values[::-1][:2], weight]
        if len(values) > 2:  # one mixture stands for the other columns, which may be thousands
            content.append(sum(column / (at + math.pi) ** 2 for at, column in enumerate(values[:-2])))
        order, unit = by_content(content, rows.group)
        weight = weight[order]
        weight *= weight.sum() / (weight @ weight)
        return cls(values.take(order, axis=1), scale, rows.outcome[order], weight, unit)

    def take(self, which: Ints) -> Outputs:
        return Outputs(
            self.values.take(which, axis=1),
            self.scale,
            self.outcome[which],
            self.weight[which],
            self.unit[which],
        )

    def thinned(self, most: int) -> Outputs:
        """Keep about `most` rows, evenly spread. A rare outcome keeps all of its own."""
        if len(self.outcome) <= most:
            return self
        ends = np.searchsorted(
            self.outcome, np.arange(int(self.outcome[-1]) + 1, dtype=self.outcome.dtype), "right"
        )
        counts = np.diff(ends, prepend=0)
        strides = np.ceil(counts / (most / np.count_nonzero(counts))).astype(np.intp).clip(1)
        firsts = -((counts - ends) // strides) * strides
        kept = self.take(np.concatenate(list(map(np.arange, firsts, ends, strides, strict=True))))
        return replace(kept, weight=kept.weight * strides.take(kept.outcome))


class Faults(NamedTuple):
    """How far some probabilities are from the truth. Of classes, `ece` is for the likeliest one."""

    log_loss: float
    brier: float
    ece: float


def best_calibration(outputs: Outputs, names: Sequence[str]) -> tuple[Calibration, dict[str, Faults]]:
    """Fit the calibration that cross-validation favours, and return each one's faults too.

    The names come simplest first, and the first within one paired standard error of the best is taken.
    Raw logits are only there to compare with: to choose them would make the decisions depend on their scale.
    """
    first = int(len(names) > 1 and names[0] == "none" and outputs.scale == LOGIT)
    if len(names) == 1 or outputs.unit.max() < _FOLDS:
        return calibrate(outputs, names[first]), {}
    few = outputs.thinned(min(_ENOUGH_TO_CHOOSE, _ENOUGH_TO_FIT // (4 * len(outputs.values))))
    unit = np.unique(few.unit, return_inverse=True)[1]
    # Dealt in order of score, the folds would be near copies, and flatter the most flexible calibration.
    unit = np.random.default_rng(0).permutation(unit.max() + 1)[unit]
    loss, brier, said, came = np.empty((4, len(names), len(unit)))
    for index in np.unique(unit % _FOLDS):
        at = np.flatnonzero(unit % _FOLDS == index)
        seen, held = few.take(np.flatnonzero(unit % _FOLDS != index)), few.take(at)
        for row, name in enumerate(names):
            probabilities = calibrate(seen, name).probabilities(list(held.values))
            true, is_binary = probabilities[held.outcome, np.arange(len(at))], len(probabilities) == 2
            loss[row, at] = -np.log(true.clip(1e-15))
            brier[row, at] = ((probabilities**2).sum(axis=0) - 2 * true + 1) / (1 + is_binary)
            said[row, at] = probabilities[1] if is_binary else probabilities.max(axis=0)
            came[row, at] = held.outcome == (1 if is_binary else probabilities.argmax(axis=0))
    # A few strays that the simplest fit lets go would swamp the standard errors, so they have no say.
    strays = loss[int(names[0] == "none")] > _surprise(few.weight, len(few.values))
    share = few.weight * ~strays if strays.sum() <= _FEW else few.weight
    share = share / share.sum()
    behind = loss[first:] - loss[first + (loss[first:] @ share).argmin()]
    errors = [np.linalg.norm(summed(unit, share * (row - row @ share))) for row in behind]
    chosen = names[first + int(np.argmax(behind @ share <= errors))]
    off = [
        np.abs(summed(np.searchsorted(ERROR_BINS, p, "right"), share * (p - y))).sum()
        for p, y in zip(said, came, strict=True)
    ]
    faults = np.array([loss @ share, brier @ share, off]).T.tolist()
    return calibrate(outputs, chosen), {name: Faults(*x) for name, x in zip(names, faults, strict=True)}


def calibrate(outputs: Outputs, name: str) -> Calibration:
    if name == "none":
        return Calibration(name, outputs.scale)
    if name == "isotonic":
        return _isotonic(outputs)
    few = outputs.thinned(_ENOUGH_TO_FIT // max(8, len(outputs.values)))
    with np.errstate(over="ignore"), one_blas_thread():
        terms = np.array(features(list(few.values), few.scale, name)).clip(-_LARGEST, _LARGEST)
        coefficients = (_temperature if name == "temperature" else _logistic)(terms, few.outcome, few.weight)
    return Calibration(name, outputs.scale, tuple(coefficients.tolist()))


def _surprise(weight: Floats, classes: int) -> float:
    """Return the log loss of a mistake that would be seen once in 100 tables of this size."""
    return math.log(100 * max(len(weight), weight.sum()) * max(1, classes - 1))


def _most_loss(leads: Floats, surprise: float) -> Floats:
    """Return the log loss at which each row stops pulling on a fit.

    A stray among the few lowest values is let go once it is a surprise. Many rows that are all far out, such
    as probabilities that were rounded to 0, are evidence, and count for as long as a slope can reach them.
    """
    few = min(_FEW + len(leads) // 50, len(leads) // 4)
    return np.where(leads < np.partition(leads, few)[few], surprise, REACH)


def _middle(values: Floats) -> float:
    """Return the median. Of two middle values, take the smaller, which is the less likely to be extreme."""
    at = [(len(values) - 1) // 2, len(values) // 2]
    return float(min(np.partition(values, at)[at], key=abs))


def _unit(leads: Floats) -> float:
    """Return the size of an ordinary lead. A fit works in this unit, so the outputs' own plays no part.

    A row's lead is its score less a central one, or its own class's logit less the best of the others.
    """
    return max(_middle(np.abs(leads[leads != 0])), _FAR / _LARGEST) if leads.any() else math.inf


def _logistic(terms: Floats, outcome: Ints, weight: Floats) -> Floats:
    """Return the slopes, which never flip the score's direction, and the intercept.

    Platt's targets, a little inside 0 and 1, keep them finite when the classes are separated. The log-odds
    are clipped, so that an extreme value has no pull, whichever side it is on.
    """
    negatives, positives = np.bincount(outcome, weight, 2)
    target = np.where(outcome, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    sides = [at for at in (outcome == 0, outcome == 1) if at.any()]
    centre = np.array([sum(_middle(term[at]) / len(sides) for at in sides) for term in terms])
    terms = terms - centre[:, None]
    unit = _unit(leads := terms.sum(axis=0))
    unit = unit if unit > 1e-12 * np.abs(centre).max() else math.inf  # they differ by rounding alone
    design = np.vstack([(terms / unit).clip(-_FAR, _FAR), np.ones(len(outcome))])
    surprise = _surprise(weight, 2)
    low = -np.where(outcome, _most_loss(leads, surprise), surprise)
    high = np.where(outcome, surprise, _most_loss(-leads, surprise))
    if len(outcome) > _ENOUGH_TO_POOL:
        kind = outcome + 2 * (low < -surprise) + 4 * (high > surprise)
        weight, (target, low, high, *rest) = _pooled(design[:-1], kind, weight, [target, low, high, *design])
        design = np.array(rest)

    def loss(coefficients: Floats) -> tuple[float, Floats, Floats]:
        z = np.minimum(np.maximum(unclipped := coefficients @ design, low), high)
        odds, pull = np.exp(z), weight * (z == unclipped)
        probability = odds / (1 + odds)
        return (
            float(weight @ (np.log1p(odds) - target * z)),
            design @ (pull * (probability - target)),
            (design * (pull * probability * (1 - probability))) @ design.T,
        )

    start = np.append(np.ones(len(terms)), math.log((positives + 1) / (negatives + 1)))
    fitted = _minimised(loss, start, len(terms))
    slopes = fitted[:-1] / unit
    return np.append(slopes, fitted[-1] - slopes @ centre)


def _pooled(
    terms: Floats, kind: Ints, weight: Floats, values: Sequence[Floats]
) -> tuple[Floats, list[Floats]]:
    """Return the weight and the mean values of each run of rows of one kind whose terms are all but equal.

    The loss is smooth, so that moves it only by the square of a step. The rows mostly come sorted.
    """
    steps = np.floor(terms * _STEPS)
    is_new = (steps[:, 1:] != steps[:, :-1]).any(axis=0) | (kind[1:] != kind[:-1])
    starts = np.flatnonzero(np.append(True, is_new))
    total = np.add.reduceat(weight, starts)
    return total, [np.add.reduceat(each * weight, starts) / total for each in values]


def _temperature(logits: Floats, outcome: Ints, weight: Floats) -> Floats:
    """Return the inverse temperature and the classes' biases. A row's loss is capped at `_most_loss`.

    The slope is fitted alone first. How far the classes' counts then stray from what it expects, beyond
    chance, sets the variance of a normal prior on the biases (the moment estimate of DerSimonian and Laird).
    """
    own, rivals = (outcome, np.arange(len(outcome))), logits.copy()
    rivals[own] = -np.inf
    leads = logits[own] - rivals.max(axis=0)
    unit, most = _unit(leads), _most_loss(leads, _surprise(weight, len(logits)))
    logits = ((logits - logits.max(axis=0)) / unit).clip(-_FAR)
    logits -= logits[own]

    def fitted(coefficients: Floats, biased: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each row's loss and pull, and the (classes, rows) probabilities."""
        z = coefficients[0] * logits
        z[biased] += coefficients[1:, None]
        z -= z.max(axis=0)
        odds = np.exp(z.clip(-REACH))  # further down, subnormal numbers are slow
        losses = np.log(sums := odds.sum(axis=0)) - z[own]
        return np.minimum(losses, most), weight * (losses < most), np.divide(odds, sums, out=odds)

    def loss(biased: Ints, prior: Floats, coefficients: Floats) -> tuple[float, Floats, Floats]:
        losses, pull, probability = fitted(coefficients, biased)
        weighted, moved = probability * logits, coefficients - np.eye(1, len(prior))[0]
        means = np.vstack([weighted.sum(axis=0), probability[biased]])
        totals = means @ pull
        squares = np.diag(totals)
        squares[0, 0] = np.einsum("kr,kr->r", weighted, logits) @ pull
        squares[0, 1:] = squares[1:, 0] = (weighted @ pull)[biased]
        seen = np.append(0, summed(outcome, pull, len(logits))[biased])
        return (
            float(weight @ losses + prior @ moved**2 / 2),
            totals - seen + prior * moved,
            squares - (means * pull) @ means.T + np.diag(prior),
        )

    biased, biases = np.arange(0), np.zeros(len(logits))
    found = _minimised(partial(loss, biased, np.array([_SLOPE_PRIOR])), np.ones(1), 1)
    _, pull, probability = fitted(found, biased)
    variance = (probability * (1 - probability)) @ pull + _BIAS_PRIOR
    misfit = (probability @ pull - summed(outcome, pull, len(logits))) ** 2 / variance
    if (excess := misfit.sum() - len(logits)) > 0:
        biased = np.argsort(-misfit)[:_MOST_BIASES]
        prior = np.append(_SLOPE_PRIOR, np.full(len(biased), max(_BIAS_PRIOR, variance.sum() / excess)))
        found = _minimised(partial(loss, biased, prior), np.append(found, biases[biased]), 1)
        biases[biased] = found[1:]
    return np.append(found[0] / unit, biases)


def _minimised(loss: Callable[[Floats], tuple[float, Floats, Floats]], start: Floats, slopes: int) -> Floats:
    """Take damped Newton steps, given a loss, gradient and Hessian. The first `slopes` stay at least 0."""
    found, floor = start, np.where(np.arange(len(start)) < slopes, 0, -np.inf)
    value, gradient, hessian = loss(found)
    for _ in range(100):
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-10) + 1e-10)
        step, free = np.linalg.solve(hessian, -gradient), np.ones(len(start), bool)
        while (stuck := (found <= floor) & (step < 0)).any():
            free[np.where(stuck, gradient, -np.inf).argmax()], step = False, np.zeros(len(start))
            step[free] = np.linalg.solve(hessian[np.ix_(free, free)], -gradient[free])
        if -gradient @ step < _CLOSE:
            return np.maximum(found + step, floor) if np.abs(step).max() < 0.1 else found
        for _ in range(40):
            if (tried := loss(moved := np.maximum(found + step, floor)))[0] < value:
                break
            step /= 2
        else:
            break
        found, (value, gradient, hessian) = moved, tried
    return found


def _isotonic(outputs: Outputs) -> Calibration:
    """Pool adjacent violators. Each step then gains one row at the overall rate, so that none is 0 or 1."""
    with np.errstate(over="ignore"):
        ranked = ranking(list(outputs.values), outputs.scale).clip(-_LARGEST, _LARGEST)
    scores, entry = np.unique(ranked, return_inverse=True)
    weight, positives = (np.bincount(entry, w) for w in (outputs.weight, outputs.weight * outputs.outcome))
    starts = isotonic_regression(positives / weight, weights=weight).blocks[:-1]
    overall = (positives.sum() + 0.5) / (weight.sum() + 1)
    weight, positives = np.add.reduceat(weight, starts) + 1, np.add.reduceat(positives, starts) + overall
    steps = isotonic_regression(positives / weight, weights=weight)
    firsts = steps.blocks[:-1]
    # A short decimal would move with the scale, and the very middle may be a score that has yet to be seen.
    lower, upper = scores[starts[firsts[1:]] - 1], scores[starts[firsts[1:]]]
    cuts = tuple((0.501 * lower + 0.499 * upper).clip(np.nextafter(lower, upper), upper).tolist())
    return Calibration("isotonic", outputs.scale, tuple(steps.x[firsts].tolist()), cuts)
