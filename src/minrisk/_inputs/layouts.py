"""Finding each class's probability, however a model or a tool has laid them out."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from typing import Any

import numpy as np

from minrisk._core.errors import InputError, counted, listed, option, quoted
from minrisk._core.labels import spelling
from minrisk._tables import Table, is_table, open_table
from minrisk._tables.columns.arrays import as_array, is_array
from minrisk._tables.columns.beside import split
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.derived import OfClass
from minrisk._tables.columns.indexes import is_unnamed, on_index
from minrisk._tables.columns.table import HEAD
from minrisk._tables.columns.views import Some

MAX_CLASSES = 10_000
LONE = "proba"  # the name of an array that holds the positive outcome's probability alone
PYCARET = "prediction_score", "prediction_label"

# The predicted class, which tidymodels, H2O, Spark ML and PyCaret write beside the probabilities.
_PREDICTED = re.compile(r"(?i).*(?:class|label|pred|predict|predicted|prediction)")
_ALREADY_NAMED = "the probabilities are already named by their columns. Leave out {}."


def names_columns(proba: Any) -> bool:
    """Tell names of columns from the probabilities themselves."""
    given = list(proba.values()) if isinstance(proba, Mapping) else proba
    if hasattr(given, "inferred_type"):  # some of a pandas frame's columns
        return given.inferred_type == "string"
    is_several = isinstance(given, list | tuple) and bool(given)
    return isinstance(given, str) or (is_several and all(isinstance(name, str) for name in given))


def class_columns(
    table: Table, proba: Any, classes: Any = None, taken: Collection[str] = ()
) -> dict[str, str]:
    """Return class -> column. A lone column's class is "" if nothing names it.

    `taken` are the columns that have another use, the label first. Only the first rows are looked at.
    """
    if isinstance(proba, Mapping) or (isinstance(proba, str) and "*" in proba and not table.has(proba)):
        if classes is not None:
            raise InputError(_ALREADY_NAMED.format(option("classes")))
        return (
            _keyed_by_class(proba.items()) if isinstance(proba, Mapping) else _matching(table, proba, taken)
        )
    names = [proba] if isinstance(proba, str) and table.has(proba) else _several(proba)
    if len(names) != 1:
        headers = [table.find(name) for name in names]
        return _keyed_by_class(
            zip(headers if classes is None else class_names(classes, len(names)), headers, strict=True)
        )
    if items := table.items(names[0]):
        return _by_position(items, classes)
    if _is_pycaret_score(table, names[0]):
        return _of_pycaret(table, classes, taken)
    return _by_position(names, classes)


def columns_by_class(proba: Any, classes: Any) -> dict[str, Any]:
    """Return class -> values, from a dict or a frame named by class, or from an array with its `classes`."""
    if names_columns(proba):
        raise InputError("proba= names columns, but there is no table. Pass a table first, or an array.")
    if is_table(proba) and not (is_unnamed(proba) and proba.shape[1] == 1):
        if classes is not None:
            raise InputError(_ALREADY_NAMED.format(option("classes")))
        if isinstance(proba, Mapping):
            return _keyed_by_class(proba.items())
        table = open_table(proba)
        found = _numeric(table, {name: name for name in table.columns}) or table.columns
        return _keyed_by_class((name, on_index(table.numbers(name), table.index)) for name in found)
    columns = split(LONE, proba)
    is_one_flat_list = len(columns) == 1 and len(columns[0]) > 1 and _is_flat(proba)
    if is_one_flat_list and _sums_to_one(columns[0]):
        raise InputError(
            "proba= must have a row per case and a column per class. For one case, pass [proba]; for the "
            "positive outcome's probability on each row, use score=."
        )
    return {name or LONE: values for name, values in _by_position(columns, classes).items()}


def as_known(columns: Mapping[str, Any], known: Iterable[str | None]) -> dict[str, Any]:
    """If no class is one of those `known`, trim a shared prefix or suffix so that the most are.

    So the columns p0 and p1 become the classes 0 and 1.
    """
    wanted, names = {spelling(name) for name in known if name}, list(columns)
    prefix, suffix = _count_common_prefix(names), _count_common_prefix([name[::-1] for name in names])
    trimmed = [[name[size:] for name in names] for size in range(1, prefix + 1)]
    trimmed += [[name[:-size] for name in names] for size in range(1, suffix + 1)]

    def matches(classes: list[str]) -> int:
        return sum(spelling(name) in wanted for name in classes) if all(classes) else 0

    best = names if matches(names) else max([names, *trimmed], key=matches)
    return dict(zip(best, columns.values(), strict=True))


def lone_positive(columns: Mapping[str, str], known: Collection[str], positive: str | None) -> str | None:
    """Return the positive outcome, given the one column of probabilities, which must be that outcome's."""
    ((name, column),) = as_known(columns, known).items() if known else columns.items()
    if not name or (len(known) > 1 and spelling(name) not in map(spelling, known)):
        return positive
    if positive and spelling(name) != spelling(positive):
        raise InputError(
            f"{option('positive')} is {quoted(positive)}, but {quoted(column)} is for {quoted(name)}."
        )
    if positive is None and spelling(name) == "0":
        raise InputError(
            f"{quoted(column)} is the probability of {quoted(name)}, but a lone one must be the positive "
            "outcome's.",
            f"Give the other class's too; or if {quoted(name)} is the positive outcome, pass "
            f"{option('positive', name)}.",
        )
    return name


def _matching(table: Table, pattern: str, taken: Collection[str]) -> dict[str, str]:
    others = {table.find(name) for name in taken}
    found = {name: column for name, column in table.match(pattern).items() if column not in others}
    if not found:
        raise InputError(f"{quoted(pattern)} fits no column of {table.name} but the label's.")
    return _keyed_by_class((_numeric(table, found) or found).items())


def _numeric(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    """Leave out the columns that cannot be probabilities: text, lists, and the predicted class."""
    found = {name: column for name, column in columns.items() if table.looks_numeric(column)}

    def is_class(column: str) -> bool:
        if not _PREDICTED.fullmatch(column):
            return False
        values = _head(table).numbers(column, lenient=True)
        return bool(np.isfinite(values).any() and not (values[np.isfinite(values)] % 1).any())

    return {name: column for name, column in found.items() if not is_class(column)}


def _is_pycaret_score(table: Table, name: str) -> bool:
    """Tell PyCaret's score, which is the probability of whichever class it predicts.

    Were it one class's probability, a cut would part the rows predicted as that class from the others.
    """
    if table.find(name) != PYCARET[0] or not table.has(PYCARET[1]):
        return False
    head = _head(table)
    score, codes = head.numbers(name, lenient=True), head.categories(PYCARET[1]).codes
    groups = [score[(codes == code) & np.isfinite(score)] for code in np.unique(codes[codes >= 0])]
    ranges = sorted((each.min(), each.max()) for each in groups if len(each))
    if not ranges:
        return False
    overlap = len(ranges) > 1 and ranges[0][1] > ranges[1][0]
    return bool(ranges[0][0] >= 0.5 or overlap)


def _of_pycaret(table: Table, classes: Any, taken: Collection[str]) -> dict[str, str]:
    score, predicted = PYCARET
    labels = predicted, *list(taken)[:1]
    seen = [name for column in labels for name in table.categories(column).without_gaps().names]
    names = {spelling(name): name for name in (*seen, *(() if classes is None else class_names(classes)))}
    if names.keys() < {"0", "1"}:
        names = {"0": "0", "1": "1"} | names
    if len(names) != 2:
        raise InputError(
            f"{quoted(score)} is the probability of the predicted class alone, which gives the other's only "
            f"among two classes, and the table has {listed(names.values())}.",
            f"Name both with {option('classes')}."
            if len(names) < 2
            else f"Predict with raw_score=True, and pass {option('proba', f'{score}_*')}.",
        )
    return {name: str(OfClass(score, table.find(predicted), name)) for _, name in sorted(names.items())}


def _by_position(columns: list[Any], classes: Any) -> dict[str, Any]:
    if classes is None:
        return _keyed_by_class(enumerate(columns)) if len(columns) > 1 else {"": columns[0]}
    return _keyed_by_class(zip(class_names(classes, len(columns)), columns, strict=True))


def class_names(given: Any, size: int | None = None) -> list[str]:
    names = _several(given)
    if size is not None and len(names) != size:
        mend = f" One alone is the positive outcome's, so name that with {option('positive')}." * (size == 1)
        raise InputError(
            f"{option('proba')} has {counted(size, 'column')}, but {option('classes')} has "
            f"{len(names)}.{mend}"
        )
    return [name_of(name) or str(name) for name in names]


def _several(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [name.strip() for name in next(csv.reader(given.splitlines(), skipinitialspace=True), [""])]
    if not is_array(given):
        raise InputError(
            f"{option('classes')} must list the classes in order, not be a {type(given).__name__}."
        )
    return list(as_array("classes", given))


def _count_common_prefix(names: list[str]) -> int:
    """Return the length of the longest prefix that all `names` share."""
    return len([*takewhile(lambda characters: len({*characters}) == 1, zip(*names, strict=False))])


def _head(table: Table) -> Table:
    return table if len(table) <= HEAD else Some(table, np.arange(HEAD))


def _is_flat(given: Any) -> bool:
    if isinstance(given, list | tuple):
        return not is_array(given[0])
    return not hasattr(given, "shape") or len(given.shape) == 1


def _sums_to_one(values: Any) -> bool:
    return abs(float(open_table({LONE: values}).numbers(LONE, lenient=True).sum()) - 1) < 1e-6


def _keyed_by_class(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for given, value in pairs:
        name = name_of(given) or str(given)
        if name in found:
            raise InputError(f"the class {quoted(name)} has two columns of probabilities. Keep one.")
        found[name] = value
    if len(found) > MAX_CLASSES:
        raise InputError(f"there are {len(found):,} classes, and minrisk takes up to {MAX_CLASSES:,}.")
    return found
