"""Dropped rows that a policy can still decide, and what they would cost under each label they might have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk._core.arrays import Floats
from minrisk._core.rows import Rows
from minrisk._inputs.checker import Checker
from minrisk._inputs.log import answers_of
from minrisk._policies.chain import LogForm
from minrisk._policies.rule import Decisions
from minrisk._policies.terms import Terms, grade_columns
from minrisk._tables import Categories


@dataclass(frozen=True, eq=False)
class Unknown:
    """Rows whose label, or some of whose grades, are unknown. In an engine, each stands for many."""

    paid: Floats  # (cases, rows), fees included; a row's best and worst case are among these
    weight: Floats
    count: int
    by_outcome: bool  # whether the cases are the outcomes, in order
    left_out: int  # the dropped rows that are not among these


def unknown_rows(
    checker: Checker, sides: Sequence[tuple[Decisions, Terms]], label: Categories | None, form: LogForm
) -> list[Unknown]:
    """Price the dropped rows under each policy, on the same rows and cases. Return [] if none is decided."""
    # Weights that undo the gaps already stand for the dropped rows, which must not count twice.
    if (dropped := checker.dropped) is None or (checker.uneven and checker.uneven.is_undone):
        return []
    lacking = dropped if label is None else dropped & (label.codes < 0)
    for decisions, terms in sides:
        lacking = lacking & (decisions.codes >= 0) & (terms.actions_taken(decisions) >= 0)
    at = np.flatnonzero(lacking)
    rows = checker.dropped_rows(at)
    grades = {name: column for _, terms in sides for name, column in grade_columns(terms).items()}

    def cases(terms: Terms) -> Iterator[Rows]:
        if grades:
            return _gradings(rows, grades, {name: answers_of(checker, form, name, at) for name in grades})
        outcomes = map(terms.costs.outcomes.index, sides[0][1].costs.outcomes)
        return (replace(rows, outcome=np.full(len(rows), outcome)) for outcome in outcomes)

    with np.errstate(all="ignore"):
        paid = [np.array([terms.charge(taken.take(at), c) for c in cases(terms)]) for taken, terms in sides]
    priced = np.isfinite(np.array(paid)).all(axis=(0, 1)) & np.isfinite(rows.weights) & (rows.weights > 0)
    count = int(priced.sum())
    left_out = int(dropped.sum()) - count
    return [
        Unknown(each[:, priced], rows.weights[priced], count, not grades, left_out)
        for each in paid
        if len(at)
    ]


def _gradings(rows: Rows, grades: Mapping[str, str], answers: Mapping[str, NDArray[Any]]) -> Iterator[Rows]:
    """Fill in the unknown grades: with every model wrong, and then with each one right in turn.

    A cost, or a difference of two, is linear in at most two grades, so its extremes are among these. Models
    that are known to have given the same answer are right together.
    """
    for right in (None, *grades):
        filled = {}
        for name, column in grades.items():
            agrees = right is not None and (answers[name] == answers[right]) & (answers[name] != "")
            known = rows.columns[column]
            filled[column] = np.where((known >= 0) & (known <= 1), known, agrees | (name == right))
        yield replace(rows, columns={**rows.columns, **filled})
