"""Decided rows that one rule is to explain, and the words that every kind of rule has for them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from minrisk._core.arrays import Floats, Ints
from minrisk._core.costs import ASK
from minrisk._policies.promise import Promise
from minrisk._policies.reasons.phrases import Phrase, Words, each, joined, plain
from minrisk._policies.rule import FIGURES
from minrisk._policies.terms import Terms
from minrisk._tables import Table
from minrisk._tables.columns.views import Some

KEPT, DISPLACED, FILLED, TIED = range(4)  # what a cap did to a row
COLUMNS = (*FIGURES, "reason")


@dataclass(frozen=True, eq=False)
class Cases:
    """Some of a table's `rows`, each with the `action` that it got and the rule's `own`, among the `names`.

    `under` names the rule, if it is one of several, as in "the rule for region north".
    """

    terms: Terms
    promise: Promise | None
    table: Table
    names: tuple[str, ...]
    rows: Ints
    action: Ints
    own: Ints
    fate: Ints
    under: str = ""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, at: Ints) -> Cases:
        """Keep those at these rising positions."""
        if len(at) == len(self):
            return self
        return replace(self, rows=self.rows[at], action=self.action[at], own=self.own[at], fate=self.fate[at])

    def of_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """Keep their part of an array whose last axis runs over the table."""
        return values if len(self) == len(self.table) else values[..., self.rows]

    def seen(self) -> Table:
        """Return the table with only these rows."""
        return self.table if len(self) == len(self.table) else Some(self.table, self.rows)

    def opening(self, link: str, models: tuple[str, ...] = ()) -> Words:
        """Say the action, and what a cap did. A sentence never starts with a user's text, which a
        spreadsheet might take for a formula.
        """

        def write(action: int, own: int = 0, fate: int = KEPT) -> str:
            name = self.names[action]
            said = f"Kept the answer of {plain(name)}" if name in models else f"Decided {plain(name)}"
            if name.startswith(ASK):
                said = f"Waiting for the score of {plain(name.removeprefix(ASK))}"
            if self.under:
                said = f"Under {self.under}, {said[0].lower()}{said[1:]}"
            if fate == TIED:
                capped = plain(self.names[own])
                return f"{said} because more rows tie for the last seats of {capped} than its cap allows: "
            if fate == DISPLACED:
                return f"{said} because the cap on {plain(self.names[own])} left no room: "
            return f"{said} to fill a spare seat under its cap: " if fate == FILLED else said + link

        return each(write, self.action, *([self.own, self.fate] if self.fate.any() else []))

    def event(self, outcome: str) -> str:
        """Say an outcome in the label's own terms, as in "default is 1"."""
        labels = self.terms.labels
        value = labels.values[self.terms.costs.outcomes.index(outcome)]
        if labels.column is None or value is None:
            return f"the outcome is {plain(value or outcome)}"
        return f"{plain(labels.column)} is {plain(value)}"

    def explained(
        self,
        reason: Phrase,
        probability: Floats | None = None,
        expected_cost: Floats | None = None,
        runner_up: Ints | None = None,
        margin: Floats | None = None,
    ) -> pl.DataFrame:
        """Return the `COLUMNS`. A figure is empty where it is None or NaN."""

        def numbers(values: Floats | None) -> pl.Series:
            return pl.Series(np.full(len(self), np.nan) if values is None else values, nan_to_null=True)

        codes = np.full(len(self), len(self.names)) if runner_up is None else runner_up
        second = Words(codes, pl.Series([*self.names, None], dtype=pl.String)).spelled()
        found = (
            numbers(probability),
            numbers(expected_cost),
            second,
            numbers(margin),
            joined(reason).spelled(),
        )
        return pl.DataFrame(dict(zip(COLUMNS, found, strict=True)))
