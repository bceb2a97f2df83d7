"""Why a row could not be decided: the first column at fault."""

from collections.abc import Iterator

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Bools
from minrisk._core.calibration import PROBABILITY
from minrisk._core.errors import joined
from minrisk._policies.bayes import HIGHEST, BayesRule, slack
from minrisk._policies.by_segment import NO_RULE, BySegment, pooled
from minrisk._policies.reasons.cases import Cases
from minrisk._policies.reasons.phrases import each, plain
from minrisk._policies.rule import Rule
from minrisk._policies.trained import Trained, TrainedBayes

_NAMED = 3  # columns, in a list


def explain_undecided(rule: Rule, cases: Cases, on_missing: str | None) -> pl.DataFrame:
    fault, texts = np.zeros(len(cases), np.intp), list[str]()
    for text, is_at_fault in reversed(list(_faults(rule, cases))):
        fault[is_at_fault] = len(texts)
        texts.append(text)
    opening = "Not decided" if on_missing is None else f"Given {plain(on_missing)}, the on-missing action,"
    return cases.explained([f"{opening} because ", each(texts.__getitem__, fault), "."])


def _faults(rule: Rule, cases: Cases) -> Iterator[tuple[str, Bools]]:
    """Yield each possible fault with its rows. The last one takes every row that is left."""
    table, every = cases.table, np.ones(len(cases), bool)
    if isinstance(rule, BySegment):
        yield f"{plain(rule.column)} is missing", cases.of_rows(rule.rule_codes(table)) == NO_RULE
    rule = pooled(rule)
    if isinstance(rule, Trained):
        yield _too_large(rule.models[rule.stage_names[0]].columns), every
        return
    if not isinstance(rule, BayesRule):
        yield _no_number(rule.columns[0] if rule.columns else "the score"), every
        return
    is_trained = isinstance(rule, TrainedBayes)
    columns = {name: cases.of_rows(values) for name, values in rule.read(table).items()}
    for name in (*(() if is_trained else rule.inputs), *rule.costs.columns):
        yield _no_number(name), ~np.isfinite(columns[name])
    inputs = np.array([columns[name] for name in rule.inputs])
    if isinstance(rule, TrainedBayes):
        yield _too_large(rule._model.columns), ~np.isfinite(inputs).all(axis=0)
    elif rule.calibration.scale == PROBABILITY:
        for name, values in zip(rule.inputs, inputs, strict=True):
            yield f"{plain(name)} is not a probability from 0 to 1", (values < 0) | (values > HIGHEST)
        if len(inputs) > 1:
            with np.errstate(invalid="ignore"):
                is_off = np.abs(inputs.sum(axis=0) - 1) > slack(len(inputs))
            yield f"{_named(rule.inputs)} do not add up to 1", is_off
    yield f"the costs cannot be worked out from {_named(rule.costs.columns or rule.inputs)}", every


def _no_number(column: str) -> str:
    return f"{plain(column)} is missing or not a finite number"


def _too_large(columns: tuple[str, ...]) -> str:
    return f"the values of {_named(columns)} include some too large for the model"


def _named(columns: tuple[str, ...]) -> str:
    more = [f"{len(columns) - _NAMED:,} more"] * (len(columns) > _NAMED)
    return joined([*map(plain, columns[:_NAMED]), *more])
