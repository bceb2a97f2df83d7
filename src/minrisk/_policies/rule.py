"""What every kind of rule can do."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from minrisk._core.algebra import Algebra
from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.costs import Costs
from minrisk._tables import Table

# A paid stage's name -> a function from the rows that reach it to their scores.
type Ask = Mapping[str, Callable[[Any], Any]]

UNDECIDED = -1
FIGURES = ("probability", "expected_cost", "runner_up", "margin")  # of an explanation, before its reason


def added_name(name: str, action_column: str, is_taken: Callable[[str], bool]) -> str:
    """Name an added column. Where the table has its own `probability`, ours is `action_probability`."""
    return f"{action_column}_{name}" if is_taken(name) else name


@dataclass(frozen=True, eq=False)
class Decisions:
    """Each row's action as an index into `names`: the rule's actions, then any `ask:NAME`."""

    names: tuple[str, ...]
    codes: Ints
    reached: Mapping[str, Bools] = field(default_factory=dict)  # by stage, the first one included

    def take(self, rows: Bools | Ints | slice | None) -> Decisions:
        """Return those of some rows, or with None, of all."""
        if rows is None:
            return self
        return Decisions(
            self.names, self.codes[rows], {name: mask[rows] for name, mask in self.reached.items()}
        )


class Rule(Protocol):
    """A frozen function from columns to an action."""

    @property
    def actions(self) -> tuple[str, ...]:
        """The final actions."""

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that it may read."""

    @property
    def stage_names(self) -> tuple[str, ...]:
        """The models whose scores it reads, each of which may have a price."""

    def decide(self, table: Table, ask: Ask | None = None) -> Decisions: ...

    def decide_one(self, row: Mapping[str, Any], ask: Ask | None = None) -> str | None: ...

    def first_score(self, table: Table) -> Floats:
        """Return the one number that every row has: the first model's score, or the top class's."""

    def express_first_score(self, ops: Algebra) -> Any: ...

    def preferences(self, table: Table, costs: Costs) -> tuple[tuple[str, ...], Floats]:
        """Return the first choices open to a row, and (choices, rows) figures that rank like their costs."""

    def express(self, ops: Algebra) -> Any:
        """Return each row's action as one expression, which agrees with `decide`."""

    def express_figures(self, ops: Algebra) -> dict[str, Any]:
        """Return each of `FIGURES` as an expression, which agrees with `explain`."""

    def flipped(self, columns: Collection[str]) -> Rule:
        """Return the rule that decides the same on a table in which these scores are negated."""

    def reading(self, names: Mapping[str, str]) -> Rule:
        """Return the rule that reads some of its scores by other names. Its stages keep theirs."""

    def describe(self, asked: Mapping[str, str] | None = None) -> str:
        """Say the rule in plain words. `asked` gives a remark for each paid stage, such as its share."""

    def to_dict(self) -> dict[str, Any]:
        """Return the `rule` object of a policy file; its `kind` says how to read it back."""
