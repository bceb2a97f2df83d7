"""Tables that are already in memory: dicts of arrays, and data frames."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import polars as pl
lazy import pyarrow as pa

from minrisk._core.arrays import Ints
from minrisk._core.errors import InputError, counted, listed, quoted
from minrisk._tables.columns.arrays import Column, as_column, library_of
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.decimals import Decimals
from minrisk._tables.columns.indexes import align_series, index_of, levels_of
from minrisk._tables.columns.table import RowSelection, Table, as_text


class DictTable(Table):
    """A dict of arrays, lists or series. Series are paired by their indexes."""

    def __init__(self, source: Mapping[Any, Any], decimal: str | None) -> None:
        super().__init__("the table", _headers(list(source)), Decimals(decimal))
        stored = {str(key): as_column(str(key), values) for key, values in source.items()}
        self._length = next(map(len, stored.values()), 0)
        for header, values in stored.items():
            if len(values) != self._length:
                raise InputError(
                    f"columns must be equally long, but {quoted(self.columns[0])} has "
                    f"{counted(self._length, 'row')} and {quoted(header)} has {len(values):,}."
                )
        self._source, self.index, notes = align_series(source)
        if self._source is not source:
            stored = {str(key): as_column(str(key), values) for key, values in self._source.items()}
        levels = _levels(self.index, self.columns, stored.__getitem__)
        self._stored, self.unlisted = levels | stored, tuple(levels)
        self.notes += notes

    def __len__(self) -> int:
        return self._length

    def _column(self, header: str) -> Column:
        return self._stored[header]

    def _given(self, header: str) -> Any:
        return dict(zip(self.columns, self._source.values(), strict=True)).get(header, self._stored[header])

    def take(self, rows: RowSelection) -> dict[Any, Any]:
        at = positions(rows)
        return {key: _taken(values, self._stored[str(key)], at) for key, values in self._source.items()}

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame({header: as_series(values) for header, values in self._stored.items()})


class FrameTable(Table):
    """Any eager frame that narwhals knows. A column is converted only when it is asked for."""

    def __init__(self, source: Any, decimal: str | None) -> None:
        source = as_frame(source)
        # Refuse a repeated name before narwhals does, in its own words.
        if nw.dependencies.is_pandas_like_dataframe(source):
            _headers(list(source.columns))
        elif nw.dependencies.is_pyarrow_table(source):
            _headers(source.column_names)
        self._frame = nw.from_native(source, eager_only=True)
        super().__init__("the table", _headers(self._frame.columns), Decimals(decimal))
        self.frame = self._frame.to_native()
        self.index = index_of(self.frame)
        self._levels = _levels(
            self.index, self.columns, lambda name: as_column(name, self._series(name).to_native())
        )
        self.unlisted = tuple(self._levels)

    def __len__(self) -> int:
        return len(self._frame)

    def _column(self, header: str) -> Column:
        return as_column(header, self._given(header))

    def _given(self, header: str) -> Any:
        return self._levels[header] if header in self._levels else self._series(header).to_native()

    def _head(self, header: str, rows: int) -> Column:
        if header in self._levels:
            return self._levels[header][:rows]
        return as_column(header, self._series(header).head(rows).to_native())

    def _series(self, header: str) -> Any:
        return self._frame.get_column(self._frame.columns[self.columns.index(header)])

    def take(self, rows: RowSelection) -> Any:
        return self._frame[positions(rows), :].to_native()

    def to_polars(self) -> pl.DataFrame:
        if not self._frame.implementation.is_pandas_like():
            return self._frame.to_polars()
        return pl.DataFrame({x: as_series(self._column(x)) for x in (*self.unlisted, *self.columns)})


def is_frame(source: Any) -> bool:
    """Tell a table in memory, other than a dict of columns, from a bare array."""
    if isinstance(source, np.ndarray):
        return source.dtype.names is not None
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(row, Mapping) for row in source)
    if source is None or isinstance(source, str | int | float):
        return False

    is_known = isinstance(source, nw.DataFrame) or nw.dependencies.is_into_dataframe(source)
    return is_known or (hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"))


def as_frame(source: Any) -> Any:
    """Return a frame that narwhals knows: records become one of polars, and Arrow's batches its table."""
    if isinstance(source, nw.DataFrame):
        return source.to_native()
    if nw.dependencies.is_into_dataframe(source):
        return source
    if library_of(source) == "pyarrow":
        return pa.table(source)
    if isinstance(source, np.ndarray):
        return DictTable({name: source[name] for name in source.dtype.names or ()}, None).to_polars()
    if isinstance(source, list | tuple):
        keys = dict.fromkeys(key for row in source for key in row)
        return DictTable({key: [row.get(key) for row in source] for key in keys}, None).to_polars()

    return pl.DataFrame(source)


def positions(rows: RowSelection) -> Ints:
    """Return rows, given as positions or as a mask, as an array of positions."""
    at = np.asarray(rows)
    return np.flatnonzero(at) if at.dtype.kind == "b" else at.astype(np.intp, copy=False)


def _headers(keys: list[Any]) -> list[str]:
    headers = [str(key) for key in keys]
    if twice := [header for header, count in Counter(headers).items() if count > 1]:
        raise InputError(f"the table has more than one column named {listed(twice)}. Rename or drop one.")
    return headers


def _levels(index: Any, columns: Collection[str], column: Callable[[str], Column]) -> dict[str, Column]:
    """Return an index as columns. If one has a column's name, it is a copy of it or else gets a prefix."""
    found = {}
    for name, level in levels_of(index).items():
        values = as_column(name, level)
        if name not in columns or not np.array_equal(values, column(name)):
            while name in columns:
                name = f"index_{name}"
            found[name] = values
    return found


def as_series(values: Column) -> pl.Series:
    """Return a column as a polars series, with gaps as nulls. A mixture of types becomes text."""
    if not isinstance(values, np.ndarray):
        return values
    if values.ndim > 1:
        return pl.Series(values.tolist(), strict=False)
    if values.dtype.kind == "M" and np.datetime_data(values.dtype)[0] not in ("D", "ms", "us", "ns"):
        values = values.astype("datetime64[ms]")
    if values.dtype.kind not in "OT":
        absent = np.flatnonzero(np.ma.getmaskarray(values))
        series = pl.Series(np.ma.getdata(values))
        return series.scatter(absent, None) if len(absent) else series
    items = [
        None if not isinstance(item, str) and name_of(item) is None else item for item in values.tolist()
    ]
    kinds = set(map(type, items)) - {type(None)}
    if len(kinds) <= 1 or kinds == {int, float}:
        series = pl.Series(items, strict=False)
        if series.dtype != pl.Object:
            return series
    return pl.Series([None if item is None else as_text(item) for item in items], dtype=pl.String)


def _taken(given: Any, stored: Column, at: Ints) -> Any:
    if isinstance(given, list | tuple | range):
        return [given[row] for row in at.tolist()]
    if library_of(given) in ("pandas", "pyarrow"):
        return given.take(at)
    return given[at] if hasattr(given, "detach") else stored[at]
