"""Costs are guesses: how far each may be wrong, and where a review or a paid model stops paying.

Every figure here comes from refitting under other costs. Rules are compared by their expected cost, since
the cost that came true would credit a refit with the luck of the rows that it was fitted on.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from minrisk._core.arrays import Bools, Floats
from minrisk._core.costs import SHORTHAND, Costs
from minrisk._core.errors import InputError
from minrisk._core.estimate import number
from minrisk._core.expression import Amount, combined
from minrisk._core.reviewer import review_action
from minrisk._core.rows import Rows
from minrisk._evidence.stakes import cost_span, expected_cost
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.terms import Terms, decide_rows, mean_prices

LOSS = 0.01  # of the cost: what keeping the rule may lose against a refit
FURTHEST = 10.0  # times a cost, or a part of it
_PRECISION = 0.01  # of a factor, a fee or the cost of a review
_LEVELS = 1 << 10  # of a fee or a review's cost, each a `_PRECISION` below the last
_ACCURACIES = np.linspace(1, 0, 101).round(2).tolist()
_MOST_COSTS = 8  # with more different ones, none is given a range


class CostRange(NamedTuple):
    """The factors on a cost between which the policy loses at most 1%. None is beyond `FURTHEST`."""

    amount: Amount
    low: float | None
    high: float | None


class Fading(NamedTuple):
    """The `last` level at which a refit saves anything, and where `half` of today's saving is gone."""

    last: float
    half: float | None


@dataclass(frozen=True)
class _Guess:
    """One of the user's figures, which may fill several cells of the costs."""

    name: str
    amount: Amount
    times: Callable[[float], Terms]


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """A rule, the terms as they were `stated`, and the way to `refit` on its rows under others."""

    rule: Rule
    rows: Rows
    believed: Floats  # (outcomes, rows): the weight that each row is expected to bring to each outcome
    stated: Terms
    reviewer_accuracy: float | None
    refit: Callable[[Terms], Rule]
    without: Rule | None = None  # the rule with no review or paid score, should no price lead a refit to it

    def cost_ranges(self) -> dict[str, CostRange]:
        """Return the range of each cost over which keeping the rule loses at most 1% against refitting."""
        try:
            return {
                guess.name: CostRange(
                    guess.amount,
                    self._factor_at_loss(guess, 1 / FURTHEST),
                    self._factor_at_loss(guess, FURTHEST),
                )
                for guess in _guesses(self.stated)
            }
        except InputError:  # an expression too long to scale
            return {}

    def break_evens(self, paid_stage: str | None) -> dict[str, Fading | None]:
        """Return how the saving of a refit fades with the fee, the cost of a review and its accuracy.

        None is for what the rule uses, though it saves at no level.
        """
        try:
            found = self._by_fee(paid_stage) if paid_stage else {}
            found |= self._by_review(action) if (action := review_action(self.stated.costs)) else {}
        except InputError:
            return {}
        return found

    def _cost(self, rule: Rule, terms: Terms) -> float:
        return expected_cost(self._decided(rule), self.rows, self.believed, terms)

    @cached_property
    def _decided(self) -> Callable[..., Decisions]:
        """Each refit is set against one of a few rules, and is looked at more than once."""
        return lru_cache(4)(partial(decide_rows, rows=self.rows))

    def _factor_at_loss(self, guess: _Guess, far: float) -> float | None:
        """Return the factor between 1 and `far` at which the rule has lost 1%. None is beyond `far`."""

        @cache
        def excess(power: float) -> float:
            """The loss grows about as the square of the factor's logarithm, so its root is nearly a line."""
            if not power:
                return -1.0
            terms = guess.times(math.exp(power)).reviewed(self.reviewer_accuracy)
            kept, best = (self._cost(rule, terms) for rule in (self.rule, self.refit(terms)))
            if kept <= best:
                return -1.0
            tolerated = LOSS * max(abs(best), LOSS * abs(kept))  # even where a refit costs nothing
            return math.sqrt((kept - best) / tolerated) - 1

        if excess(math.log(far)) <= 0:
            return None
        return math.exp(brentq(excess, 0, math.log(far), xtol=_PRECISION))

    def _by_fee(self, stage: str) -> dict[str, Fading | None]:
        """A price from a column is scaled, and its figure is the mean over all the rows."""
        price, given = self.stated.prices[stage], mean_prices(self.stated.prices, [stage], self.rows)[stage]

        def terms_at(fee: float) -> Terms:
            scaled = combined([(fee / given, price)]) if given > 0 else fee
            return replace(self.stated, prices={**self.stated.prices, stage: scaled})

        def asks(rule: Rule) -> bool:
            return bool(np.any(self._decided(rule).reached.get(stage, False)))

        levels = self._levels(given)
        if not (saving := self._saving(terms_at(levels[-1]), asks)):
            return {}
        found = _fading(lambda fee: saving(terms_at(fee)), levels, given)
        return {"fee": found} if found or asks(self.rule) else {}

    def _by_review(self, action: str) -> dict[str, Fading | None]:
        costs, at = self.stated.costs, self.stated.costs.actions.index(action)
        typical = costs.typical(self.rows.columns, self.rows.weight)
        given = max(0.0, float((typical[:, at] - typical.min(axis=1)).min()))  # beyond deciding rightly

        def terms_at(extra: float) -> Terms:
            dearer = {x: combined([(1, x), (1, extra)]) for x in {row[at] for row in costs.cells}}
            cells = ((*row[:at], dearer[row[at]], *row[at + 1 :]) for row in costs.cells)
            return replace(self.stated, costs=replace(costs, cells=tuple(cells)))

        def reviews(rule: Rule) -> bool:
            return bool((self.stated.actions_taken(self._decided(rule)) == at).any())

        extras = [level - given for level in self._levels(given)]
        if not (saving := self._saving(terms_at(extras[-1]), reviews)):
            return {}
        accuracy = 1.0 if self.reviewer_accuracy is None else float(self.reviewer_accuracy)
        accuracies = sorted({accuracy, *_ACCURACIES}, reverse=True)
        found = {
            "extra_per_review": _fading(lambda extra: saving(terms_at(extra)), extras, 0.0),
            "reviewer_accuracy": _fading(partial(saving, self.stated), accuracies, accuracy),
        }
        return {name: each for name, each in found.items() if each or reviews(self.rule)}

    def _levels(self, given: float) -> list[float]:
        """Return rising prices, from next to nothing to more than any row could save."""
        least, most = cost_span(self.stated, self.rows)
        return sorted(
            {given, *((given + 2 * (most - least)) / (1 + _PRECISION) ** np.arange(_LEVELS)).tolist()}
        )

    def _saving(self, prohibitive: Terms, uses: Callable[[Rule], bool]) -> Callable[..., float] | None:
        """Return what a refit under any terms saves by using something; None if it cannot do without."""
        without = self.refit(prohibitive.reviewed(self.reviewer_accuracy))
        if uses(without):
            if self.without is None or uses(self.without):
                return None
            without = self.without

        def saving(stated: Terms, accuracy: float | None = self.reviewer_accuracy) -> float:
            rule = self.refit(terms := stated.reviewed(accuracy))
            return self._cost(without, terms) - self._cost(rule, terms) if uses(rule) else 0.0

        return saving


def _fading(saving: Callable[[float], float], levels: list[float], given: float) -> Fading | None:
    """Bisect ever worse levels, on the side of the given one where the saving ends. None if none pays."""
    saving, now = cache(saving), levels.index(given)

    def first_down_to(least: float, start: int, stop: int) -> int:
        return bisect_left(levels, True, start, stop, key=lambda level: saving(level) <= least)

    if saving(given) <= 0:
        end = first_down_to(0, 0, now)
        return Fading(levels[end - 1], None) if end else None
    end = first_down_to(0, now + 1, len(levels))
    half = first_down_to(saving(given) / 2, now + 1, end)
    return Fading(levels[end - 1], levels[half] if half < end else None)


def _guesses(terms: Terms) -> Iterator[_Guess]:
    costs, cells = terms.costs, _named_cells(terms.costs)
    if len(cells) <= _MOST_COSTS:
        for (name, amount), places in cells.items():
            filled = np.array([[(y, action) in places for action in costs.actions] for y in costs.outcomes])
            yield _Guess(name, amount, partial(_with_cells, terms, amount, filled))
    for stage, price in terms.prices.items():
        if price != 0:
            yield _Guess(f"price of {stage}", price, partial(_with_price, terms, stage))


def _named_cells(costs: Costs) -> dict[tuple[str, Amount], set[tuple[str, str]]]:
    """Return the (outcome, action) cells that each of the user's costs fills, by its name and amount."""
    short = {cell: key for key, cell in SHORTHAND.items()} if costs.is_shorthand else {}
    cells: dict[tuple[str, Amount], set[tuple[str, str]]] = defaultdict(set)
    is_flat = [len({*column}) == 1 < len(column) for column in zip(*costs.cells, strict=True)]
    each_at = {x: f"each mistake at {number(x)}" for x in costs.amounts if isinstance(x, float)}
    for outcome, row in zip(costs.outcomes, costs.cells, strict=True):
        for role, action, amount, flat in zip(costs.roles, costs.actions, row, is_flat, strict=True):
            if flat:
                name = role if action in short.values() else action
            elif len(costs.outcomes) > 2 and isinstance(amount, float):
                name = each_at[amount]
            else:
                name = short.get((outcome, role), f"{action}, if {outcome}")
            if amount != 0:
                cells[name, amount].add((outcome, action))
    return cells


def _with_cells(terms: Terms, amount: Amount, filled: Bools, factor: float) -> Terms:
    cells = np.array(terms.costs.cells, object)
    cells[filled] = combined([(factor, amount)])
    return replace(terms, costs=replace(terms.costs, cells=tuple(map(tuple, cells.tolist()))))


def _with_price(terms: Terms, stage: str, factor: float) -> Terms:
    return replace(terms, prices={**terms.prices, stage: combined([(factor, terms.prices[stage])])})
