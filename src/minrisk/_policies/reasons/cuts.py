"""Why cuts gave an action: the score against the cuts around it."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.bayes import deferrals
from minrisk._core.estimate import in_full, number
from minrisk._policies.chain import Chain
from minrisk._policies.reasons.cases import KEPT, Cases
from minrisk._policies.reasons.influences import influences
from minrisk._policies.reasons.phrases import Phrase, each, figures, places_for, plain, rounded
from minrisk._policies.stages import Stage, Stages
from minrisk._policies.trained import Trained

_DIGITS, _MOST_DIGITS = 4, 15


def explain_cuts(
    rule: Stages, cases: Cases, reached: Mapping[str, Bools], paid: Callable[[str], Floats | None]
) -> Iterator[tuple[Ints, pl.DataFrame]]:
    """Yield the rows of each stage that was the last to have a score. `paid` gives what `ask` answered."""
    first, *later = rule.stages
    score, last = rule.score(first, cases.table), np.zeros(len(cases.table), np.int16)
    for at, stage in enumerate(later, 1):
        if len(rows := np.flatnonzero(reached[stage.name])) and stage.score is not None:
            found = rule.score(stage, cases.table, rows)
            if (lacking := ~np.isfinite(found)).any() and (answer := paid(stage.name)) is not None:
                found[lacking] = answer
            score, known = score.copy(), np.isfinite(found)
            score[rows[known]], last[rows[known]] = found[known], at
    # A stage that needs no score has one span, and so no figures; but the score before it is the reason.
    unscored = [reached[stage.name] for stage in later if stage.score is None]
    for at, stage in enumerate(rule.stages):
        if len(mine := cases.take(np.flatnonzero(cases.of_rows(last) == at))):
            explained = _at_stage(rule, stage, mine, mine.of_rows(score))
            if unscored:
                has_cuts = pl.Series(~np.any(unscored, axis=0)[mine.rows])
                explained = explained.with_columns(pl.when(has_cuts).then(pl.col("runner_up", "margin")))
            yield mine.rows, explained


def _at_stage(rule: Stages, stage: Stage, cases: Cases, score: Floats) -> pl.DataFrame:
    spans, turned = stage.spans(), stage.turned(score)
    starts, stops = (np.array([span[end] for span in spans]) for end in (1, 2))
    span = np.zeros(len(score), np.intp)
    for start in starts[1:]:
        span += turned >= start
    low, high = starts.take(span), stops.take(span)
    runner_up, margin = None, None
    if len(spans) > 1:
        codes = np.array([cases.names.index(action) for action, _, _ in spans])
        runner_up = codes.take(span + np.where(turned - low <= high - turned, -1, 1))
        margin = np.minimum(turned - low, high - turned)
    if (moved := cases.fate != KEPT).any():
        # The runner-up is then the action that the score calls for, and it is ahead.
        runner_up = np.where(moved, cases.own, len(cases.names) if runner_up is None else runner_up)
        margin = np.where(moved, np.nan, np.nan if margin is None else margin)
        for action, start, stop in spans:
            rows = moved & (cases.action == cases.names.index(action))
            distance = np.minimum(turned[rows] - start, stop - turned[rows])
            margin[rows] = np.fmax(margin[rows], distance)

    opening = cases.opening(" because ", rule.stage_names if isinstance(rule, Chain) else ())
    if stage.score is None:
        return cases.explained([opening, "the policy always does."])
    most = np.minimum(high, 1) if isinstance(rule, Trained) else high  # a probability never rounds to 1
    shown = figures(score, _decimals(turned, low, most))
    cuts = each(lambda at: _against(stage, *spans[at][1:]), span)
    earlier = [plain(other.name) for other in rule.stages[: rule.stages.index(stage)]]
    lead = f"{earlier[0] if len(earlier) == 1 else 'the earlier scores'} left it open and " if earlier else ""
    if isinstance(rule, Trained):
        model = plain(stage.name) if len(rule.stages) > 1 else "the model"
        event = cases.event(cases.terms.costs.outcomes[-1])
        said: Phrase = [f"{lead}{model} puts the probability that {event} at ", shown, cuts]
        movers = influences(rule.models[stage.name], cases.seen(), "that probability")
    else:
        said, movers = [f"{lead}{plain(stage.score)} is ", shown, cuts], []
    worth = each(lambda at, fate: _saving(rule, cases, *spans[at]) if fate == KEPT else "", span, cases.fate)
    probability = score if isinstance(rule, Trained) else None
    return cases.explained([opening, *said, worth, *movers, "."], probability, None, runner_up, margin)


def _decimals(score: Floats, low: Floats, high: Floats) -> Ints:
    """Return enough decimal places that a rounded score stays between its cuts, or on its own."""
    places, rows = places_for(score, _DIGITS), np.arange(len(score))
    for _ in range(_MOST_DIGITS - _DIGITS):
        shown = rounded(score, places[rows])
        wrong = np.flatnonzero((shown != score) & ((shown <= low) | (shown >= high) | (score == low)))
        rows, score, low, high = rows[wrong], score[wrong], low[wrong], high[wrong]
        if not len(rows):
            break
        places[rows] = np.minimum(places[rows] + 1, 308)
    places[rows] = -1  # which `figures` writes in full
    return places


def _against(stage: Stage, start: float, stop: float) -> str:
    words = ("at or below", "above") if stage.falling else ("at or above", "below")
    ends = [(word, in_full(stage.turned(x))) for word, x in zip(words, (start, stop), strict=True)]
    ends = [end for end, cut in zip(ends, (start, stop), strict=True) if math.isfinite(cut)]
    if not ends:
        return ", and the policy does the same at any score"
    (word, cut), *other = ends[::-1] if stage.falling else ends
    return f", {word} the cut of {cut}" + "".join(f" and {w} that of {x}" for w, x in other)


def _saving(rule: Stages, cases: Cases, action: str, start: float, stop: float) -> str:
    """Say what a review saved on the fitted rows of its span, against the best cut among their bands."""
    costs, promise = cases.terms.costs, cases.promise
    if not promise or promise.goal.aim or cases.under or costs.columns or len(rule.stages) > 1:
        return ""
    edges = [-math.inf, *promise.score.quantiles, math.inf]
    if len(costs.outcomes) != 2 or action not in deferrals(costs) or not {start, stop} <= {*edges}:
        return ""
    inside = slice(edges.index(start), edges.index(stop))
    shares, rates = np.array(promise.score.shares[inside]), np.array(promise.score.rates[inside])
    if not shares.sum():
        return ""
    paid = costs.matrix.T @ (np.array([1 - rates, rates]) * shares / shares.sum())
    below = np.cumsum(np.pad(paid, ((0, 0), (1, 0))), axis=1)
    final = [at for at, name in enumerate(costs.actions) if name not in deferrals(costs)]
    best = (below[final].min(axis=0) + (below[:, -1:] - below)[final].min(axis=0)).min()
    if (saving := best - below[costs.actions.index(action), -1]) <= 0:
        return ""
    return (
        f"; on the fitted rows, {plain(action)} in this band saved about "
        f"{number(float(saving), 2)} a row against deciding by the score alone"
    )
