"""The Bayes rule: each row takes the action with the least expected cost under calibrated probabilities."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, reduce
from operator import add, and_
from typing import Any, ClassVar

import numpy as np

from minrisk._core.algebra import NUMPY, Algebra, Arithmetic, chained
from minrisk._core.arrays import Floats, blocks
from minrisk._core.bayes import block_rows, first_least
from minrisk._core.calibration import PROBABILITY, Calibration, ranking
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, joined, listed, quoted
from minrisk._policies.fields import (
    field,
    finite,
    if_present,
    numbers,
    one_number,
    read_cost_table,
    texts,
    value_in,
    written_names,
)
from minrisk._policies.rule import UNDECIDED, Ask, Decisions
from minrisk._policies.sentences import rank_sentences
from minrisk._policies.weighing import Adjustment, ModelOutputs, Weighing
from minrisk._tables import Table
from minrisk._tables.columns.derived import Ranked, derived

HIGHEST = 1 + 1e-6  # of a probability: single precision may round past 1


def slack(classes: int) -> float:
    """Return how far from 1 a row may sum: what rounding to two decimals can do, up to a tenth."""
    return min(0.1, max(0.02, 0.005 * classes)) + 1e-9


@dataclass(frozen=True)
class BayesRule:
    """Minimise, over actions, the sum over outcomes of probability * factor * (cost + surcharge).

    Attributes:
        inputs: A column for each outcome, or the positive outcome's alone.
        factors: Each outcome's share in deployment over its share of the rows that were calibrated on.
        surcharges: (outcomes, actions). What the requirements add to the costs.
        margin: What a later action must save over the one before it, so that rounding never breaks a tie.
        falling: Whether lower values of the one input are the positive ones. The calibration says so too.
        model: The name of the model whose classes the inputs are, if it has a price or rivals.
    """

    KIND: ClassVar[str] = "bayes"
    inputs: tuple[str, ...]
    calibration: Calibration
    factors: tuple[float, ...]
    costs: Costs
    surcharges: tuple[tuple[float, ...], ...]
    margin: float
    _: KW_ONLY
    falling: bool = False
    model: str | None = None

    @property
    def actions(self) -> tuple[str, ...]:
        return self.costs.actions

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.inputs, *self.costs.columns)))

    @property
    def stage_names(self) -> tuple[str, ...]:
        if isinstance(how := derived(self.inputs[0]), Ranked):
            return (how.column,)
        return self.inputs if len(self.inputs) == 1 else tuple(filter(None, [self.model]))

    def read(self, table: Table) -> dict[str, Floats]:
        return {name: table.numbers(name) for name in self.columns}

    @cached_property
    def _extra(self) -> Floats:
        """The (outcomes, actions) surcharges, with the margins."""
        return np.array(self.surcharges) + self.margin * np.arange(len(self.actions))

    def probabilities(self, columns: Mapping[str, Floats]) -> Floats:
        """Return (outcomes, rows) probabilities in deployment."""
        odds = self.calibration.probabilities([columns[name] for name in self.inputs])
        odds *= np.array(self.factors)[:, None]
        odds /= odds.sum(axis=0)
        return odds

    def expected(self, columns: Mapping[str, Floats]) -> Floats:
        """Return (actions, rows) expected costs with their surcharges; NaN where a row cannot be decided."""
        with np.errstate(all="ignore"):
            probabilities = self.probabilities(columns)
            expected = self._extra.T @ probabilities + self.costs.expected(probabilities, columns)
            conditions = self._conditions([columns[name] for name in self.inputs], float, np.isfinite)
            is_decidable = reduce(
                and_, conditions + [np.isfinite(columns[name]) for name in self.costs.columns]
            )
        expected[:, np.flatnonzero(~(is_decidable & np.isfinite(expected).all(axis=0)))] = np.nan
        return expected

    def decide(self, table: Table, ask: Ask | None = None) -> Decisions:
        _refuse_ask(ask)
        columns = self.read(table)
        codes = np.empty(len(table), np.int32)
        for block in blocks(len(table), block_rows(len(self.factors))):
            expected = self.expected({name: values[block] for name, values in columns.items()})
            codes[block] = np.where(np.isnan(expected[0]), UNDECIDED, first_least(expected))
        return Decisions(self.actions, codes, dict.fromkeys(self.stage_names, codes != UNDECIDED))

    def decide_one(self, row: Mapping[str, Any], ask: Ask | None = None) -> str | None:
        _refuse_ask(ask)
        expected = self.expected(
            {name: np.array([one_number(value_in(row, name), name)]) for name in self.columns}
        )
        return None if np.isnan(expected[0, 0]) else self.actions[expected.argmin()]

    def first_score(self, table: Table) -> Floats:
        columns = self.read(table)
        with np.errstate(all="ignore"):
            return self._first([columns[name] for name in self.inputs], NUMPY)

    def express_first_score(self, ops: Algebra) -> Any:
        return self._first([ops.score(name) for name in self.inputs], ops)

    def surcharged(self, extra: Floats) -> BayesRule:
        """Add to the (outcomes, actions) surcharges, and leave each outcome's least at 0."""
        extra = extra + self.surcharges
        extra -= extra.min(axis=1, keepdims=True)
        values, place = np.unique(extra, return_inverse=True)
        rounded = np.array([float(f"{x:.14g}") for x in values]).take(place).reshape(extra.shape)
        return replace(self, surcharges=tuple(map(tuple, rounded.tolist())))

    def flipped(self, columns: Collection[str]) -> BayesRule:
        if self.inputs[0] not in columns:
            return self
        return replace(self, calibration=self.calibration.mirrored(), falling=not self.falling)

    def reading(self, names: Mapping[str, str]) -> BayesRule:
        return replace(self, inputs=tuple(map(names.get, self.inputs, self.inputs, strict=True)))

    def _first(self, inputs: list[Any], ops: Arithmetic) -> Any:
        first = ops.greatest(inputs) if len(inputs) > 2 else ranking(inputs, self.calibration.scale)
        return ops.number(0) - first if self.falling else first

    def preferences(self, table: Table, costs: Costs) -> tuple[tuple[str, ...], Floats]:
        return self.actions, self.expected(self.read(table))

    def express(self, ops: Algebra) -> Any:
        return self.weighing(ops, [self]).action()

    def express_figures(self, ops: Algebra) -> dict[str, Any]:
        return self.weighing(ops, [self]).figures()

    def weighing(
        self, ops: Algebra, rules: Sequence[BayesRule], choose: Callable[[list[Any]], Any] | None = None
    ) -> Weighing:
        """The `rules` are this one with other factors and surcharges, and `choose` picks among them."""
        adjustments = [Adjustment(rule.factors, rule.surcharges) for rule in rules]
        return Weighing(ops, self._outputs(ops), self.costs, self.margin, adjustments, choose)

    def _outputs(self, ops: Algebra) -> ModelOutputs:
        values = list(map(ops.score, self.inputs))
        reach = math.log(2 * len(values)) if self.calibration.scale == PROBABILITY else math.inf
        return ModelOutputs(
            values, self.calibration, self._conditions(values, ops.number, ops.is_finite), reach
        )

    def _conditions(
        self, values: list[Any], number: Callable[[float], Any], is_finite: Callable[[Any], Any]
    ) -> list[Any]:
        """Return what must hold of a row's inputs for it to be decided."""
        found = list(map(is_finite, values))
        if self.calibration.scale != PROBABILITY:
            return found
        found += [test for value in values for test in (value >= number(0), value <= number(HIGHEST))]
        if len(values) > 1:
            total, off = chained(add, values), slack(len(values))
            found += [total >= number(1 - off), total <= number(1 + off)]
        return found

    def describe(self, asked: Mapping[str, str] | None = None) -> str:
        name = self.calibration.name
        probabilities = "probabilities" if name == "none" else f"calibrated probabilities ({name})"
        choice = (
            joined(self.actions, "or") if len(self.actions) <= 5 else f"one of {len(self.actions)} actions"
        )
        own = f" and its own {listed(self.costs.columns)}" if self.costs.columns else ""
        return (
            f"Decide {choice} for each row, whichever has the least expected cost, "
            f"given its {probabilities} from {listed(self.stage_names or self.inputs, 3)}"
            f"{' (lower is positive)' * self.falling}{own}.{self._surcharge_note()}"
        ) + "".join(f" {each}" for each in rank_sentences(self.inputs))

    def _surcharge_note(self) -> str:
        extra = np.array(self.surcharges)
        charged = np.flatnonzero(extra.any(axis=0))
        if len(charged) == 1 and np.ptp(extra[:, charged]) == 0:
            action, amount = self.actions[charged[0]], extra[0, charged[0]]
            return f" Take {action} only where it saves more than {amount:.6g}, beyond its own cost."
        return " The requirements add surcharges to the costs." if len(charged) else ""

    def to_dict(self) -> dict[str, Any]:
        calibration = self.calibration
        return {
            "kind": self.KIND,
            "inputs": list(self.inputs),
            "scale": calibration.scale,
            "calibration": {
                "name": calibration.name,
                "coefficients": list(calibration.coefficients),
                "cuts": list(calibration.cuts),
            },
            "factors": list(self.factors),
            "outcomes": list(self.costs.outcomes),
            "actions": list(self.actions),
            **written_names(self.costs),
            "costs": self.costs.to_dict(),
            "surcharges": [list(row) for row in self.surcharges],
            "margin": self.margin,
            **({"falling": True} if self.falling else {}),
        }

    @classmethod
    def from_dict(cls, saved: object) -> BayesRule:
        costs, inputs = read_cost_table(saved), texts(saved, "inputs")
        held = field(saved, "calibration", dict)
        classes = len(costs.outcomes)
        calibration = Calibration(
            field(held, "name", str),
            field(saved, "scale", str),
            numbers(held, "coefficients"),
            numbers(held, "cuts"),
        )
        calibration.check(classes)
        factors = numbers(saved, "factors")
        surcharges = tuple(
            numbers({"surcharges": row}, "surcharges") for row in field(saved, "surcharges", list)
        )
        if classes < 2 or (len(inputs) != classes and (len(inputs), classes) != (1, 2)):
            raise InputError('"inputs" must name a column for each outcome.')
        if len(factors) != classes or min(factors) <= 0:
            raise InputError('"factors" must hold a number above 0 for each outcome.')
        if [len(row) for row in surcharges] != [len(costs.actions)] * classes:
            raise InputError('"surcharges" must have a row for each outcome and a number for each action.')
        margin = finite(field(saved, "margin", object), "margin")
        return cls(
            inputs,
            calibration,
            factors,
            costs,
            surcharges,
            margin,
            falling=bool(if_present(saved, "falling", bool)),
        )


def _refuse_ask(ask: Ask | None) -> None:
    if ask:
        raise InputError(f"ask= names {quoted(next(iter(ask)))}, but this policy has no paid stage.")
