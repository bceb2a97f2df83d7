"""The columns that `bayes` adds to a table."""

from dataclasses import dataclass
from typing import Any

from minrisk._actions.decided import Decided
from minrisk._core.errors import InputError, option, quoted
from minrisk._tables import Table


@dataclass(frozen=True)
class NewColumns:
    """Which columns are wanted, and what to call them."""

    action_column: str = "action"
    prefix: str = ""
    margin: bool = False
    value_of_information: bool = False

    def of(self, decided: Decided, table: Table | None, is_scoring: bool) -> dict[str, Any]:
        """Return the new columns. Predictions that are only being scored are not repeated."""
        if not self.action_column:
            raise InputError(f"{option('action_column')} must not be empty.")
        action = decided.actions
        wanted: list[tuple[str, Any]] = [(self.action_column, None if is_scoring else action)]
        if action.ndim == 2:
            wanted = [
                (f"{self.action_column}_{name}", action[:, at]) for at, name in enumerate(decided.names)
            ]
        wanted += [
            ("expected_cost", decided.expected),
            ("cost", decided.cost),
            ("margin", decided.margin() if self.margin else None),
            ("value_of_information", decided.information() if self.value_of_information else None),
        ]
        new: dict[str, Any] = {}
        for name, values in ((self.prefix + name, values) for name, values in wanted if values is not None):
            if name in new:
                raise InputError(
                    f"{quoted(name)} is another new column's name. Choose another {option('action_column')}."
                )
            if table is not None and table.has(name):
                raise InputError(
                    f"{table.name} already has a column {quoted(name)}. Rename it, or name the new columns "
                    f"otherwise with {option('action_column')} or {option('prefix')}."
                )
            new[name] = values
        return new
