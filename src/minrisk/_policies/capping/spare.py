"""Which rows may take a spare seat: those on which the action pays, but a requirement held it back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import isotonic_regression

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.costs import Costs
from minrisk._core.errors import listed, option
from minrisk._core.metrics import METRICS, Events
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment, pooled
from minrisk._policies.promise import Bands, Promise
from minrisk._policies.rule import Rule
from minrisk._tables import Table

_RATES = [METRICS[name] for name in ("reject_rate", "positive_rate", "negative_rate")]


class Grounds(NamedTuple):
    """What a policy knows about the worth of its actions."""

    rule: Rule
    costs: Costs
    promise: Promise | None
    has_aim: bool


def opened(
    policy: Grounds, table: Table, names: Sequence[str], cost: Floats, chosen: Ints, capped: Sequence[int]
) -> tuple[Floats, str]:
    """Return the (choices, rows) `cost` with the capped actions open to every row on which they pay.

    An action's cost falls by the same amount on all of those rows, so they keep the policy's own order,
    behind the rows that it chose. Where nothing tells whether it pays, say why and how to mend that.
    """
    if reason := _why_unknown(policy, table):
        return cost, reason
    find = _by_surcharge if isinstance(pooled(policy.rule), BayesRule) else _by_record
    own = np.take_along_axis(cost, chosen[None], axis=0)[0]
    pays, discounts = find(policy, table, names, cost - own, chosen)
    offered = cost.copy()
    for action in capped:
        is_open = pays[action] | (chosen == action)
        # A row that is crowded out of one capped action may still fall back on another, at its full cost.
        offered[action] -= discounts[action] * is_open
    return offered, ""


def _why_unknown(policy: Grounds, table: Table) -> str:
    mend = f"Refit with {option('rule', 'bayes')}, which gives each row a probability."
    if policy.has_aim:
        return "the policy aims at a metric, so no cost says which other rows are worth one. Refit on costs."
    if isinstance(pooled(policy.rule), BayesRule):
        return ""
    if len(policy.rule.stage_names) > 1 or len(policy.costs.outcomes) != 2:
        return "the policy cannot tell what a paid score would add on other rows. Refit for this volume."
    if policy.promise is None:
        return f"the policy holds no record of its rows, so it cannot tell what pays beyond its cuts. {mend}"
    if absent := [name for name in policy.costs.columns if not table.has(name)]:
        return f"telling what pays beyond the cuts needs the columns of the costs. Add {listed(absent)}."
    return ""


def _by_surcharge(
    policy: Grounds, table: Table, names: Sequence[str], excess: Floats, chosen: Ints
) -> tuple[Bools, Floats]:
    """A cap on an action's rate surcharges it alike under every outcome. Other requirements' parts stay."""
    rule = policy.rule
    parts = rule.parts(table) if isinstance(rule, BySegment) else [(rule, np.arange(len(table)), table)]
    pays, discounts = np.zeros(excess.shape, bool), np.zeros(len(names))
    for own, rows, part in parts:
        assert isinstance(own, BayesRule)
        flat, columns = np.min(own.surcharges, axis=0), own.read(part)
        with np.errstate(all="ignore"):
            expected = own.costs.expected(own.probabilities(columns), columns)
        pays[:, rows] = _saves(expected, chosen[rows], own.margin) & (excess[:, rows] < flat[:, None])
        discounts = np.maximum(discounts, flat)
    return pays, discounts


def _by_record(
    policy: Grounds, table: Table, names: Sequence[str], excess: Floats, chosen: Ints
) -> tuple[Bools, Floats]:
    """Cuts hold no probability, so take the rate of positives that the fitted rows had at such a score."""
    costs, promise = policy.costs, policy.promise
    assert promise is not None
    band = np.searchsorted(promise.score.quantiles, policy.rule.first_score(table), "right")
    rate = _rising_rates(promise.score).take(band)
    with np.errstate(all="ignore"):
        expected = costs.expected(np.array([1 - rate, rate]), {c: table.numbers(c) for c in costs.columns})
    order = [costs.actions.index(name) for name in names]
    # With no cap on an action's rate, its cuts are already where it stops paying.
    held = np.zeros(len(costs.actions), bool)
    for each in promise.goal.requirements:
        if each.metric in _RATES and not each.is_floor and each.across in (None, "each"):
            held |= each.metric.numerator(Events.of_table(costs)).all(axis=0)
    pays = _saves(expected[order], chosen, 0.0) & held[order, None] & np.isfinite(excess)
    furthest = np.where(pays, excess, -np.inf).max(axis=1, initial=-np.inf)
    return pays, np.where(pays.any(axis=1), np.where(furthest > 0, furthest * (1 + 1e-6), 1e-9), 0.0)


def _saves(expected: Floats, chosen: Ints, rounding: float) -> Bools:
    return expected + rounding < np.take_along_axis(expected, chosen[None], axis=0)


def _rising_rates(bands: Bands) -> Floats:
    """Pool neighbouring bands whose rates fall by chance, by isotonic regression."""
    return isotonic_regression(bands.rates, weights=np.maximum(bands.shares, 1e-12)).x
