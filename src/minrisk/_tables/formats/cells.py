"""Columns that a text file or a sheet cannot hold as they are: nested values, bytes, and JSON."""

import json
import math
import re
from typing import Any

lazy import polars as pl

from minrisk._tables.columns.arrays import as_stored

JSON = pl.Extension("arrow.json", pl.String, "")


def is_json(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.BaseExtension) and kind.ext_name() == JSON.ext_name()


def as_json(column: pl.Series) -> pl.Series:
    """Return each value as JSON text, in a type that says so."""
    return column if is_json(column.dtype) else json_of(column.to_list()).alias(column.name)


def json_of(items: list[Any]) -> pl.Series:
    return pl.Series([None if x is None else _dumped(x) for x in items], dtype=pl.String).ext.to(JSON)


def json_safe(item: Any) -> Any:
    """Put null in place of NaN and the infinities, which JSON lacks; and write bytes in hex."""
    if isinstance(item, dict):
        return {
            json_safe(key) if isinstance(key, bytes) else str(key): json_safe(x) for key, x in item.items()
        }
    if isinstance(item, list):
        return list(map(json_safe, item))
    if isinstance(item, float) and not math.isfinite(item):
        return None
    return item.hex() if isinstance(item, bytes) else item


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn into text the columns that a cell cannot hold: lists and records as JSON, bytes as hex."""

    def as_cells(column: pl.Series) -> pl.Series:
        if (column := as_stored(column)).dtype.is_nested():
            return as_json(column).ext.storage()
        if column.dtype == pl.Duration:
            return column.dt.to_string()
        if isinstance(column.dtype, pl.Datetime) and re.match("[-+]", column.dtype.time_zone or ""):
            return pl.Series([x and x.isoformat() for x in column.to_list()], dtype=pl.String)
        return column.bin.encode("hex") if column.dtype == pl.Binary else column

    return pl.DataFrame({column.name: as_cells(column) for column in frame})


def json_lines(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the rows as JSON objects, in one column of text."""

    def member(column: pl.Series) -> pl.Series:
        if is_json(column.dtype):
            text = pl.Series([_on_one_line(x) for x in column.ext.storage().to_list()], dtype=pl.String)
        elif "Binary" in str((column := as_stored(column)).dtype):
            text = as_json(column).ext.storage().fill_null("null")
        else:
            return column.to_frame().to_struct().struct.json_encode().str.slice(1).str.head(-1)  # no braces
        return json.dumps(column.name, ensure_ascii=False) + ":" + text

    members = pl.DataFrame({str(at): member(column) for at, column in enumerate(frame)})
    return members.select("{" + pl.concat_str(pl.all(), separator=",") + "}")


def is_plain_json(frame: pl.DataFrame) -> bool:
    """Tell whether polars' own writer of JSON takes every column."""
    return not any(isinstance(kind, pl.BaseExtension) or "Binary" in str(kind) for kind in frame.dtypes)


def _dumped(item: Any) -> str:
    return json.dumps(json_safe(item), default=str, ensure_ascii=False)


def _on_one_line(text: str | None) -> str:
    """Return JSON without its line breaks. Text that only claims to be JSON becomes a JSON string."""
    try:
        json.loads(text or "", parse_constant=int)  # int() refuses NaN and Infinity, as strict JSON does
    except ValueError, RecursionError:
        return json.dumps(text, ensure_ascii=False)
    return re.sub("[\r\n]", " ", text or "")
