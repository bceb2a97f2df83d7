"""Why a Bayes rule gave an action: the probability, and what it and its rival are expected to cost."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import BLOCK, Floats, Ints, blocks
from minrisk._core.bayes import deferrals, first_least
from minrisk._core.reviewer import review_action
from minrisk._policies.bayes import BayesRule
from minrisk._policies.reasons.cases import KEPT, Cases
from minrisk._policies.reasons.influences import influences
from minrisk._policies.reasons.phrases import (
    Phrase,
    Words,
    among,
    chances,
    each,
    figures,
    joined,
    places_for,
    plain,
)
from minrisk._policies.trained import TrainedBayes

_DIGITS = 3
_ROUNDING = 1e-12  # of a cost: a difference below it is a tie


def explain_bayes(rule: BayesRule, cases: Cases) -> Iterator[tuple[Ints, pl.DataFrame]]:
    columns = {name: cases.of_rows(values) for name, values in rule.read(cases.table).items()}
    parts = [
        _figures(rule, cases, {name: values[block] for name, values in columns.items()}, block)
        for block in blocks(len(cases), max(256, BLOCK // len(rule.factors)))
    ]
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    outcome, outcomes = found["outcome"], rule.costs.outcomes
    event = each(lambda at: f" that {cases.event(outcomes[at])}, ", outcome)
    aim = cases.promise.goal.aim if cases.promise else None
    if aim:  # its costs only break ties
        choice = each(
            lambda own, fate: f"{'that' if fate == KEPT else plain(cases.names[own])} best serves",
            cases.own,
            cases.fate,
        )
        why: Phrase = [choice, f" the policy's aim of the {aim.best}"]
    else:
        why = _by_cost(cases, found)
    movers: Phrase = []
    if isinstance(rule, TrainedBayes):
        movers = influences(rule._model, cases.seen(), "the model's estimate", outcome)
    reason = [cases.opening(": "), "with ", chances(found["probability"]), event, *why, *movers, "."]
    yield (
        cases.rows,
        cases.explained(reason, found["probability"], found["cost"], found["runner_up"], found["margin"]),
    )


def _figures(rule: BayesRule, cases: Cases, columns: Mapping[str, Floats], block: slice) -> dict[str, Any]:
    """Return the explanation's figures, and those that only its sentence needs.

    The `rival` is the best final decision for a row that is put off. `cheapest` leaves surcharges aside.
    Those are given only for the rows that `saves` and `is_steered` mark.
    """
    action, actions, costs = cases.action[block].astype(np.intp), len(rule.actions), cases.terms.costs
    rows, probabilities = np.arange(len(action)), rule.probabilities(columns)

    def of(values: Floats, which: Ints) -> Floats:
        return values.take(which * len(rows) + rows)

    expected, extra = rule.costs.expected(probabilities, columns), np.array(rule.surcharges).T @ probabilities
    outcome = np.ones(len(rows), np.intp) if len(probabilities) == 2 else _first_least(-probabilities)
    others = expected + extra + rule.margin * np.arange(actions)[:, None]
    others[action, rows] = np.inf
    second, cheapest = _first_least(others), _first_least(expected)
    cost, surcharge = of(expected, action), of(extra, action)
    second_cost = of(expected, second) if actions > 1 else cost * np.nan
    margin = second_cost + of(extra, second) - cost - surcharge
    is_kept, noise = cases.fate[block] == KEPT, _ROUNDING * np.abs(cost) + abs(rule.margin) * actions
    is_deferral = np.isin(rule.actions, [*deferrals(costs), review_action(costs) or ""])
    final = np.flatnonzero(~is_deferral)
    rival = final.take(_first_least(expected[final])) if len(final) else action
    saving = of(expected, rival) - cost
    saves = is_deferral.take(action) & (saving > noise)
    is_steered = is_kept & (cost - of(expected, cheapest) > noise)
    return {
        "outcome": outcome,
        "probability": of(probabilities, outcome),
        "cost": cost,
        "runner_up": second if actions > 1 else second + 1,
        "margin": np.where(is_kept, np.maximum(margin, 0), margin),
        "second_cost": second_cost,
        "is_tie": np.abs(second_cost - cost) <= noise,
        "saves": saves,
        "rival": rival[saves],
        "saving": saving[saves],
        "is_steered": is_steered,
        "cheapest": cheapest[is_steered],
        "surcharge": (of(extra, cheapest) - surcharge)[is_steered],
    }


def _first_least(values: Floats) -> Ints:
    """Widen the result, since it is multiplied by a number of rows."""
    return first_least(values).astype(np.intp)


def _by_cost(cases: Cases, found: Mapping[str, Any]) -> Phrase:
    names = [*map(plain, cases.names)]
    cost, runner_up, is_tie, saves = found["cost"], found["runner_up"], found["is_tie"], found["saves"]
    second = np.where(is_tie, cost, found["second_cost"])
    apart = places_for(second - cost, 2)  # so that two costs that differ look different
    own, other = (np.maximum(places_for(x, _DIGITS), apart) for x in (cost, second))
    phrase: list[Words | str] = ["it is expected to cost ", figures(cost, own)]
    if len(names) > 1:
        against = each(lambda at, tie: f" for {names[at]}{', a tie' * tie}", runner_up, is_tie)
        phrase += [", against ", figures(second, other), against]

    if len(saving := found["saving"]):
        is_second = found["rival"] == runner_up[saves]
        shared_decimals = np.minimum(own[saves], other[saves])
        places = np.where(is_second, shared_decimals, places_for(saving, _DIGITS))
        rival = each(
            lambda at, was_just_named: (
                "" if was_just_named else f" against {names[at]}, the best final decision"
            ),
            found["rival"],
            is_second,
        )
        phrase.append(among(saves, joined([", and to save ", figures(saving, places), rival])))
    if len(surcharge := found["surcharge"]):

        def steering(cheapest: int, was_just_named: int) -> str:
            if was_just_named:
                return ", which the policy's requirements surcharge by "
            return f"; {names[cheapest]} costs less, but the policy's requirements surcharge it by "

        rows = found["is_steered"]
        link = each(steering, found["cheapest"], (found["cheapest"] == runner_up[rows]) & ~saves[rows])
        amount = figures(surcharge, np.maximum(places_for(surcharge, _DIGITS), apart[rows]))
        phrase.append(among(rows, joined([link, amount])))
    return phrase
