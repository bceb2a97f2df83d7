"""The index of pandas: it pairs the rows of several series, and it is kept with them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

lazy import pandas as pd

from minrisk._core.errors import InputError, quoted
from minrisk._tables.columns.arrays import as_column, library_of

_SHOWN = 3


class Aligned(NamedTuple):
    """Columns whose rows are in one order, the index that they then have if any, and what to say of it."""

    columns: Mapping[Any, Any]
    row_index: Any = None
    notes: tuple[str, ...] = ()


def index_of(values: object) -> Any:
    """Return the index of a series or a frame, or None for what has none."""
    return getattr(values, "index", None) if library_of(values) == "pandas" else None


def by_label(keyword: str, given: Any) -> Any:
    """Return a series as a dict of its values by their labels, and anything else as it is."""
    if (index := index_of(given)) is None or given.ndim != 1:
        return given
    if not index.is_unique:
        raise InputError(f"{quoted(index[index.duplicated()][0])} is given twice in {keyword}=. Keep one.")
    return given.to_dict()


def is_numbering(index: Any) -> bool:
    """Tell the 0, 1, 2... that pandas gives to rows that have no labels."""
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def is_unnamed(frame: object) -> bool:
    """Tell a pandas frame that was made of a bare array, whose columns are only numbered."""
    return library_of(frame) == "pandas" and hasattr(frame, "columns") and is_numbering(frame.columns)


def on_index(values: Any, index: Any) -> Any:
    """Return values as a series on an index, if there is one."""
    return values if index is None else pd.Series(values, index, copy=False)


def levels_of(index: Any) -> dict[str, Any]:
    """Return an index as columns, named as `reset_index` names them."""
    if index is None or is_numbering(index):
        return {}
    usual = ["index"] if index.nlevels == 1 else [f"level_{at}" for at in range(index.nlevels)]
    return {
        usual[at] if name is None else str(name): index.get_level_values(at)
        for at, name in enumerate(index.names)
    }


def align_series(columns: Mapping[Any, Any]) -> Aligned:
    """Put every series in the order of the first, or refuse if the labels leave that in doubt.

    A series with the default 0, 1, 2... may be a model's output for rows that kept their own index, as after
    `train_test_split`. Its numbers are then positions, not labels. The true outcomes, under the key "label",
    are never such an output.
    """
    indexes = {key: index for key, values in columns.items() if (index := index_of(values)) is not None}
    if not indexes:
        return Aligned(columns)
    (first, own), *_ = indexes.items()
    if (odd := next((key for key, index in indexes.items() if not index.equals(own)), None)) is None:
        return Aligned(columns, own)
    differ = (
        f"{quoted(first)} and {quoted(odd)} have different pandas indexes: {_first_labels(own)} against "
        f"{_first_labels(indexes[odd])}"
    )
    same_labels = all(x.is_unique and len(x) == len(own) and x.isin(own).all() for x in indexes.values())
    labelled = [index for index in indexes.values() if not is_numbering(index)]
    outcomes_are_numbered = "label" in indexes and is_numbering(indexes["label"])
    may_be_output = len(labelled) < len(indexes) and not outcomes_are_numbered
    if same_labels and not may_be_output and len(indexes) == len(columns):
        return Aligned({key: values.reindex(own) for key, values in columns.items()}, own)
    labelled_agree = bool(labelled) and all(index.equals(labelled[0]) for index in labelled)
    if may_be_output and labelled_agree and not same_labels:
        note = f"{differ}. Their rows were paired by position. If that is right, pass to_numpy() of each."
        return Aligned(columns, labelled[0], (note,))
    raise InputError(
        f"{differ}.",
        "To pair the rows by index, put them in one frame, as with pd.concat(..., axis=1). To pair them by "
        "position, pass to_numpy() of each.",
    )


def aligned(index: Any, name: str, columns: Mapping[str, Any]) -> Aligned:
    """Put any series among some columns in the order of a table, which has this index and this name."""
    if index is None:
        return Aligned(columns)
    series = {key: values for key, values in columns.items() if index_of(values) is not None}
    found = align_series({name: on_index(0, index), **series})
    ordered = {key: as_column(key, found.columns[key]) for key in series}
    return Aligned({**columns, **ordered}, index, found.notes)


def _first_labels(index: Any) -> str:
    more = ", ..." if len(index) > _SHOWN else ""
    return f"[{', '.join(map(str, index[:_SHOWN]))}{more}]"
