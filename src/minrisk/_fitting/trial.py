"""A trial refits a procedure without the rows that then judge it: on random folds, or forward in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from minrisk._core.rows import Rows
from minrisk._evidence.held_out import Fitter, Refits, refitted
from minrisk._evidence.splitters import Split
from minrisk._fitting.procedure import Procedure
from minrisk._policies.rule import Rule


class Trial(Protocol):
    @property
    def rows(self) -> Rows:
        """The rows that judge, each with its fold."""

    @property
    def few(self) -> Rows:
        """Rows on which the procedure's own refits do the same: fewer, if that can be."""

    def refits(self, rule: Rule, others: Sequence[tuple[Fitter, Rule]]) -> list[Refits]:
        """Refit the procedure that gave a rule, and then some others, each with its own rule."""

    def beside(self, fitter: Fitter, rule: Rule) -> Refits:
        """Refit another procedure alone, on the rows that the first one saw."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    procedure: Procedure
    rows: Rows
    splits: Sequence[Split]

    @cached_property
    def few(self) -> Rows:
        return self.procedure.stand_in(self.rows, self.splits, with_baselines=True)

    def refits(self, rule: Rule, others: Sequence[tuple[Fitter, Rule]]) -> list[Refits]:
        return refitted([(self.procedure.rule, rule), *others], self.few, self.splits)

    def beside(self, fitter: Fitter, rule: Rule) -> Refits:
        return refitted([(fitter, rule)], self.few, self.splits)[0]
