"""Bayes actions for outcomes that are classes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import entr

from minrisk._actions.decided import NO_BELIEF, NO_RUNNER_UP, Decided
from minrisk._core.allowed import runner_up
from minrisk._core.arrays import BLOCK, Floats, Ints
from minrisk._core.bayes import cheapest, tie_order
from minrisk._core.costs import ERROR, NEGATIVE, POSITIVE, REJECT, Costs
from minrisk._core.errors import InputError, option
from minrisk._core.fdr import discovery_cut
from minrisk._core.labels import Labels, two_outcomes
from minrisk._core.names import in_words
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.folded import of_folded
from minrisk._evidence.odd_costs import leaking
from minrisk._inputs.beliefs.question import Question
from minrisk._inputs.beliefs.sheet import At, BayesInputs, rows_at_once
from minrisk._inputs.layouts import as_known, lone_positive
from minrisk._inputs.predictions import costs_of_predictions, read_actions
from minrisk._inputs.probabilities import by_class
from minrisk._tables.columns.categories import code_type, name_of


@dataclass(frozen=True, eq=False)
class Case:
    """Checked rows. The costs' outcomes are in the order of the probabilities, the actions in tie order."""

    sheet: BayesInputs
    costs: Costs
    labels: Labels
    probabilities: Callable[[At], Floats] | None
    outcome: Ints | None

    @property
    def block_size(self) -> int:
        return rows_at_once(max(len(self.costs.outcomes), len(self.costs.actions)))

    def belief(self, at: At) -> Floats:
        assert self.probabilities is not None
        return self.probabilities(at)

    def columns(self, at: At) -> dict[str, Floats]:
        return {name: self.sheet.checker.columns[name][at] for name in self.costs.columns}

    def expected(self, at: At, informed: bool = False) -> Floats:
        """Return (rows, actions) expected costs; if `informed`, one column: that with perfect information."""
        probability = self.belief(at)
        if not self.costs.columns:
            return probability @ (
                self.costs.matrix.min(axis=1, keepdims=True) if informed else self.costs.matrix
            )
        columns = self.columns(at)
        prices = (
            self.costs.under(outcome, columns, len(probability)) for outcome in range(probability.shape[1])
        )
        terms = (
            p * (c.min(axis=0, keepdims=True) if informed else c)
            for p, c in zip(probability.T, prices, strict=True)
        )
        return np.transpose(sum(terms))


def decide_classes(question: Question, sheet: BayesInputs) -> Decided:
    predicted = sheet.column("predicted", question.predicted)
    case = _read(question, sheet, predicted)
    if question.loss and question.loss.name == "log":
        return _report_beliefs(case)
    imposed, cut = (None, None) if predicted else _imposed_by_cut(case, question)
    if predicted:
        imposed = read_actions(sheet.checker, predicted, case.costs, case.labels)
    taken = np.full(len(sheet.checker.table), -1, code_type(len(case.costs.actions)))
    if case.probabilities is None:
        assert imposed is not None
        for at in sheet.pieces(BLOCK):
            taken[at] = imposed[at]
        cost, constant, span = _realised(case, taken)
        return Decided(
            taken,
            case.costs.actions,
            expected=None,
            cost=cost,
            kept=sheet.checker.kept,
            margin=NO_BELIEF,
            information=NO_BELIEF,
            constant=constant,
            span=span,
        )

    def choose(at: At) -> Floats:
        prices = case.expected(at)
        taken[at] = chosen = cheapest(prices) if imposed is None else imposed[at]
        return prices[np.arange(len(prices)), chosen]

    def margin(at: At) -> Floats:
        return runner_up(case.expected(at), taken[at]) - expected[at]

    def information(at: At) -> Floats:
        return (expected[at] - case.expected(at, informed=True)[:, 0]).clip(0)

    expected = sheet.gathered(choose, case.block_size)
    cost, constant, span = _realised(case, taken)
    return Decided(
        taken,
        case.costs.actions,
        expected,
        cost,
        sheet.checker.kept,
        margin=lambda: sheet.gathered(margin, case.block_size),
        information=lambda: sheet.gathered(information, case.block_size),
        constant=constant,
        discoveries=_discoveries(case, taken),
        cut=cut,
        span=span,
        stake=_stake(case, taken),
        leaks=_leaks(case),
        folded=_folded(question, case),
    )


def _read(question: Question, sheet: BayesInputs, predicted: str | None) -> Case:
    score, label = sheet.column("score", question.score), sheet.column("label", question.label)
    columns = {} if question.proba is None else sheet.class_columns(question)
    checker = sheet.checker
    known = [*columns, *(question.costs.outcomes if question.costs else ())]
    truth = checker.categories(label, known) if label else None
    guesses = list(map(question.role, checker.seen(checker.categories(predicted)))) if predicted else []
    seen, positive = checker.seen(truth) if truth else [], name_of(question.positive)

    probabilities, given = None, question.costs or Costs.from_shorthand({ERROR: 1})  # the log loss has none
    if len(columns) == 1:
        score, positive = next(iter(columns.values())), lone_positive(columns, seen, positive)
    if score:
        costs, labels = two_outcomes(given, seen, positive, label)
        probabilities = sheet.probabilities(question, [score], [0])
    elif columns:
        names = list(as_known(columns, [*seen, positive, *given.outcomes]))
        is_binary = positive is not None or question.threshold is not None
        costs, classes = by_class(given.for_classes(() if is_binary else names), names, positive)
        labels = Labels(label, classes)
        probabilities = sheet.probabilities(
            question, list(columns.values()), [names.index(name) for name in classes]
        )
    else:
        costs, labels = costs_of_predictions(given, seen, guesses, positive, label)
    if costs.columns:
        checker.amounts(costs.named_cells())
    outcome = checker.outcomes(label, truth, labels) if label and truth else None
    sheet.costs = in_words(costs, question.names)
    return Case(sheet, tie_order(sheet.costs), labels, probabilities, outcome)


def _imposed_by_cut(case: Case, question: Question) -> tuple[Ints | None, float | None]:
    """Return the actions that a threshold or a false discovery rate dictates, and the cut."""
    cut = question.threshold
    if cut is None and question.fdr is None:
        return None, None
    if not case.costs.is_shorthand or REJECT in case.costs.roles:
        raise InputError(
            f"{option('threshold')} decides between negative and positive. Give the costs as fp=1,fn=10."
        )
    probability = case.sheet.gathered(lambda at: case.belief(at)[:, 1], BLOCK)
    if cut is None:
        cut = discovery_cut(probability[~np.isnan(probability)], question.fdr or 0.0)
    roles = case.costs.roles
    return np.where(probability >= cut, roles.index(POSITIVE), roles.index(NEGATIVE)), float(cut)


def _realised(case: Case, taken: Ints) -> tuple[Floats | None, dict[str, float], tuple[float, float]]:
    """Return what each row's action cost, what each would have cost on all the rows, and a cost's span."""
    least, most = (0.0, np.inf) if case.costs.columns else (case.costs.matrix.min(), case.costs.matrix.max())
    if (outcome := case.outcome) is None:
        return None, {}, (least, most)
    cost, totals = case.sheet.blank(), np.zeros(len(case.costs.actions))
    for at in case.sheet.pieces(case.block_size if case.costs.columns else BLOCK):
        if case.costs.columns:
            paid = case.costs.realised(outcome[at], case.columns(at))
            cost[at] = paid[taken[at], np.arange(paid.shape[1])]
            totals += paid.sum(axis=1)
            least = least if paid.min(initial=0) >= 0 else -np.inf
        else:
            cost[at] = case.costs.matrix[outcome[at], taken[at]]
            totals += np.bincount(outcome[at], minlength=len(case.costs.outcomes)) @ case.costs.matrix
    return cost, dict(zip(case.costs.actions, totals.tolist(), strict=True)), (float(least), float(most))


def _stake(case: Case, taken: Ints) -> Floats | None:
    """Return the root of each row's expected squared cost, if there are labels and costs differ by row."""
    if case.outcome is None or not case.costs.columns:
        return None

    def stake(at: At) -> Floats:
        roots, columns = np.sqrt(case.belief(at).T), case.columns(at)
        own = taken[at], np.arange(roots.shape[1])
        return np.hypot.reduce(
            [root * case.costs.under(k, columns, len(root))[own] for k, root in enumerate(roots)]
        )

    return case.sheet.gathered(stake, case.block_size)


def _leaks(case: Case) -> tuple[str, ...]:
    if case.outcome is None or not case.costs.columns:
        return ()
    return tuple(leaking(case.sheet.checker.rows(case.outcome), case.costs.amounts))


def _folded(question: Question, case: Case) -> tuple[Diagnostic, ...]:
    checker, name = case.sheet.checker, question.score if isinstance(question.score, str) else "score"
    if name not in checker.columns or question.score is None or question.logits or case.outcome is None:
        return ()
    kept = slice(None) if checker.kept is None else checker.kept
    return tuple(of_folded(name, checker.columns[name][kept], case.outcome[kept]))


def _discoveries(case: Case, taken: Ints) -> Floats | None:
    """Return how many rows are flagged, how many of those are expected to be negatives, and how many are."""
    if not (case.costs.is_shorthand and case.costs.outcomes == (NEGATIVE, POSITIVE)):
        return None
    sums = np.zeros(3)
    for at in case.sheet.pieces(BLOCK):
        flagged = taken[at] == case.costs.roles.index(POSITIVE)
        false = np.nan if case.outcome is None else np.sum(flagged & (case.outcome[at] == 0))
        sums += np.array([flagged.sum(), case.belief(at)[flagged, 0].sum(), false])
    return sums


def _report_beliefs(case: Case) -> Decided:
    """Under the log loss the best action is the belief itself, and its expected cost is the entropy."""
    sheet, outcome = case.sheet, case.outcome
    action = sheet.blank(len(case.costs.outcomes))
    for at in sheet.pieces(case.block_size):
        action[at] = case.belief(at)
    expected = sheet.gathered(lambda at: entr(action[at]).sum(axis=1), case.block_size)
    cost = None
    if outcome is not None:
        cost = sheet.gathered(
            lambda at: 0 - np.log(np.take_along_axis(action[at], outcome[at, None], 1)[:, 0]), case.block_size
        )
    return Decided(
        action,
        case.costs.outcomes,
        expected,
        cost,
        sheet.checker.kept,
        NO_RUNNER_UP,
        expected.copy,
        span=(0, np.inf),
    )
