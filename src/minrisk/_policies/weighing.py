"""A Bayes rule over a table that is not in memory: probabilities, then expected costs, then the cheapest."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import add, and_
from typing import Any, NamedTuple

from minrisk._core.algebra import Algebra, chained, sigmoid
from minrisk._core.calibration import LOGIT, PROBABILITY, Calibration
from minrisk._core.costs import Costs
from minrisk._core.expression import Expression

_SAFE_LOGIT = 300.0  # logits within this of 0 have exponentials that can be multiplied by any cost

# A cost, or a number that differs by segment.
type _Cell = float | Expression | tuple[float, ...]


class ModelOutputs(NamedTuple):
    """What a model says of each row, how to calibrate it, and what must hold for the row to be decided.

    The highest of its logits, or of the logarithms of its probabilities, is within `reach` of 0.
    """

    values: list[Any]
    calibration: Calibration
    conditions: list[Any]
    reach: float


class Adjustment(NamedTuple):
    """The parts of a Bayes rule that may differ by segment."""

    factors: tuple[float, ...]
    surcharges: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Weighing:
    """With several `adjustments`, `choose` gives each row one of as many values."""

    ops: Algebra
    outputs: ModelOutputs
    costs: Costs
    margin: float
    adjustments: Sequence[Adjustment]
    choose: Callable[[list[Any]], Any] | None = None

    def action(self) -> Any:
        return self._if_decidable(self.ops.first_least(self._compared, self._names), self.ops.text(None))

    def saving(self, actions: Collection[str]) -> Any:
        """Return how much less the best of some actions costs than the best of the others."""
        pairs = list(zip(self.costs.actions, self._compared, strict=True))
        others, own = ([cost for name, cost in pairs if (name in actions) == side] for side in (False, True))
        return self._if_decidable(self.ops.least(others) - self.ops.least(own), self.ops.number(None))

    def figures(self) -> dict[str, Any]:
        ops, compared = self.ops, self._compared
        places = list(map(ops.number, range(len(compared))))
        (best,) = ops.shared("chosen", ["chosen"], lambda: [ops.first_least(compared, places)])
        probabilities = self._probabilities
        found = {
            "probability": probabilities[1] if len(probabilities) == 2 else ops.greatest(probabilities),
            "expected_cost": ops.lookup(best, dict(enumerate(self._expected)), ops.number(None)),
            "runner_up": ops.text(None),
            "margin": ops.number(None),
        }
        if len(compared) > 1:
            never = ops.number(math.inf)
            others = self._by_action(
                "others", "other", lambda at: ops.lookup(best, {at: never}, compared[at])
            )
            (second,) = ops.shared("second", ["second"], lambda: [ops.first_least(others, places)])
            gain = ops.least(others) - ops.least(compared) - ops.number(self.margin) * (second - best)
            found["runner_up"] = ops.lookup(second, dict(enumerate(self._names)), ops.text(None))
            found["margin"] = ops.greatest([gain, ops.number(0)])
        return {
            name: self._if_decidable(value, ops.text(None) if name == "runner_up" else ops.number(None))
            for name, value in found.items()
        }

    @property
    def _names(self) -> list[Any]:
        return list(map(self.ops.text, self.costs.actions))

    def _if_decidable(self, value: Any, otherwise: Any) -> Any:
        ops, amounts = self.ops, [x for x in self.costs.amounts if isinstance(x, Expression)]
        # An amount is finite only if its columns are, unless it divides by one.
        divisors = dict.fromkeys(name for x in amounts if "/" in x.text for name in x.columns)
        numbers = [*map(self._column, divisors), *map(self._value, amounts)]
        if not (conditions := [*self.outputs.conditions, *map(ops.is_finite, numbers)]):
            return value
        (is_decidable,) = ops.shared("checks", ["is decidable"], lambda: [chained(and_, conditions)])
        return ops.cases([(is_decidable, value)], otherwise)

    @cached_property
    def _values(self) -> list[Any]:
        calibration = self.outputs.calibration
        is_multiplied = calibration.scale != PROBABILITY or calibration.name == "none"
        if is_multiplied and calibration.name != "isotonic":
            return list(map(self.ops.flushed, self.outputs.values))
        return self.outputs.values

    @cached_property
    def _probabilities(self) -> list[Any]:
        """Each outcome's, times `_unit`."""
        ops, outcomes = self.ops, self.costs.outcomes
        if len(outcomes) == 2:
            (probability,) = ops.shared(
                "probabilities", [f"p {outcomes[1]}"], lambda: [self._positive(self._values)]
            )
            return [ops.number(1) - probability, probability]
        odds = self._odds()
        odds = ops.shared("odds", [f"odds {name}" for name in outcomes], lambda: self._shifted(odds))
        if not ops.can_share:
            return odds
        (total,) = ops.shared("total", ["total"], lambda: [chained(add, odds)])
        return ops.shared(
            "probabilities", [f"p {x}" for x in outcomes], lambda: [ops.divide(x, total) for x in odds]
        )

    @cached_property
    def _unit(self) -> Any:
        """What `_probabilities` sum to: 1, unless dividing by their sum would write it out for each class."""
        if self.ops.can_share or len(self.costs.outcomes) == 2:
            return self.ops.number(1)
        return self.ops.shared("total", ["total"], lambda: [chained(add, self._probabilities)])[0]

    def _odds(self) -> list[Any]:
        """Take the highest logit from each only if one could otherwise overflow, or all underflow."""
        ops, calibration = self.ops, self.outputs.calibration
        slope, *biases = calibration.coefficients or (1.0, 0.0)
        is_safe = slope > 0 and slope * self.outputs.reach + max(map(abs, biases)) < _SAFE_LOGIT
        if not (calibration.has_log_odds and is_safe):
            return calibration.odds(self._values, ops, self.costs.outcomes)
        floor = ops.number(-_SAFE_LOGIT - 100)
        return [ops.exp(ops.greatest([logit, floor])) for logit in calibration.logits(self._values, ops)]

    def _positive(self, values: list[Any]) -> Any:
        """Return the probability of the second of two outcomes, reading the model as seldom as can be."""
        ops, calibration = self.ops, self.outputs.calibration
        against = _collapsed([x.factors[0] / x.factors[1] for x in self.adjustments])
        if calibration.has_log_odds:
            shift = _collapsed([-math.log(x.factors[0] / x.factors[1]) for x in self.adjustments])
            return sigmoid(calibration.log_odds(values, ops) + self._value(shift), ops)
        odds = calibration.odds(values, ops)
        if against == 1 and (calibration.name == "isotonic" or len(values) == 1):
            return odds[1]
        if calibration.name == "isotonic":
            (unshifted,) = ops.shared("odds", ["p before shift"], lambda: [odds[1]])
            odds = [ops.number(1) - unshifted, unshifted]
        return ops.divide(odds[1], odds[0] * self._value(against) + odds[1])

    def _shifted(self, odds: list[Any]) -> list[Any]:
        factors = zip(*(each.factors for each in self.adjustments), strict=True)
        return [x * self._value(_collapsed(own)) for x, own in zip(odds, factors, strict=True)]

    @cached_property
    def _expected(self) -> list[Any]:
        """Each action's expected cost, as a `base` that most actions share plus a difference from it.

        Where values cannot be named the base is left out of them all, which changes no comparison.
        """
        ops, cells = self.ops, self.costs.cells
        usual = [_usual(row) for row in cells]
        if not any(usual):
            return self._by_action(
                "expected_costs", "cost", lambda at: self._mean([row[at] for row in cells])
            )
        (base,) = ops.shared("base", ["base"], lambda: [self._mean(usual)])

        def cost(at: int) -> Any:
            if len({row[at] for row in cells}) == 1:
                found = self._mean([cells[0][at]])
                return found if ops.can_share else found - base
            terms = [
                probability * self._difference(row[at], most)
                for probability, row, most in zip(self._probabilities, cells, usual, strict=True)
                if row[at] != most
            ]
            return chained(add, [base if ops.can_share else ops.number(0), *terms])

        return self._by_action("expected_costs", "cost", cost)

    @cached_property
    def _compared(self) -> list[Any]:
        def charged(at: int) -> Any:
            by_outcome = zip(
                *([row[at] for row in each.surcharges] for each in self.adjustments), strict=True
            )
            surcharge = self._mean(list(map(_collapsed, by_outcome)))
            return self._expected[at] + surcharge + self._mean([self.margin * at])

        return self._by_action("compared", "charged", charged)

    def _by_action(self, step: str, word: str, value: Callable[[int], Any]) -> list[Any]:
        labels = [f"{word} {action}" for action in self.costs.actions]
        return self.ops.shared(step, labels, lambda: list(map(value, range(len(labels)))))

    def _mean(self, cells: Sequence[_Cell]) -> Any:
        """Return the expectation of an amount that has one cell for each outcome."""
        if len(set(cells)) == 1:
            return self._value(cells[0]) * self._unit if cells[0] != 0 else self.ops.number(0)
        pairs = zip(self._probabilities, cells, strict=True)
        return chained(add, [probability * self._value(cell) for probability, cell in pairs if cell != 0])

    def _difference(self, cell: _Cell, usual: _Cell) -> Any:
        if isinstance(cell, float) and isinstance(usual, float):
            return self._value(cell - usual)
        return self._value(cell) - self._value(usual)

    def _value(self, cell: _Cell) -> Any:
        if isinstance(cell, tuple):
            assert self.choose is not None
            return self.choose(list(map(self.ops.number, cell)))
        ops = self.ops
        return cell.fold(ops, self._column) if isinstance(cell, Expression) else ops.number(cell)

    def _column(self, name: str) -> Any:
        """Read booleans as numbers only where the result can be named: in some dialects that cast is long."""
        return self.ops.column(name) if self.ops.can_share else self.ops.flushed(self.ops.score(name))


def as_logits(calibration: Calibration) -> Calibration | None:
    """Return the map that gives from logits what this one gives from their probabilities, if there is one."""
    if calibration.name in ("beta", "isotonic"):
        return None
    return Calibration(calibration.name, LOGIT, calibration.coefficients)


def _collapsed(numbers: Sequence[float]) -> float | tuple[float, ...]:
    """Return one number if every segment has the same, and else each segment's."""
    return numbers[0] if len(set(numbers)) == 1 else tuple(numbers)


def _usual(cells: Sequence[_Cell]) -> _Cell:
    """Return the cost that is worth taking from a whole row of the table, to leave few terms; or else 0."""
    counts = Counter(cells)
    cell, count = counts.most_common(1)[0]
    return cell if count > max(counts[0.0] + 2, len(cells) / 2) else 0.0
