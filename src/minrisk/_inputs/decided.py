"""Labelled rows as a saved policy decides them, for every verb that judges one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, counted, joined, listed, option, quoted
from minrisk._core.expression import Amount
from minrisk._core.gaps import Uneven
from minrisk._core.labels import two_outcomes
from minrisk._core.names import translation
from minrisk._core.rows import Rows
from minrisk._inputs.checker import Checker
from minrisk._inputs.log import check_complete, is_long, read_chain_costs, read_grade, widened
from minrisk._inputs.unknown import Unknown, unknown_rows
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment, pooled, unseen_note
from minrisk._policies.chain import LogForm
from minrisk._policies.policy import Policy
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.terms import Terms, as_table, chain_terms, grade_columns, read_prices
from minrisk._tables import Categories, Table
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.views import Some
from minrisk._tables.costs import read_costs

# The best and worst case are given if the rows that they leave out are within either of these shares.
_OF_DROPPED, _OF_ALL = 0.2, 0.01


@dataclass(frozen=True, eq=False)
class DecidedRows:
    """Checked rows, their actions, and the terms that they are charged on."""

    rows: Rows
    decisions: Decisions
    terms: Terms
    score: Floats  # the rule's first; from an engine, any value in the same band
    notes: Sequence[str] = ()
    unknown: Unknown | None = None  # the dropped rows that lack only a label or a grade
    uneven: Uneven | None = None  # where the dropped rows gather

    @classmethod
    def of(cls, rule: Rule, rows: Rows, terms: Terms) -> DecidedRows:
        table = as_table(rows)
        return cls(rows, rule.decide(table), terms, rule.first_score(table))

    def take(self, which: Bools | Ints | slice) -> DecidedRows:
        return DecidedRows(self.rows.take(which), self.decisions.take(which), self.terms, self.score[which])

    def by_fold(self) -> dict[int, DecidedRows]:
        """Return the rows of each fold that has any, in order."""
        fold = np.asarray(self.rows.fold)
        ordered = self.take(fold.argsort(kind="stable"))
        ends = pairwise([0, *np.bincount(fold).cumsum().tolist()])
        return {at: ordered.take(slice(start, end)) for at, (start, end) in enumerate(ends) if start < end}

    def always(self, action: str) -> DecidedRows:
        """Give every row one action, which needs no model."""
        return replace(self, decisions=Decisions((action,), np.zeros(len(self.rows), np.int8)))

    def with_unknown(self, unknown: Unknown) -> DecidedRows:
        """Attach the unlabelled rows for a best and worst case, unless those would miss too many others."""
        dropped = unknown.count + unknown.left_out
        others = f"{counted(unknown.left_out, 'dropped row')} with a gap in a score, an amount or a weight"
        most = max(_OF_DROPPED * dropped, _OF_ALL * (dropped + self.rows.size))
        if unknown.count and unknown.left_out <= most:
            notes = [f"The best and worst case leave out {others}."] * bool(unknown.left_out)
            return replace(self, notes=[*self.notes, *notes], unknown=unknown)
        note = f"There is no best and worst case, since they would leave out {others}. Fill those in."
        return replace(self, notes=[*self.notes, note])


def restated(policy: Policy, costs: Any, prices: Any, label: str | None, needs_label: bool = True) -> Policy:
    """Return the policy with any costs, prices and label column that the caller gives in place of its own."""
    own, promise = policy._terms, policy._promise
    fees = {**own.prices, **read_prices(prices, list(policy._rule.stage_names), [])}
    labels = replace(own.labels, column=label or own.labels.column)
    if needs_label and labels.column is None and len(own.costs.outcomes) > 1:  # a chain has its grades
        raise InputError(f"the policy does not name a label column. Pass {option('label')}.")
    terms = Terms(_repriced(policy, own.costs if costs is None else read_costs(costs)), labels, fees)
    if promise and (terms.costs, terms.prices) != (own.costs, own.prices):  # its figures no longer apply
        promise = replace(promise, cost=None, next_period=None)
    return replace(policy, _terms=terms, _aim=policy._aim if costs is None else None, _promise=promise)


def _repriced(policy: Policy, given: Costs) -> Costs:
    """Return the `given` amounts under the policy's own names and order of outcomes and actions."""
    own, grades = policy._terms.costs, grade_columns(policy._terms)
    if given.errors_alike and grades:
        given = chain_terms(grades, read_chain_costs(given), dict.fromkeys(grades, 0.0)).costs
    elif not own.is_shorthand:
        given = given.for_classes(own.outcomes)
    priced = translation(own, given)
    if set(given.outcomes) != set(own.outcomes) or not priced.keys() >= set(policy.actions):
        roles = [own.roles[own.actions.index(action)] for action in policy.actions]
        before = f" (or as before they were renamed, {listed(roles)})" if own.names else ""
        raise InputError(
            f"the costs must have the policy's outcomes, {listed(own.outcomes)}, and its actions, "
            f"{listed(policy.actions)}{before}. They have {listed(given.outcomes)}, and "
            f"{listed(given.actions)}."
        )
    cells = given.arranged(own.outcomes, list(priced.values())).cells
    return replace(own.arranged(actions=list(priced)), cells=cells, is_matrix=given.is_matrix)


def in_wide_form(table: Table, policies: Sequence[Policy], missing: str, weight: str | None) -> Table:
    """Return a long log of chains' answers with a row for each item, and any other table as it is."""
    grades = {name: column for each in policies for name, column in grade_columns(each._terms).items()}
    forms = [each._log or LogForm() for each in policies]
    is_wide = not table.has(forms[0].by or "model") and all(
        table.has(column) for each in policies for column in each.columns
    )
    if all(map(table.has, grades.values())) or is_wide:
        return table
    if not is_long(table, forms[0], next(iter(grades))):
        return table
    form = replace(forms[0], models=sum((form.models for form in forms), ()))
    return widened(table, form, grades, missing, weight)


def decided(checker: Checker, policies: Sequence[Policy], positive: object) -> list[DecidedRows]:
    """Decide the same rows under each policy. One that any of them cannot decide is a gap."""
    decisions, found = actions_of(checker, policies), []
    labels = [
        checker.categories(own.column, own.values) if own.column else None
        for own in (policy._terms.labels for policy in policies)
    ]
    for policy, taken, label in zip(policies, decisions, labels, strict=True):
        terms = policy._terms
        outcome: Ints = np.zeros(len(checker.table), np.int8)
        if label is not None:
            terms = relabelled(terms, checker.seen(label), positive)
            outcome = checker.outcomes(str(terms.labels.column), label, terms.labels)
        rows, kept = checker.rows(outcome), taken.take(checker.kept)
        score = policy._rule.first_score(checker.table)[checker.some_kept()]
        notes = [*checker.warnings, *_unseen_notes(checker, policy)]
        found.append(DecidedRows(rows, kept, terms, score, notes, uneven=checker.uneven))
    sides = [(taken, each.terms) for taken, each in zip(decisions, found, strict=True)]
    for at, unknown in enumerate(unknown_rows(checker, sides, labels[0], policies[0]._log or LogForm())):
        found[at] = found[at].with_unknown(unknown)
    return found


def unlabelled(checker: Checker, policy: Policy) -> DecidedRows:
    """Decide rows whose outcomes play no part. Their prices are read only if the spend is to be watched."""
    decisions = policy._rule.decide(checker.table)
    _check_decided(checker, policy, decisions, policy._terms.prices if policy._watches_spend else {})
    rows = checker.rows(np.zeros(len(checker.table), np.int8))
    score = policy._rule.first_score(checker.table)[checker.some_kept()]
    return DecidedRows(
        rows, decisions.take(checker.kept), policy._terms, score, _unseen_notes(checker, policy)
    )


def _unseen_notes(checker: Checker, policy: Policy) -> list[str]:
    if not isinstance(rule := policy._rule, BySegment):
        return []
    table = checker.table if checker.kept is None else Some(checker.table, np.flatnonzero(checker.kept))
    return [unseen_note(rule.column, sum(found.values()), found)] if (found := rule.unseen(table)) else []


def actions_of(checker: Checker, policies: Sequence[Policy]) -> list[Decisions]:
    """Decide every row that can be, and watch what the policies read and do."""
    checker.watch(column for policy in policies for column in policy._rule.columns)
    decisions = [_decisions(checker, policy) for policy in policies]
    checker.covariates["action"] = partial(_joint_actions, decisions, policies)
    return decisions


def _joint_actions(decisions: Sequence[Decisions], policies: Sequence[Policy]) -> Categories:
    """Return each row's action, or its pair of them. A row that is not decided has none."""
    codes, shape = np.array([each.codes for each in decisions]), [len(each.actions) for each in policies]
    is_final = ((codes >= 0) & (np.array(shape)[:, None] > codes)).all(axis=0)
    seen, place = np.unique(np.ravel_multi_index(tuple(codes), shape, "clip"), return_inverse=True)
    sides = ("",) if len(policies) == 1 else (" under A", " under B")
    names = (
        joined(quoted(p.actions[at]) + side for p, at, side in zip(policies, taken, sides, strict=True))
        for taken in zip(*np.unravel_index(seen, shape), strict=True)
    )
    return Categories(np.where(is_final, place, -1), tuple(names))


def relabelled(terms: Terms, seen: Sequence[str], positive: object) -> Terms:
    """Read the labels as the policy's were read, unless `positive` says otherwise."""
    if positive is None:
        return terms
    return Terms(*two_outcomes(terms.costs, seen, name_of(positive), terms.labels.column), terms.prices)


def _decisions(checker: Checker, policy: Policy) -> Decisions:
    table, form = checker.table, policy._log or LogForm()
    for name, column in grade_columns(policy._terms).items():
        read_grade(checker, form, name, column)
    if checker.may_drop:
        check_complete(checker, form)
    decisions = policy._rule.decide(table)
    checker.amounts(policy._terms.costs.named_cells())
    rule = pooled(policy._rule)
    if isinstance(rule, BayesRule) and rule.costs.columns:  # the cost's interval needs its probabilities
        checker.columns |= rule.read(table) | checker.columns
    _check_decided(checker, policy, decisions, policy._terms.prices)
    return decisions


def _check_decided(
    checker: Checker, policy: Policy, decisions: Decisions, prices: Mapping[str, Amount]
) -> None:
    """A row left without a final action is a gap in the column that held it up."""
    table = checker.table
    undecided = (decisions.codes < 0) | (decisions.codes >= len(policy.actions))
    undecided = undecided if checker.kept is None else undecided & checker.kept
    for column in policy._rule.columns if undecided.any() else ():
        if column in policy._text_columns:
            lacking = table.texts(column).without_gaps().codes < 0
        else:
            lacking = ~np.isfinite(table.numbers(column, lenient=True))
        checker.gaps(column, undecided & lacking)
    checker.prices(prices, decisions.reached)
    mend = "A probability there is beyond 0 and 1, or a row of them does not sum to 1. Mend those rows."
    checker.refuse(undecided, table.name, "undecidable row", mend)
