"""Beliefs about a number: samples, distributions, and classes that are numbers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
lazy from scipy import stats

from minrisk._core.arrays import BLOCK, Floats
from minrisk._core.beliefs import NODES, Belief, Samples, belief_of, is_discrete, is_distribution
from minrisk._core.errors import InputError, counted, listed, option, quoted, suggestion
from minrisk._core.expression import values_of
from minrisk._inputs.beliefs.question import Question, Spec
from minrisk._inputs.beliefs.sheet import At, BayesInputs, is_matrix, rows_at_once
from minrisk._tables import is_table, open_table
from minrisk._tables.columns.arrays import as_array, as_column, is_array
from minrisk._tables.columns.beside import split
from minrisk._tables.columns.indexes import index_of, on_index
from minrisk._tables.columns.lists import holds_lists

_EXAMPLE = "Name one of scipy.stats with its parameters, as in norm:loc=mean,scale=sd or poisson:mu=rate."
_DISCRETE_ROWS, _CONTINUOUS_ROWS = 256, 8192  # read at once from a distribution, for a built-in loss


@dataclass(frozen=True)
class Beliefs:
    """A reader of some rows' beliefs, and how many rows to read at once."""

    at: Callable[[At], Belief]
    size: int  # where a loss is evaluated at many points of each belief
    formula_size: int  # where it has a formula


def read_beliefs(question: Question, sheet: BayesInputs) -> Beliefs:
    """Check the belief that the question gives."""
    if question.samples is not None:
        return _samples(question, sheet)
    if question.proba is not None:
        return _numbered_classes(question, sheet)
    return _distribution(question, sheet)


def _samples(question: Question, sheet: BayesInputs) -> Beliefs:
    array, draws = _draws(sheet, "samples", question.samples)
    size = rows_at_once(len(draws))
    if question.sample_weights is None:
        values = _matrix(sheet, array, list(draws.values()))
        return Beliefs(lambda at: Samples.of(values[at].astype(np.float64, copy=False)), size, size)

    weight_array, names = _draws(sheet, "sample_weights", question.sample_weights, sheet.length())
    by_name = isinstance(question.samples, str) and isinstance(question.sample_weights, str)
    are_paired = names.keys() == draws.keys() if by_name else len(names) == len(draws)
    if not are_paired:
        raise InputError(
            f"the samples are {listed(draws, 5)}, but their weights are {listed(names, 5)}. "
            "Give one weight for each sample."
        )
    checker = sheet.checker
    columns = [names[name] for name in draws] if by_name else list(names.values())
    values, weights = _matrix(sheet, array, list(draws.values())), _matrix(sheet, weight_array, columns)
    for at in np.flatnonzero((weights < 0).any(axis=0)):
        mend = "Weights must be 0 or more; if these are logarithms, exponentiate them."
        checker.refuse_in(columns[at], weights[:, at] < 0, "negative weight", mend)
    checker.refuse(
        weights.max(axis=1) == 0, checker.table.name, "weightless row", "Some sample must have weight."
    )
    return Beliefs(
        lambda at: Samples.of(values[at].astype(np.float64), weights[at].astype(np.float64)), size, size
    )


def _draws(
    sheet: BayesInputs, keyword: str, given: Any, rows: int | None = None
) -> tuple[Any, dict[str, str]]:
    """Return the array, if there is one, and draw -> column. One row of weights is repeated to `rows`."""

    def added(columns: Iterable[tuple[int | str, Any]]) -> dict[str, str]:
        return {str(draw): sheet.add(f"{keyword}[{draw}]", values) for draw, values in columns}

    if isinstance(given, str):
        table = sheet.needs_table(keyword)
        items = table.items(given) if table.has(given) else []
        return None, {name: name for name in items} or table.match(given)
    if index_of(given) is not None and given.ndim == 1 and holds_lists(as_column(keyword, given)):
        return None, added(enumerate(split(keyword, given)))
    if is_table(given):
        table = open_table(given)
        return None, added((name, on_index(table.numbers(name), table.index)) for name in table.columns)
    array = as_array(keyword, given, keeps_shape=True)
    if array.dtype == object and array.ndim == 1 and any(map(is_array, array[:1])):
        raise InputError(f"the rows of {keyword}= differ in length. Give each as many draws.")
    if array.ndim == 1 and rows is not None:
        array = np.broadcast_to(array, (rows, len(array)))
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(
            f"{keyword}= must have a row per case and a column per draw, not the shape {array.shape}. "
            "For one case, pass [draws]."
        )
    return array, added(enumerate(array.T))


def _matrix(sheet: BayesInputs, array: Any, columns: Sequence[str]) -> Floats:
    """Return a finite array with no copy. Anything else is checked column by column."""
    with np.errstate(all="ignore"):
        if is_matrix(array) and np.isfinite(array.sum()):
            return array
    return np.column_stack([sheet.checker.numbers(name) for name in columns])


def _numbered_classes(question: Question, sheet: BayesInputs) -> Beliefs:
    if len(columns := sheet.class_columns(question)) < 2:
        raise InputError(f"under a loss for numbers, {option('proba')} needs two or more classes.")
    values = open_table({"class": list(columns)}).numbers("class", lenient=True)
    if not np.isfinite(values).all():
        raise InputError(
            f"this loss is for numbers, but the classes are {listed(columns)}. "
            f"Pass a cost table with {option('costs')}, or {option('loss', 'zero_one')}."
        )
    probabilities = sheet.probabilities(question, list(columns.values()), range(len(columns)))

    def belief(at: At) -> Samples:
        weights = probabilities(at)
        return Samples(np.broadcast_to(values, weights.shape), weights)

    return Beliefs(belief, rows_at_once(len(values)), rows_at_once(len(values)))


def _distribution(question: Question, sheet: BayesInputs) -> Beliefs:
    given = question.distribution
    if isinstance(given, str):
        given = _parse_distribution(given, sheet)
    is_list = isinstance(given, list | tuple)
    each = list(given) if is_list else [given]
    medians = _medians(each, is_list)
    is_shared = len(medians) == 1
    if not isinstance(question.distribution, str):
        sheet.add("distribution", np.broadcast_to(medians, sheet.length() or 1) if is_shared else medians)
    checker, rows = sheet.checker, np.arange(len(sheet.checker.table))
    mend = "Its parameters are missing or out of range there, such as a scale that is not positive."
    checker.refuse(np.broadcast_to(np.isnan(medians), len(rows)), "the distribution", "invalid row", mend)

    if is_list and not is_shared:
        return Beliefs(lambda at: belief_of(each[rows[at][0]], 1), 1, 1)
    if not is_shared and not hasattr(given, "kwds"):  # SciPy's newer kind cannot be split by row
        if checker.kept is not None:
            raise InputError(
                "rows cannot be dropped from this kind of distribution. Leave them out beforehand."
            )
        return Beliefs(lambda at: belief_of(given, len(rows)), len(rows), len(rows))

    def frozen(at: At) -> Any:
        return each[0] if is_shared else _rows_of(given, at, len(rows))

    has_steps = any(is_discrete(frozen(at)) for at in islice(sheet.pieces(BLOCK), 1))
    formula_size = _DISCRETE_ROWS if has_steps else _CONTINUOUS_ROWS
    return Beliefs(lambda at: belief_of(frozen(at), len(rows[at])), rows_at_once(NODES), formula_size)


def _medians(distributions: list[Any], is_list: bool) -> Floats:
    """Return each row's median, or one for all. That tests the parameters: it is NaN where they are bad."""
    if not distributions or not all(map(is_distribution, distributions)):
        raise InputError(
            "distribution= must be a SciPy distribution, such as norm(mean, sd), or a list of them."
        )
    try:
        with np.errstate(all="ignore"):
            medians = np.array([one.median() for one in distributions], np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the distribution's parameters are incomplete or uneven ({error}). Mend them."
        ) from None
    if medians.ndim > (1 if is_list else 2):
        raise InputError("a distribution's parameters must be numbers, or hold one number for each row.")
    return medians.ravel()


def _rows_of(frozen: Any, at: At, rows: int) -> Any:
    args = (np.broadcast_to(value, rows)[at] for value in frozen.args)
    return frozen.dist(
        *args, **{name: np.broadcast_to(value, rows)[at] for name, value in frozen.kwds.items()}
    )


def _parse_distribution(text: str, sheet: BayesInputs) -> Any:
    """Return the distribution that `NAME:PARAMETER=AMOUNT,...` stands for."""
    spec = Spec.parse(text, "distribution", _EXAMPLE)
    known = {k: v for k, v in vars(stats).items() if isinstance(v, stats.rv_continuous | stats.rv_discrete)}
    if spec.name not in known:
        raise InputError(
            f"there is no distribution {quoted(spec.name)}.{suggestion(spec.name, known)} {_EXAMPLE}"
        )
    family = known[spec.name]
    shapes = (family.shapes or "").replace(",", " ").split()
    optional = ["loc", "scale"] if isinstance(family, stats.rv_continuous) else ["loc"]
    if not set(shapes) <= spec.settings.keys() <= {*shapes, *optional}:
        needs = f"needs {counted(len(shapes), 'parameter')}, {listed(shapes)}, and " if shapes else ""
        raise InputError(f"{spec.name} {needs}may have {listed(optional)}; it got {listed(spec.settings)}.")
    if sheet.length() is None:
        sheet.add("distribution", [0])
    checker = sheet.checker
    checker.amounts((f"the distribution's {name}", amount) for name, amount in spec.settings.items())
    return family(**{name: values_of(amount, checker.columns) for name, amount in spec.settings.items()})
