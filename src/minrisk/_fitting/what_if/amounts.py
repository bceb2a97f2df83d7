"""The amounts that a user gave, as levers that can each be moved to round values nearby."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from minrisk._core.costs import ERROR, NEGATIVE, POSITIVE, REJECT, SHORTHAND, Costs
from minrisk._core.expression import MAX_LENGTH, Amount, Expression
from minrisk._core.metrics import SPEND
from minrisk._core.requirements import Goal, Requirement

type Cells = tuple[tuple[int, int], ...]  # of a cost table, as (outcome, action)

MOST_CELLS = 400  # of a cost table that is written out in full
_FACTORS = (2, 0.5, 5, 0.2, 1.5, 0.75, 3, 0.3, 10, 0.1)  # the most wanted first
_ROUND = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
_NEAR_NONE = (0.01, 0.05, 0.02, 0.1, 0.2)  # beside a bound that leaves no room at all
_LONGEST = MAX_LENGTH - 20  # an expression that still has room for a multiplier


@dataclass(frozen=True)
class Lever:
    """A cost in some `cells`, a model's price, or a requirement's bound. `given` is as the user typed it."""

    kind: Literal["cost", "price", "bound"]
    name: str  # a key of the shorthand, a model or a metric; empty for the cells of a table
    given: Amount | Requirement
    cells: Cells = ()

    @property
    def start(self) -> float:
        """The given value. An amount that differs by row is moved by a multiplier, which starts at 1."""
        if isinstance(self.given, Requirement):
            return self.given.bound
        return self.given if isinstance(self.given, float) else 1.0

    @property
    def others(self) -> list[float]:
        """Values to try, the most wanted first. A bound near 1 moves by what it falls short of 1."""
        if not isinstance(one := self.given, Requirement):
            return _around(self.start)
        highest = 1.0 if one.across == "ratio" else one.metric.highest
        found = _around(one.bound)
        if highest == 1 and one.bound > 0.5:
            found = [round(1 - short, 12) for short in _around(round(1 - one.bound, 12))]
        return [bound for bound in found if max(one.metric.lowest, min(0, one.bound) * 10) < bound < highest]


def _around(value: float) -> list[float]:
    if not value:
        return list(_NEAR_NONE)
    near = (float(f"{value * by:.3g}") if by in (2, 0.5) else _rounded(value * by) for by in _FACTORS)
    return [each for each in dict.fromkeys(near) if each != value and math.isfinite(each)]


def _rounded(value: float) -> float:
    if not math.isfinite(value):
        return value
    leading, power = f"{abs(value):e}".split("e")
    nearest = min(_ROUND, key=lambda each: abs(each - float(leading)))
    return math.copysign(float(f"{nearest}e{power}"), value)


@dataclass(frozen=True)
class Amounts:
    """The costs before any reviewer's mistakes are added, the prices and the goal."""

    costs: Costs
    errors_alike: bool  # whether the costs were given as `error`, which a table for classes does not show
    prices: Mapping[str, Amount]
    goal: Goal

    @property
    def shorthand(self) -> dict[str, Cells]:
        """The cells of each key, as in `fp=1,fn=10`; or nothing, if only a table can spell the costs."""
        costs = self.costs
        keys: dict[str, Cells] = {}
        if self.errors_alike:
            keys[ERROR] = tuple(
                (row, column)
                for row, outcome in enumerate(costs.outcomes)
                for column, role in enumerate(costs.roles)
                if role not in (outcome, REJECT)
            )
        elif costs.is_shorthand and costs.outcomes == (NEGATIVE, POSITIVE):
            for key in ("fp", "fn", "tp", "tn"):
                outcome, role = SHORTHAND[key]
                cell = costs.outcomes.index(outcome), costs.roles.index(role)
                keys |= {key: (cell,)} if key in ("fp", "fn") or self.cost((cell,)) else {}
        if keys and REJECT in costs.roles:
            keys[REJECT] = self._column(costs.roles.index(REJECT))
        return keys if all(keys.values()) and all(map(self._are_alike, keys.values())) else {}

    @property
    def is_vast(self) -> bool:
        """Whether the costs are a table too large to write out."""
        return len(self.costs.outcomes) * len(self.costs.actions) > MOST_CELLS and not self.errors_alike

    def cost(self, cells: Cells) -> Amount:
        row, column = cells[0]
        return self.costs.cells[row][column]

    def levers(self) -> list[Lever]:
        """Return a lever for each bound, and for each cost and price that is not 0."""
        found = [Lever("cost", name, self.cost(cells), cells) for name, cells in self._entries()]
        found += [Lever("price", name, price) for name, price in self.prices.items()]
        found += [Lever("bound", one.subject, one) for one in self.goal.requirements]
        return [x for x in found if x.given and len(getattr(x.given, "text", "")) <= _LONGEST]

    def moved(self, values: Mapping[Lever, float]) -> Amounts:
        cells, prices = [list(row) for row in self.costs.cells], dict(self.prices)
        bounds = {one: one for one in self.goal.requirements}
        for lever, value in values.items():
            if isinstance(lever.given, Requirement):
                bounds[lever.given] = replace(lever.given, bound=value)
            elif lever.kind == "price":
                prices[lever.name] = _moved(prices[lever.name], value)
            for row, column in lever.cells:
                cells[row][column] = _moved(cells[row][column], value)
        return replace(
            self,
            costs=replace(self.costs, cells=tuple(map(tuple, cells))),
            prices=prices,
            goal=replace(self.goal, requirements=tuple(dict.fromkeys(bounds.values()))),
        )

    def made_harder(self, values: Mapping[Lever, float]) -> list[Requirement]:
        """Return the moved goal's requirements that a policy may break though it met the given ones."""
        rises = [to > lever.start for lever, to in values.items() if lever.kind == "price"]
        return [
            one
            for one in self.moved(values).goal.requirements
            if (one.metric is SPEND and any(up != one.is_floor or one.across for up in rises))
            or not any(_implies(given, one) for given in self.goal.requirements)
        ]

    def _entries(self) -> Iterator[tuple[str, Cells]]:
        """In a table, an action that costs the same whatever the outcome is one amount."""
        if shorthand := self.shorthand:
            yield from shorthand.items()
        elif not self.is_vast:
            for cells in map(self._column, range(len(self.costs.actions))):
                yield from [("", cells)] if self._are_alike(cells) else (("", (cell,)) for cell in cells)

    def _column(self, action: int) -> Cells:
        return tuple((row, action) for row in range(len(self.costs.outcomes)))

    def _are_alike(self, cells: Cells) -> bool:
        return len({self.costs.cells[row][column] for row, column in cells}) == 1


def _implies(given: Requirement, other: Requirement) -> bool:
    return replace(given, bound=other.bound) == other and other.is_met_by(given.bound)


def _moved(amount: Amount, value: float) -> Amount:
    if not isinstance(amount, Expression):
        return value
    if value == 1:
        return amount
    return Expression(f"{value:g}*({amount.text})", amount.columns, ("*", (value, amount.tree)))
