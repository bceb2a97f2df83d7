"""Reading a log of models' answers: wide, long, or as predictions beside a label."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from minrisk._core.arrays import Ints
from minrisk._core.costs import REJECT, Costs, check_action
from minrisk._core.errors import InputError, counted, listed, option, quoted
from minrisk._core.expression import Amount, renamed, values_of
from minrisk._core.gaps import gap_advice
from minrisk._core.labels import spelling
from minrisk._core.names import in_words
from minrisk._inputs.checker import Checker
from minrisk._inputs.labelled import Labelled, Wanted, checked_times
from minrisk._policies.chain import LogForm
from minrisk._policies.terms import chain_terms, named_amounts, read_prices
from minrisk._tables import Categories, Table
from minrisk._tables.columns.table import Column
from minrisk._tables.columns.views import Some
from minrisk._tables.costs import read_costs

MAX_MODELS = 30
CORRECT, CONFIDENCE, PREDICTION = "*_correct", "*_conf", "*_pred"


@dataclass(frozen=True)
class Model:
    """A model's columns in the wide form of a log."""

    name: str
    correct: str
    confidence: str | None
    price: Amount


def read_chain_costs(given: object) -> Costs:
    if not (costs := read_costs({} if given is None else given, error=1.0)).errors_alike:
        raise InputError("a chain's costs are error and reject, as in error=1,reject=0.3, and not a table.")
    return costs


def with_declining_named(costs: Costs, names: Mapping[str, str], models: Collection[str]) -> Costs:
    """Give a chain's costs the user's word for `reject`. Its other actions are the models' own names."""
    if others := [role for role in names if role != REJECT]:
        raise InputError(
            f"in a chain, {option('names')} renames only {quoted(REJECT)}, not {listed(others)}. Its other "
            "actions are the models, which are named as in the log."
        )
    # Called only to refuse a word that is taken, as by a model.
    in_words(chain_terms({name: name for name in models}, costs, dict.fromkeys(models, 0.0)).costs, names)
    return costs.renamed(names)


def read_models(model: str | Sequence[str] | None, prices: Mapping[str, object]) -> dict[str, Amount]:
    """Return the price of each model to choose from."""
    names = (
        [model] if isinstance(model, str) else list(model or (prices if isinstance(prices, Mapping) else ()))
    )
    if not 0 < len(set(names)) == len(names) <= MAX_MODELS or REJECT in names:
        raise InputError(
            f"route takes 1 to {MAX_MODELS} models, each once and none named {quoted(REJECT)}; it got "
            f"{listed(names)}. Give each its price with {option('prices')}."
        )
    for name in names:
        check_action(name)
    return read_prices(prices, names, names)


def read_log(table: Table, form: LogForm, wanted: Wanted) -> tuple[Labelled, tuple[Model, ...], LogForm]:
    """Check a log. Return its rows, the models by rising mean price, and the form for a policy to keep.

    Each model needs a confidence, except the dearest, which has a use for one only if it may decline.
    """
    if (form.prediction and not form.label) or (form.label and form.correct):
        raise InputError(
            f"give either {option('correct')}, or {option('label')} with each model's {option('prediction')}."
        )
    prices, costs = wanted.prices, wanted.costs
    if is_long(table, form, next(iter(prices))):
        table = widened(table, form, prices, wanted.missing, wanted.weight)
        prices = {name: renamed(price, f"{name}_") for name, price in prices.items()}
    checker = wanted.checker(table)
    if form.label:
        table.find(form.label)
    confidence = {name: _model_column(form.confidence, CONFIDENCE, name) for name in prices}
    checker.watch(filter(table.has, confidence.values()))
    grades = [form.label] if form.label else [_model_column(form.correct, CORRECT, name) for name in prices]
    times = checked_times(checker, wanted, grades)
    checker.amounts(named_amounts(costs, prices))
    mean = {name: _mean_price(checker, name, price) for name, price in prices.items()}
    order, models = sorted(prices, key=lambda name: (mean[name], not table.has(confidence[name]))), []
    for name in order:
        is_read = name != order[-1] or (REJECT in costs.roles and table.has(confidence[name]))
        if is_read:
            checker.numbers(confidence[name])
        grade = read_grade(checker, form, name, _model_column(form.correct, CORRECT, name))
        models.append(Model(name, grade, confidence[name] if is_read else None, prices[name]))
    terms = chain_terms({model.name: model.correct for model in models}, costs, prices)
    rows = checker.rows(np.zeros(len(table), np.int8))
    form = replace(form, models=tuple(prices), complete=tuple(rows.columns))
    return Labelled.of(checker, wanted, times, rows, terms, (), False), tuple(models), form


def read_grade(checker: Checker, form: LogForm, name: str, column: str) -> str:
    """Put a model's correctness among the checker's columns, and return its name there."""
    said = _model_column(form.prediction, PREDICTION, name)
    has = checker.table.has
    if form.label and ((has(said) and has(form.label)) or not has(column)):
        truth, answer = (_spelled(checker.categories(each)) for each in (form.label, said))
        checker.columns[column] = np.where((truth == "") | (answer == ""), np.nan, truth == answer)
    else:
        grades, mend = checker.results(column), "An answer is right (1), wrong (0), or graded between them."
        checker.refuse_in(column, (grades < 0) | (grades > 1), "impossible value", mend)
    return column


def answers_of(checker: Checker, form: LogForm, name: str, rows: Ints) -> NDArray[Any]:
    """Return what a model said on some rows, or "" where the log does not tell."""
    if form.label and checker.table.has(said := _model_column(form.prediction, PREDICTION, name)):
        return _spelled(checker.table.categories(said))[rows]
    return np.full(len(rows), "", object)


def _spelled(found: Categories) -> NDArray[Any]:
    return np.array([*map(spelling, found.names), ""], object)[found.codes]


def check_complete(checker: Checker, form: LogForm) -> None:
    """Mark the gaps that dropped an item from the fit, in whichever of those columns this log has."""
    for name in form.models:
        grade, said = (
            _model_column(form.correct, CORRECT, name),
            _model_column(form.prediction, PREDICTION, name),
        )
        if checker.table.has(said if form.label else grade):
            read_grade(checker, form, name, grade)
    for column in filter(checker.table.has, form.complete):
        checker.numbers(column)


def is_long(table: Table, form: LogForm, model: str) -> bool:
    """Tell a row for each item and model from a row for each item."""
    patterns = [text for text in (form.correct, form.confidence, form.prediction) if text]
    if form.item or form.by or any("*" not in text for text in patterns):
        return True
    return not patterns and table.has("model") and not table.has(_model_column(None, CORRECT, model))


def widened(table: Table, form: LogForm, needed: Collection[str], missing: str, weight: str | None) -> Table:
    """Return a long log with a row for each item, in which an answer that is absent is a gap.

    With "drop", any other models of the form count too.
    """
    item, checker = form.item or "item", Checker(table, missing)
    items, owners = checker.categories(item), checker.categories(form.by or "model")
    others = [name for name in form.models if name in owners.names and missing == "drop"]
    places = {
        name: _answer_rows(table, item, items, owners, name) for name in dict.fromkeys([*needed, *others])
    }
    own = {f"*_{column}": column for column in table.columns}
    own[CONFIDENCE] = table.find(form.confidence or ("conf" if table.has("conf") else "confidence"))
    if form.label:
        own[PREDICTION] = table.find(form.prediction or "prediction")
    else:
        own[CORRECT] = table.find(form.correct or "correct")
    asked = np.flatnonzero(np.max(list(places.values()), axis=0) >= 0)
    places = {name: place[asked] for name, place in places.items()}
    names = [f"{item} {quoted(items.names[at])}" for at in asked]
    wide = _WideLog(table, places, own, names, checker.warnings)
    for name, place in places.items():
        if len(absent := asked[place < 0]):
            lack = f"{quoted(name)} has no answer for {counted(len(absent), 'item')}"
            lack += f": {listed((items.names[at] for at in absent), 3)}."
            if missing != "drop":
                by_item = Checker(wide, "drop", weight)
                by_item.watch(_model_column(None, CONFIDENCE, model) for model in places)
                raise InputError(lack, gap_advice(by_item.where_gaps_gather(place < 0), "Add them", "items"))
            wide.notes.append(lack)
    if weight is not None:
        wide.notes += _unlike_weights(wide, weight, list(places))
    return wide


def _answer_rows(table: Table, item: str, items: Categories, owners: Categories, model: str) -> Ints:
    """Return the row of a long log on which a model answers each item, or -1. Refuse a second answer."""
    if model not in owners.names:
        raise InputError(f"the log has no rows for {quoted(model)}. Its models are {listed(owners.names)}.")
    rows = np.flatnonzero((owners.codes == owners.names.index(model)) & (items.codes >= 0))
    place = np.full(len(items.names), -1)
    place[items.codes[rows[::-1]]] = rows[::-1]  # backwards, so that an item's first row is written last
    if len(again := rows[place[items.codes[rows]] != rows]):
        code = items.codes[again[0]]
        raise InputError(
            f"{quoted(model)} answers {item} {quoted(items.names[code])} twice, on "
            f"{table.where(place[code])} and {table.where(again[0])}.\n"
            f"Keep one, or give each attempt an item of its own and tie them with {option('group')}."
        )
    return place


def _unlike_weights(wide: Table, weight: str, models: Sequence[str]) -> list[str]:
    """An item has one weight. A sampling rate put only on the sampled model's lines would be lost."""
    used, *own = (wide.numbers(c, lenient=True) for c in (weight, *(f"{name}_{weight}" for name in models)))
    if not (count := int((np.isfinite(np.array(own)) & (own != used)).any(axis=0).sum())):
        return []
    return [
        f"{quoted(weight)} differs between the lines of {counted(count, 'item')}, and only that on the line "
        f"for {quoted(models[0])} is used. Give an item's weight on each of its lines."
    ]


class _WideLog(Some):
    """A row for each item. `NAME_COLUMN` is that model's own, and a plain column is the first model's.

    A model's row is -1 where it has no answer. Its columns have gaps there, and plain ones are the next's.
    """

    def __init__(
        self,
        table: Table,
        rows: Mapping[str, Ints],
        own: Mapping[str, str],
        names: list[str],
        notes: list[str],
    ) -> None:
        super().__init__(table, reduce(lambda first, then: np.where(first < 0, then, first), rows.values()))
        models = sorted(rows, key=len)  # so that a_b_correct is model a_b's, and not model a's b_correct
        self._own = {
            _model_column(None, pattern, model): (column, rows[model])
            for model in models
            for pattern, column in own.items()
        }
        self.columns = tuple(dict.fromkeys([*table.columns, *self._own]))
        self.notes, self._names = notes, names

    def _column(self, header: str) -> Column:
        column, rows = self._own.get(header, (header, self._rows))
        values = self._table._column(column)
        if rows.min() >= 0:
            return values[rows]
        if isinstance(values, np.ndarray):
            return np.ma.masked_where(rows < 0, values[rows])
        return values.gather(pl.Series(rows).replace(-1, None))

    def where(self, row: int) -> str:
        return self._names[row]


def _model_column(pattern: str | None, default: str, name: str) -> str:
    """Return a model's column in the wide form. A long log's options have no `*`, and take the default."""
    return (pattern if pattern and "*" in pattern else default).replace("*", name, 1)


def _mean_price(checker: Checker, name: str, price: Amount) -> float:
    each = np.broadcast_to(values_of(price, checker.columns), len(checker.table))
    checker.refuse(each < 0, f"the price of {quoted(name)}", "negative value", "A price is 0 or more.")
    return float(np.mean(each[np.isfinite(each)])) if np.isfinite(each).any() else 0.0
