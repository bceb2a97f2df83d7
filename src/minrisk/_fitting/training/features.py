"""Raw columns as features: which a model reads, and which are numbers, dates and categories."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._core.estimate import number
from minrisk._inputs.checker import Checker
from minrisk._tables.columns.table import NotNumbers, Table, TextAmongNumbers
from minrisk._tables.columns.times import ORDERS, are_dates, are_iso, order_of, read_days

_EXAMPLE = {"simple": "age,income"}
_MOSTLY = 0.9  # of a column's values: if so many are numbers, the rest are faults and not categories
_LARGEST = 1e100  # in size, of a number that can be standardised
_FENCE = 5.0  # times the span of the middle 80% of the values


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's numbers, its dates as days, or its categories' places in `names`. NaN is a gap."""

    column: str
    values: Floats
    names: tuple[str, ...] | None = None
    dates: str | None = None  # for dates, the order of day, month and year: one of `ORDERS`
    is_iso: bool = True  # False for dates that are written in a way that a database cannot read

    def take(self, rows: Ints) -> Feature:
        return replace(self, values=self.values[rows])


def model_columns(
    table: Table, models: Any, exclude: Any, reserved: Sequence[str | None], segment: str | None
) -> dict[str, list[str]]:
    """Return each model's columns. `*` is all but the excluded ones and those that other options name.

    A model reads the column of segments only if it is named.
    """
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            f"there is no model. Give each one's columns, as in {option('model', _EXAMPLE)}, or * for all."
        )
    taken = {table.find(name) for name in reserved if name is not None}
    left_out = taken | {table.find(name) for name in _names(table, exclude)}
    segment_column = None if segment is None else table.find(segment)
    starred = [column for column in table.columns if column and column not in (*left_out, segment_column)]
    found = {}
    for name, given in models.items():
        expanded = [starred if each == "*" else [table.find(each)] for each in _names(table, given)]
        found[name] = list(dict.fromkeys(column for columns in expanded for column in columns))
        if clash := [column for column in found[name] if column in left_out]:
            why = "the label, weight, group or time" if clash[0] in taken else f"in {option('exclude')}"
            raise InputError(
                f"the model {quoted(name)} reads {quoted(clash[0])}, which is {why}. Leave it out."
            )
        if not found[name] or not isinstance(name, str) or not name:
            raise InputError(
                f"the model {quoted(name)} needs a name and a column, as in {option('model', _EXAMPLE)}."
            )
    return found


def _names(table: Table, given: Any) -> list[str]:
    """Return the names in text with commas, or in any collection. A header may itself hold a comma."""
    if given is None:
        return []
    if not isinstance(given, str):
        items = given if isinstance(given, Iterable) else [given]
        return [name for item in items for name in _names(table, str(item))]
    return [given] if table.has(given) else [name.strip() for name in given.split(",") if name.strip()]


def read_feature(checker: Checker, table: Table, column: str, missing: str) -> Feature:
    """Read a column as the numbers or dates that it holds, or as categories, which its type may declare."""
    found = Feature(column, np.full(len(table), np.nan))
    if not table.declares_categories(column):
        with suppress(NotNumbers):
            found = Feature(column, table.numbers(column, lenient=True))
    if np.isnan(found.values).any():
        text = table.categories(column)
        present = text.without_gaps()
        if (~np.isnan(found.values)).sum() >= _MOSTLY * (present.codes >= 0).sum():
            if missing != "drop":
                _check_numbers(checker, table, column, missing)
        elif dates := _as_dates(table, column, present.names):
            found = dates
        else:
            order = np.argsort(text.names)  # so that the rows' order plays no part
            places = np.append(order.argsort(), np.nan)  # a gap's code, -1, picks the NaN
            found = Feature(column, places[text.codes], tuple(text.names[at] for at in order))
    if missing == "impute" and (infinite := int(np.isinf(found.values).sum())):
        checker.table.notes.append(
            f"{quoted(column)} is infinite on {counted(infinite, 'row')}, which is learnt as a gap. If it "
            "means a very large or small value, write one."
        )
    found = replace(found, values=np.where(np.isfinite(found.values), found.values, np.nan))
    if missing != "impute":
        checker.gaps(column, np.isnan(found.values))
    if found.names is None:
        _check_sizes(checker, column, np.abs(found.values))
    return found


def _check_numbers(checker: Checker, table: Table, column: str, missing: str) -> None:
    """Refuse text among numbers. Where gaps are imputed, the advice is to blank it, not to drop its row."""
    try:
        with checker.advising():
            table.numbers(column)
    except TextAmongNumbers as error:
        mend = (
            "Mend them, or blank them: a gap in a feature is imputed." if missing == "impute" else error.mend
        )
        raise TextAmongNumbers(error.problem, mend, error.column, error.row) from None


def _as_dates(table: Table, column: str, names: Sequence[str]) -> Feature | None:
    """Return a column as days, or None if it is not dates or only looks so, as 2019-20 and 1.2.10 do."""
    if not are_dates(names):
        return None
    try:
        days = read_days(table, column, ORDERS[0])
    except InputError as error:
        table.notes.append(
            f"{quoted(column)} is read as categories, which is wrong if it holds dates: {error.problem} "
            f"{error.mend}"
        )
        return None
    return Feature(column, days, dates=order_of(names), is_iso=are_iso(names))


def _check_sizes(checker: Checker, column: str, sizes: Floats) -> None:
    """Refuse numbers that cannot be standardised, because their squares leave float64."""
    mend = f"Scale the column to between {number(1 / _LARGEST)} and {number(_LARGEST)}, or blank any faults."
    checker.refuse_in(column, sizes > _LARGEST, "huge value", mend)
    if not (sizes >= 1 / _LARGEST).any():
        checker.refuse_in(column, sizes > 0, "tiny value", mend)


def fences(values: Floats) -> tuple[float, float]:
    """Return the limits beyond which a value is an outlier. If most are equal, the others set them."""
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    if low == high and len(others := values[values != low]):
        ends = np.quantile(others, [0.1, 0.9], method="nearest")
        low, high = min(low, ends[0]), max(high, ends[1])
    return low - _FENCE * (high - low), high + _FENCE * (high - low)
