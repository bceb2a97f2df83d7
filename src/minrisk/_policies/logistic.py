"""An additive logistic model of raw columns, as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from minrisk._core.algebra import NUMPY, Algebra, Arithmetic, chained, clipped, sigmoid
from minrisk._core.arrays import Bools, Floats
from minrisk._core.errors import InputError
from minrisk._policies.effects import Categorical, Effect, effect_from_dict, effect_to_dict, has_value
from minrisk._policies.fields import field, number
from minrisk._tables import Table

MOST_LOGIT = 100.0  # the most that a class's logit counts for, so that no sum of exponentials overflows


@dataclass(frozen=True)
class Logit:
    """The intercept plus each column's effect."""

    intercept: float
    effects: tuple[Effect, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"intercept": self.intercept, "features": list(map(effect_to_dict, self.effects))}

    @classmethod
    def from_dict(cls, saved: object) -> Logit:
        if not (effects := tuple(map(effect_from_dict, field(saved, "features", list)))):
            raise InputError('"features" must list at least one column.')
        return cls(number(saved, "intercept"), effects)


@dataclass(frozen=True)
class Logistic:
    """One logit, which is the log-odds of a positive; or one for each class, over the same columns."""

    logits: tuple[Logit, ...]

    @property
    def effects(self) -> tuple[Effect, ...]:
        """The first logit's, which show how each column is read."""
        return self.logits[0].effects

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(effect.column for effect in self.effects)

    def read(self, table: Table) -> tuple[list[Floats], dict[str, Bools]]:
        """Return each logit's probabilities, and by column, whether each row had a value."""
        present = {}

        def term(effect: Effect) -> Floats:
            found, present[effect.column] = effect.read(table)
            return found

        with np.errstate(over="ignore", invalid="ignore"):
            sums = [logit.intercept + reduce(add, map(term, logit.effects)) for logit in self.logits]
            return probabilities(_bounded(sums, NUMPY)), present

    def express(self, ops: Algebra, names: Sequence[str]) -> list[Any]:
        """Return the logits themselves, since a probability would have to repeat them. Each has a name."""

        def summed(logit: Logit) -> Any:
            return ops.number(logit.intercept) + chained(
                add, [effect.express(ops) for effect in logit.effects]
            )

        labels = [f"logit {name}" for name in names]
        return ops.shared("scores", labels, lambda: _bounded(list(map(summed, self.logits)), ops))

    def readable(self, ops: Algebra) -> list[Any]:
        """Return the conditions that each number or date is one, or a gap: some engines raise no error."""
        found = []
        for each in self.effects:
            if isinstance(each, Categorical):
                continue
            if each.dates:
                days = ops.cases([(has_value(each, ops), ops.days(each.column))], ops.number(0))
                found.append(ops.is_finite(days))
            else:
                found += ops.readable(each.column)
        return found

    def to_dict(self) -> dict[str, Any]:
        each = [logit.to_dict() for logit in self.logits]
        return {"classes": each} if len(each) > 1 else each[0]

    @classmethod
    def from_dict(cls, saved: object) -> Logistic:
        each = field(saved, "classes", list) if isinstance(saved, dict) and "classes" in saved else [saved]
        logits = tuple(map(Logit.from_dict, each))
        if len({tuple(effect.column for effect in logit.effects) for logit in logits}) != 1:
            raise InputError('"classes" must list the classes, each with the same columns.')
        return cls(logits)


def _bounded(sums: list[Any], ops: Arithmetic) -> list[Any]:
    if len(sums) == 1:
        return sums
    return [clipped(x, MOST_LOGIT, ops) for x in sums]


def probabilities(logits: Sequence[Any], ops: Arithmetic = NUMPY) -> list[Any]:
    if len(logits) == 1:
        return [sigmoid(logits[0], ops)]
    odds = [ops.exp(logit) for logit in logits]
    total = reduce(add, odds)
    return [ops.divide(each, total) for each in odds]


def highest_probability(logits: Sequence[Any], ops: Arithmetic) -> Any:
    if len(logits) == 1:
        return probabilities(logits, ops)[0]
    return ops.divide(ops.exp(ops.greatest(logits)), reduce(add, map(ops.exp, logits)))
