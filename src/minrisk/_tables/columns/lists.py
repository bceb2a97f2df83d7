"""A list of numbers in each cell: as a typed list, as a vector of Spark ML, or written out as text."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._tables.columns.arrays import Column, as_array, is_array

# As JSON, Python and Spark write one; numpy, with no commas; PostgreSQL; and R.
_WRITTEN = r'^\s*(?:\[|\{|c\()\s*([^\[\]{}():"]*?)\s*[\]})]\s*$'
# A dense vector of Spark ML, as JSON. Its "type" is 1, and a sparse one's is 0.
_DENSE = r'^\s*\{\s*"type"\s*:\s*1\s*,.*"values"\s*:\s*(\[.*\])\s*\}\s*$'


def holds_lists(values: Column) -> bool:
    """Judge by the type, or else by the first cell that is not empty."""
    if isinstance(values, np.ndarray):
        if values.ndim > 1 or values.dtype.kind not in "OUT":
            return values.ndim == 2
    elif values.dtype.is_nested():
        return not hasattr(values.dtype, "fields") or _is_spark_vector([x.name for x in values.dtype.fields])
    elif values.dtype.to_python() not in (str, object):
        return False
    first = next((cell for cell in values[:1000] if _items(cell) is not None or _is_text(cell)), None)
    if isinstance(first, str):
        return bool(re.match(_DENSE, first) or (re.match(_WRITTEN, first) and re.search("[0-9]", first)))
    return first is not None


def as_lists(values: Column) -> pl.Series:
    """Return lists of numbers, or of text for the caller to read. A cell that holds no list is null."""
    if isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "biuf":
        return pl.Series(np.ma.filled(values.astype(np.float64), np.nan)).arr.to_list()
    if isinstance(values, np.ndarray) or values.dtype == pl.Object:
        return _of_objects(list(values))
    if isinstance(values.dtype, pl.Struct):
        is_dense = (values.struct.field("type") != 0).all()
        return values.struct.field("values") if is_dense else _of_objects(values.to_list())
    if values.dtype.is_nested():
        return values.arr.to_list() if values.dtype == pl.Array else values
    inside = values.cast(pl.String).str.replace(_DENSE, "${1}").str.extract(_WRITTEN)
    return inside.str.replace_all(r"\s*,\s*|\s+", ",").str.split(",")


def _of_objects(cells: list[Any]) -> pl.Series:
    if any(map(_is_text, cells)):
        written = (x if isinstance(x, str) else str(_items(x)) for x in cells)
        return as_lists(pl.Series(list(written), dtype=pl.String))
    rows = [_items(cell) for cell in cells]
    if all(isinstance(item, float) for row in rows for item in row or ()):
        return pl.Series(rows, dtype=pl.List(pl.Float64))
    return pl.Series([row and list(map(str, row)) for row in rows], dtype=pl.List(pl.String))


def _items(cell: Any) -> list[Any] | None:
    if isinstance(cell, Mapping) and _is_spark_vector(list(cell)):
        if cell["type"] != 0:
            return _items(cell["values"])
        held = dict(zip(cell["indices"], cell["values"], strict=True))
        return [held.get(at, 0.0) for at in range(cell["size"])]
    if hasattr(cell, "toArray"):
        return cell.toArray().tolist()
    if isinstance(cell, list | tuple):
        return [item.item() if hasattr(item, "item") else item for item in cell]
    return as_array("", cell).tolist() if is_array(cell) else None


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip())


def _is_spark_vector(fields: list[str]) -> bool:
    return {"type", "values"} <= {*fields} <= {"type", "size", "indices", "values"}
