"""Whether a score is max(p, 1 - p): the probability of whichever class was predicted, as some tools export.

Such a score starts at a half. So may an honest one, as on rows that a model flagged, and only the labels tell
them apart: they refute a folded score as the probability of the positive outcome.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy.optimize import brentq
lazy from scipy.special import expit, logit

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.rows import Rows
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._inputs.decided import DecidedRows
from minrisk._policies.rule import Rule

_MOST_JUDGED = 50_000  # rows, beyond which a sample tells as much
_FAIRLY_SURE = 2.5  # standard errors, in each of two tests that must agree
_FLAT = 0.85  # a calibration slope, below which the outcome rises too slowly
_UNSURE = 0.6  # a probability, below which a folded score is near even odds


def in_rows(rows: Rows, name: str) -> Iterator[Diagnostic]:
    return of_folded(name, rows.columns[name], rows.outcome, rows.count)


def in_decided(rule: Rule, decided: DecidedRows) -> Iterator[Diagnostic]:
    """Check the first score of a rule for two outcomes, if that is a column as it stands."""
    first = rule.stage_names[:1]
    if len(decided.terms.costs.outcomes) == 2 and first and first[0] in rule.columns:
        yield from of_folded(first[0], decided.score, decided.rows.outcome, decided.rows.count)


def of_folded(name: str, score: Floats, outcome: Ints, count: Floats | None = None) -> Iterator[Diagnostic]:
    """A score that is held negated, because lower is positive, is judged as the negative outcome's."""
    if not len(score) or not 0.5 <= abs(score[0]) <= 100:
        return
    is_negated = bool(score[0] < 0)
    given = -score if is_negated else score
    scale = 100 if given.max() > 50 else 1  # it may be in percent
    if not scale / 2 <= given.min() < given.max() <= scale:
        return
    if count is None and len(given) > _MOST_JUDGED:
        at = np.random.default_rng(0).integers(len(given), size=_MOST_JUDGED)
        given, outcome = given[at], outcome[at]
    probability, is_positive = given / scale, outcome == 1
    lowest = np.unique(probability)[:20]
    starts_above_half = lowest[0] - 0.5 > max(0.05, lowest[-1] - lowest[0])  # by more than its own spacing
    if starts_above_half or not 0 < is_positive.mean() < 1:
        return
    count = np.ones(len(given)) if count is None else count
    if _refutes(is_positive != is_negated, probability, count):
        may_be_negatives = not (is_negated or _refutes(~is_positive, probability, count))
        share = float(np.average(is_positive, weights=count))
        yield Diagnostic("predicted_class", (name,), (scale, share, may_be_negatives))


def _refutes(came_true: Bools, probability: Floats, count: Floats) -> bool:
    """Tell whether an outcome is rarer than its probability says, and also rises too slowly with it.

    The second is Cox's (1958) score test of the calibration slope. Its intercept is free, because class
    weights and resampling shift an honest score's log-odds.
    """
    claimed = probability.clip(None, 0.99)  # so that no one row decides
    if count @ (claimed - came_true) < _FAIRLY_SURE * np.sqrt(count @ (claimed * (1 - claimed))):
        return False
    unsure = count * (probability < _UNSURE)
    if unsure @ came_true < unsure.sum() * min(1 / 3, np.average(came_true, weights=count)):
        return False  # it rises from far below even odds, which is where a folded score starts
    log_odds = logit(claimed)
    shifted = expit(log_odds + brentq(lambda shift: count @ (expit(log_odds + shift) - came_true), -50, 50))
    variance = count * shifted * (1 - shifted)
    centred = log_odds - np.average(log_odds, weights=variance)
    shortfall, information = count @ (centred * (shifted - came_true)), variance @ centred**2
    return bool(shortfall > max(_FAIRLY_SURE * np.sqrt(information), (1 - _FLAT) * information))
