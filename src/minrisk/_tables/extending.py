"""Adding columns to a user's table, in memory or streamed to a file."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.arrays import blocks
from minrisk._core.errors import InputError, option, quoted
from minrisk._core.progress import progress
from minrisk._tables import Reading, Table, batches, check_writable, open_table, write_table
from minrisk._tables.columns.arrays import as_stored
from minrisk._tables.columns.indexes import on_index
from minrisk._tables.columns.memory import as_series
from minrisk._tables.columns.views import Some


def extend(
    source: Any,
    reading: Reading,
    names: Sequence[str],
    compute: Callable[[Table], Mapping[str, Any]],
    out: str | os.PathLike[str] | None,
    *,
    whole: bool = False,
    most_rows: int | None = None,
) -> tuple[Any, list[str]]:
    """Add the columns that `compute` gives for each piece of the table; `names` are checked for a clash.

    Return the whole in the source's own type, or None if it went to `out` ("-" is stdout); and the
    reader's notes. With `whole`, the table is one piece. Otherwise `most_rows` bounds a file's pieces, for
    new columns that are far larger than its own.
    """
    if out is None:
        table = open_table(source, **reading)
        check_free(table, names)
        return with_columns(source, table, compute(table)), list(table.notes)

    if out != "-":
        check_writable(out)
    pieces = iter([open_table(source, **reading)]) if whole else batches(source, **reading)
    first = next(pieces)
    check_free(first, names)
    notes: dict[str, None] = {}

    def frames(update: Callable[[int, int | None], None]) -> Iterator[pl.DataFrame]:
        done = 0
        for piece in chain([first], pieces):
            if most_rows and len(piece) > most_rows and not whole and isinstance(source, str | os.PathLike):
                frame = piece.to_polars()
                for block in blocks(len(piece), most_rows):
                    yield _added(frame[block], compute(Some(piece, np.arange(block.start, block.stop))))
            else:
                yield _added(piece.to_polars(), compute(piece))
            notes.update(dict.fromkeys(piece.notes))
            if out != "-":
                done += len(piece)
                update(done, None)

    with progress("Deciding") as update:
        write_table(frames(update), out, like=first)
    return None, list(notes)


def check_free(table: Table, names: Sequence[str]) -> None:
    """Refuse names for new columns that are empty, or that the table has already."""
    for name in names:
        if not name:
            raise InputError(f"{option('action_column')} must not be empty.")
        if table.has(name):
            raise InputError(
                f"{table.name} already has a column {quoted(name)}. Rename it, or choose another name for "
                f"the action with {option('action_column')}."
            )


def with_columns(source: Any, table: Table, new: Mapping[str, Any]) -> Any:
    """Return the table plus columns: a dict or frame as its own type, a file as a polars frame.

    A column is a numpy array, which is masked if it holds whole numbers with gaps, or a polars series.
    """
    if isinstance(source, str | os.PathLike | Table):
        return _added(table.to_polars(), new)
    new = {**{name: as_stored(values) for name, values in table.joined_columns().items()}, **new}
    if isinstance(source, Mapping):
        return {**source, **indexed(new, table.index)}

    frame = nw.from_native(table.frame, eager_only=True)
    if frame.implementation.is_pandas_like():
        whole = {name: "Int64" for name, values in new.items() if np.ma.isMaskedArray(values)}
        extended = frame.to_native().assign(**{name: _as_numpy(values) for name, values in new.items()})
        return extended.astype(whole) if whole else extended

    def series(name: str, values: Any) -> Any:
        if isinstance(values, np.ndarray):
            kind: nw.dtypes.DType | None = None
            if values.dtype == object:
                kind = nw.String()
            elif np.ma.isMaskedArray(values):
                kind = nw.Int64()
            return nw.new_series(name, values.tolist(), kind, backend=frame.implementation)
        if (ours := nw.from_native(values, series_only=True)).implementation == frame.implementation:
            return ours.alias(name)
        return nw.new_series(name, values.to_list(), ours.dtype, backend=frame.implementation)

    return frame.with_columns(series(name, values) for name, values in new.items()).to_native()


def indexed(new: Mapping[str, Any], index: Any) -> dict[str, Any]:
    """Beside pandas series, new columns are series too."""
    arrays = {name: _as_numpy(values) for name, values in new.items()}
    return arrays if index is None else {name: on_index(x, index).rename(name) for name, x in arrays.items()}


def _as_numpy(values: Any) -> NDArray[Any]:
    """A gap among numbers is NaN, and among text None."""
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return values if isinstance(values, np.ndarray) else values.to_numpy(writable=True)


def _added(frame: pl.DataFrame, new: Mapping[str, Any]) -> pl.DataFrame:
    def series(values: Any) -> pl.Series:
        if isinstance(values, pl.Series) or np.ma.isMaskedArray(values):
            return as_series(values)
        if values.dtype == object:
            return pl.Series(values.tolist(), dtype=pl.String)
        return pl.Series(values, nan_to_null=True)

    return frame.with_columns(series(values).alias(name) for name, values in new.items())
