"""Train models, fit a policy on their scores for rows that they had not seen, and test the two together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk._core.arrays import Bools, Ints
from minrisk._core.errors import InputError, listed, option, quoted
from minrisk._core.estimate import Estimate
from minrisk._core.labels import Labels
from minrisk._core.periods import Times
from minrisk._evidence.assessment import assess
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.model_ranking import Contenders
from minrisk._fitting.conflicts import Unmet
from minrisk._fitting.families.union import Union
from minrisk._fitting.findings import Findings, with_evidence
from minrisk._fitting.problem import Problem
from minrisk._fitting.training.choice import Inputs, problem_of
from minrisk._fitting.training.features import Feature, model_columns
from minrisk._fitting.training.influence import SAMPLE, Influence, influences
from minrisk._fitting.training.learners import LEARNERS, Learnt, learn
from minrisk._fitting.training.parts import Deal, dealt
from minrisk._fitting.training.raw import RawTable, Usable, read_raw, read_test
from minrisk._fitting.training.suspicions import suspicions, why_useless
from minrisk._inputs.decided import DecidedRows
from minrisk._inputs.options import Options
from minrisk._policies.logistic import Logistic
from minrisk._policies.policy import Policy
from minrisk._policies.terms import mean_prices
from minrisk._policies.trained import trained
from minrisk._tables import Table

OUT_OF_FOLD = "out_of_fold"  # the rows that the policy is fitted on, with the scores that it saw


@dataclass(frozen=True, eq=False)
class Experiment:
    """All the figures of a `train`: those of its fit, and those of its models."""

    findings: Findings
    alone: Mapping[str, Estimate]  # each model's cost on the test rows
    predictions: Mapping[str, Mapping[str, Any]]  # by part, and out of fold
    learnt_from: int  # rows
    too_late: int  # rows left out, since their labels would arrive after the test had begun
    waiting: int  # test rows that the policy leaves at `ask:NAME`
    bends: Mapping[str, bool]  # by model, whether cross-validation chose curves; empty if it had no say
    influences: Sequence[Influence]
    has_groups: bool
    contenders: Contenders | None  # unless there are more than two classes


def experiment(
    options: Options, table: Table, test: Table | None, model: Any, exclude: Any, learner: str
) -> Experiment:
    reserved = [options.label, options.weight, options.group, options.time]
    columns = model_columns(table, model, exclude, reserved, options.segment)
    raw = read_raw(options, table, columns)
    read, terms = raw.read, raw.read.terms
    inputs = _inputs(raw, list(columns), ["row", *reserved, options.segment])
    options = options if read.has_positive else _for_classes(options, terms.labels)
    # A guarantee holds only for the very model that scored its rows. So the policy is then fitted on the
    # validation part, which the saved models never see, and not on out-of-fold scores.
    is_guaranteed = options.goal.guarantee is not None
    deal = dealt(
        read.rows,
        terms.labels,
        raw.times.values if raw.times else None,
        read.timeline,
        seed=options.seed,
        has_test_table=test is not None,
        sets_validation_aside=is_guaranteed,
    )
    learnt, warnings = _learnt(raw, deal, columns, learner)
    models = {name: each.model for name, each in learnt.items()}
    # The same rows twice: as the saved models score them, and with held-out scores on the `fitting` ones.
    saved = _scored(raw.usable, models, inputs)
    if is_guaranteed:
        unseen, fitting = saved, deal.parts["validation"]
    else:
        unseen, fitting = _out_of_fold(saved, deal, learnt, inputs)
    if test is None:
        testing, notes = saved.take(deal.parts["test"]), list[str]()
    else:
        testing, notes = read_test(options, test, terms, models.values())
        testing = _scored(testing, models, inputs)

    prices = mean_prices(terms.prices, list(models), read.rows.take(deal.learning))
    line = read.timeline and read.timeline.take(fitting)
    problem = problem_of(
        options,
        replace(read, rows=unseen.rows.take(fitting), timeline=line),
        {name: inputs[name] for name in sorted(prices, key=prices.__getitem__)},
    )
    problem = replace(problem, warnings=[*problem.warnings, *warnings])
    try:
        findings, alone, waiting = _tested(problem, models, testing, notes)
    except Unmet as error:
        if not is_guaranteed:
            raise
        share = "fifth" if test is None else "quarter"
        part = f"Rows are counted in the validation part, a {share} of the table."
        raise Unmet(error.problem, f"{part} {error.mend}") from None

    sample = saved.take(np.sort(np.random.default_rng(options.seed).permutation(fitting)[:SAMPLE]))
    features = {column: feature.take(deal.learning) for column, feature in raw.features.items()}
    parts = {part: (unseen if part == "validation" else saved, at) for part, at in deal.parts.items()}
    parts[OUT_OF_FOLD] = unseen, fitting
    shown = {part: _shown(options, terms.labels, *each, raw.times) for part, each in parts.items()}
    if test is not None:
        shown["test"] = _shown(options, terms.labels, testing, np.arange(len(testing.rows)), None)
    ranked = tuple(sorted(models, key=lambda name: _held_out_cost(findings, name)))
    contenders = Contenders(ranked, tuple(models), problem.read.rows, problem.family.terms)
    return Experiment(
        findings=findings,
        alone={name: alone[name] for name in models if name in alone},
        predictions=shown,
        learnt_from=len(deal.learning),
        too_late=len(read.rows) - sum(map(len, deal.parts.values())),
        waiting=int(waiting.sum()),
        bends={name: each.bends for name, each in learnt.items() if each.bends is not None},
        influences=influences(findings.solution.rule, models, inputs, features, sample.rows, sample.raw),
        has_groups=options.group is not None,
        contenders=contenders if read.has_positive else None,
    )


def _held_out_cost(findings: Findings, model: str) -> float:
    alone = findings.baselines.get(f"alone:{model}")
    return math.inf if alone is None or alone.cost.mean is None else alone.cost.mean


def _inputs(raw: RawTable, models: Sequence[str], taken: Sequence[str | None]) -> Inputs:
    """Name each model's scores: after the model, or with more classes, after it and each class."""
    classes = () if raw.read.has_positive else raw.read.terms.costs.outcomes
    found = {name: tuple(f"{name}_{each}" for each in classes) or (name,) for name in models}
    for name, own in found.items():
        others = (column for other, columns in found.items() if other != name for column in columns)
        if clash := {*own} & {*taken, *raw.read.rows.columns, *others}:
            raise InputError(
                f"a model cannot be named {quoted(name)}, since the predictions have another column "
                f"{quoted(min(clash))}."
            )
    return found


def _for_classes(options: Options, labels: Labels) -> Options:
    """Return the options with a Bayes rule, which is the only kind for more than two classes."""
    if options.rule == "cuts" or options.method:
        asked = option("method") if options.method else option("rule", "cuts")
        raise InputError(
            f"{asked} is for cuts between two classes, but {quoted(labels.column)} has "
            f"{listed(labels.values, 6)}. Leave it out."
        )
    return replace(options, rule="bayes")


def _learnt(
    raw: RawTable, deal: Deal, columns: Mapping[str, Sequence[str]], learner: str
) -> tuple[dict[str, Learnt], list[Diagnostic]]:
    rows, found = raw.read.rows.take(deal.learning), {}
    features = {column: feature.take(deal.learning) for column, feature in raw.features.items()}
    warnings = list(suspicions([*features.values()], rows.outcome, learner == "linear"))
    for name, own in columns.items():
        used = _useful(name, [features[column] for column in own])
        if len(used) > len(rows):
            warnings.append(Diagnostic("wide", (name,), (len(used), len(rows))))
        found[name] = learn(LEARNERS[learner], used, rows.outcome, rows.weight, deal.folds)
        if not found[name].has_converged:
            warnings.append(Diagnostic("unconverged", (name,)))
    return found, warnings


def _useful(model: str, features: Sequence[Feature]) -> list[Feature]:
    """Return the features to learn from. If none is useful, one is kept, and gives much the same scores."""
    reasons = list(map(why_useless, features))
    if not (known := [x for x, why in zip(features, reasons, strict=True) if why != "empty_columns"]):
        raise InputError(
            f"the model {quoted(model)} has no usable value in the training rows. Give it other columns."
        )
    return [feature for feature, why in zip(features, reasons, strict=True) if not why] or known[:1]


def _scored(usable: Usable, models: Mapping[str, Logistic], inputs: Inputs) -> Usable:
    scores: dict[str, Any] = {}
    for name, model in models.items():
        scores.update(zip(inputs[name], model.read(usable.raw)[0], strict=True))
    return usable.with_scores(scores)


def _out_of_fold(
    saved: Usable, deal: Deal, learnt: Mapping[str, Learnt], inputs: Inputs
) -> tuple[Usable, Ints]:
    """Return the rows with the folds' scores, and the positions of those that have one."""
    scores = {}
    for name, each in learnt.items():
        for column, values in zip(inputs[name], each.held_out, strict=True):
            scores[column] = np.full(len(saved.rows), np.nan)
            scores[column][deal.learning] = values
    judged = np.concatenate([fold.judged for fold in deal.folds])
    return saved.with_scores(scores), deal.learning[np.sort(judged)]


def _tested(
    problem: Problem, models: Mapping[str, Logistic], test: Usable, notes: Sequence[str]
) -> tuple[Findings, dict[str, Estimate], Bools]:
    """Return the fit with the saved policy's test cost, each model's alone, and the rows left undecided."""
    solved, family = problem.solved(), problem.family
    rule, terms = solved.policy._rule, solved.policy._terms
    saved = trained(rule, models)
    if (is_waiting := saved.decide(test.raw).codes >= len(saved.actions)).any():
        filled = assess(solved.policy, DecidedRows.of(rule, test.rows, terms), problem.options.prior).cost
        waiting = Diagnostic("test_waiting", rule.stage_names[1:], (int(is_waiting.sum()), filled.mean or 0))
        solved = replace(solved, warnings=[*solved.warnings, waiting])
    rows = test.rows.take(~is_waiting)
    tested = replace(DecidedRows.of(rule, rows, terms), notes=notes) if len(rows) else None
    findings = with_evidence(problem, solved, tested)
    warnings = list(map(_of_a_model, findings.warnings))
    findings = replace(findings, policy=replace(findings.policy, _rule=saved), warnings=warnings)
    if not isinstance(family, Union) or not tested:
        return findings, {rule.stage_names[0]: findings.cost.test or Estimate(None)}, is_waiting
    alone = {}
    for name in (name for name in family.inputs if f"alone:{name}" in findings.baselines):
        own = Policy(solved.procedure.over(family.members[name,]).rule(solved.rows), family.terms)
        alone[name] = assess(own, DecidedRows.of(own._rule, rows, family.terms), problem.options.prior).cost
    return findings, alone, is_waiting


def _of_a_model(warning: str | Diagnostic) -> str | Diagnostic:
    """Return a warning of `fit` as it applies to a trained model.

    A trained score cannot point the wrong way. If its out-of-fold AUC is below 0.5, it has learnt nothing.
    """
    if isinstance(warning, Diagnostic) and warning.kind == "below_chance":
        return warning._replace(kind="learnt_nothing")
    return warning


def _shown(options: Options, labels: Labels, usable: Usable, at: Ints, times: Times | None) -> dict[str, Any]:
    """Return the columns of some rows' predictions."""
    rows = usable.rows.take(at)
    shown: dict[str, Any] = {options.label: np.array(labels.values, object)[rows.outcome]}
    if options.weight:
        shown[options.weight] = rows.weight
    if options.group:  # `rows.group` has only codes, which mean nothing outside one table
        groups = usable.table.texts(options.group)
        shown[options.group] = np.array(groups.names, object)[groups.codes[usable.places[at]]]
    if segments := rows.segments:
        shown[segments.column] = np.array(segments.names, object)[segments.codes]
    if times:
        shown[options.time] = times.written()[at]
    shown |= rows.columns
    position = "row"
    while position in shown:  # a column of the user's keeps its name
        position = f"_{position}"
    return {position: usable.places[at], **shown}
