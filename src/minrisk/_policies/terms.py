"""The terms that a rule was chosen under, and what they charge for its decisions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.costs import POSITIVE, REJECT, Costs
from minrisk._core.errors import InputError, listed, option, quoted
from minrisk._core.expression import Amount, columns_of, parse_amount, quote_column, values_of, written
from minrisk._core.labels import Labels
from minrisk._core.reviewer import reviewed
from minrisk._core.rows import Rows
from minrisk._policies.rule import Decisions, Rule
from minrisk._tables import Categories, Table, open_table
from minrisk._tables.columns.views import Coded


@dataclass(frozen=True)
class Terms:
    """What each action costs, what each stage's score costs, and how labels are read."""

    costs: Costs
    labels: Labels
    prices: Mapping[str, Amount] = field(default_factory=dict)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the costs and prices need."""
        return tuple(dict.fromkeys((*self.costs.columns, *columns_of(self.prices.values()))))

    def outcome_sentences(self, has_positive: bool) -> list[str]:
        """Name the label, and what a positive is."""
        costs, column = self.costs, quoted(self.labels.column) if self.labels.column else "label"
        if len(costs.outcomes) == 1:  # a chain's answers are graded, and have no classes
            return []
        if len(costs.outcomes) > 2 or not has_positive:
            return [f"A row's true class is its {column}."]
        said = [f"A positive is a row whose {column} is {quoted(self.labels.values[1])}."]
        if costs.is_shorthand and POSITIVE in costs.names:
            said.append(f"Its right action is {quoted(costs.names[POSITIVE])}.")
        return said

    def cost_sentences(self) -> list[str]:
        """Say what each action costs, if the table is small."""
        if not 1 < len(self.costs.outcomes) <= 5 or len(self.costs.actions) > 6:
            return []
        return [
            f"Costs when the outcome is {outcome}: "
            + ", ".join(f"{action} {str(cost).removesuffix('.0')}" for action, cost in row.items())
            + "."
            for outcome, row in self.costs.to_dict().items()
        ]

    def actions_taken(self, decisions: Decisions) -> Ints:
        """Return each row's action as an index into the costs' actions. Every row must have a final one."""
        index = {action: at for at, action in enumerate(self.costs.actions)}
        return np.array([index.get(name, -1) for name in decisions.names]).take(decisions.codes)

    def fees(self, decisions: Decisions, rows: Rows) -> Floats:
        """Return what each row paid for the stages that it reached."""
        paid = np.zeros(len(rows))
        for stage, reached in decisions.reached.items():
            if stage in self.prices:
                paid += np.where(reached, values_of(self.prices[stage], rows.columns), 0.0)
        return paid

    def reviewed(self, accuracy: float | None) -> Terms:
        """Return the terms with the mistakes added of a reviewer who is right this often."""
        return replace(self, costs=reviewed(self.costs, accuracy))

    def charge(self, decisions: Decisions, rows: Rows) -> Floats:
        """Return each row's cost, fees included and not yet weighted."""
        cost = self.costs.paid(rows.outcome, self.actions_taken(decisions), rows.columns)
        return cost + self.fees(decisions, rows) if self.prices else cost


def chain_terms(grades: Mapping[str, str], costs: Costs, prices: Mapping[str, Amount]) -> Terms:
    """Return terms with one outcome, in which a model's answer costs the error times its wrongness.

    `grades` names each model's column of correctness, and `costs` are `error` and any `reject`.
    """
    error, *reject = costs.cells[1][:-1]
    row = [
        parse_amount(f"({written(error)})*(1 - {quote_column(c)})", "the cost error") for c in grades.values()
    ]
    table = Costs(("any",), (*grades, *[REJECT] * len(reject)), ((*row, *reject),)).renamed(costs.names)
    return Terms(table, Labels(None, (None,)), {name: prices[name] for name in grades})


def grade_columns(terms: Terms) -> dict[str, str]:
    """Return the `grades` that `chain_terms` was given, and nothing for any other terms."""
    if len(terms.costs.outcomes) > 1:
        return {}
    cells = zip(terms.costs.roles, terms.costs.cells[0], strict=True)
    return {name: columns_of([cell])[-1] for name, cell in cells if name != REJECT and columns_of([cell])}


def decide_rows(rule: Rule, rows: Rows) -> Decisions:
    return rule.decide(as_table(rows))


def as_table(rows: Rows) -> Table:
    if (segments := rows.segments) is None:
        return open_table(rows.columns)
    return Coded(open_table(rows.columns), segments.column, Categories(segments.codes, segments.names))


def named_amounts(costs: Costs, prices: Mapping[str, Amount]) -> list[tuple[str, Amount]]:
    """Return each cost and price with the name that an error gives it."""
    return [*costs.named_cells(), *((f"the price of {quoted(name)}", x) for name, x in prices.items())]


def mean_prices(prices: Mapping[str, Amount], names: list[str], rows: Rows) -> dict[str, float]:
    """Return each model's mean price on the rows, which is 0 if it has none."""
    each = (np.broadcast_to(values_of(prices.get(name, 0.0), rows.columns), len(rows)) for name in names)
    return {
        name: float(fees[0] + np.average(fees - fees[0], weights=rows.weight))
        for name, fees in zip(names, each, strict=True)
    }


def read_prices(given: Mapping[str, object] | None, stages: list[str], paid: list[str]) -> dict[str, Amount]:
    """Check that each price belongs to one of the stages, and that each paid stage has one."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f'prices must be given by name, as in {{"full": 0.2}}, not as {quoted(given)}.')
    prices = {
        name: parse_amount(price, f"the price of {quoted(name)}") for name, price in (given or {}).items()
    }
    for name, price in prices.items():
        if name not in stages:
            raise InputError(f"there is a price for {quoted(name)}, but the models are {listed(stages)}.")
        if isinstance(price, float) and price < 0:
            raise InputError(f"the price of {quoted(name)} must be 0 or more, not {price:g}.")
    for name in paid:
        if name not in prices:
            raise InputError(
                f"{quoted(name)} has no price. Pass {option('prices', {name: 'AMOUNT'})}; 0 is free."
            )
    return {name: prices[name] for name in stages if name in prices}
