"""The rows of a JSON Lines file, or of a JSON array of objects."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
lazy import polars as pl

from minrisk._core.errors import InputError, quoted
from minrisk._tables.formats import limits
from minrisk._tables.formats.cells import as_json, is_json, json_of, json_safe
from minrisk._tables.formats.stored import Piece

_PLAIN_LISTS = (pl.List(pl.Float64), pl.List(pl.Int64))


def is_json_lines(head: bytes) -> bool:
    """Tell whether text starts with an object, perhaps below comments."""
    return bool(re.match(rb"(?:\s*+(?:#|//).*\n)*+\s*\{\s*[\"'}]", head))


def is_json_array(head: bytes) -> bool:
    """Tell whether text starts with an array of objects."""
    return bool(re.match(rb"\s*\[\s*[{\]]", head))


def read_array(blocks: Iterable[bytes], name: str) -> Piece:
    """Return an array's objects, numbered from 1."""
    records = _parsed(b"".join(blocks), name, 1)
    for at, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(
                f"item {at + 1} of {name} must be an object, not {quoted(record)}. Mend or remove it."
            )
    return Piece(_frame(records, name), np.arange(len(records)) + 1)


def read_lines(blocks: Callable[[], Iterable[bytes]], name: str, *, whole: bool) -> Iterator[Piece]:
    """Yield pieces that all have every key of the file, which takes two passes unless all are kept."""
    kept = list(_pieces(blocks(), name)) if whole else None
    empties = [piece.frame.clear() for piece in kept or _pieces(blocks(), name)]
    mixed = _mixed_keys(empties)

    def unified(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(as_json(column) for column in frame if column.name in mixed)

    empty = pl.concat(map(unified, empties), how="diagonal_relaxed")
    for frame, places in kept or _pieces(blocks(), name):
        yield Piece(pl.concat([empty, unified(frame)], how="diagonal_relaxed"), places)


def _mixed_keys(frames: list[pl.DataFrame]) -> set[str]:
    """Return the keys that hold lists or objects, but not of one type in all the pieces."""
    kinds: dict[str, set[pl.DataType]] = defaultdict(set)
    for frame in frames:
        for key, kind in frame.schema.items():
            if kind != pl.Null:
                kinds[key].add(kind)
    return {
        key
        for key, found in kinds.items()
        if len(found) > 1 and any(x.is_nested() or is_json(x) for x in found)
    }


def _pieces(blocks: Iterable[bytes], name: str) -> Iterator[Piece]:
    start = 1
    for block in blocks:
        lines = block.splitlines()
        filled = {start + at: line for at, line in enumerate(lines) if line.strip()}
        start += len(lines)
        if not filled:
            continue
        try:
            frame = pl.read_ndjson(block, infer_schema_length=None)
        except pl.exceptions.PolarsError:  # Python also reads NaN, and can say which line is wrong
            frame = pl.DataFrame()
        if (
            frame.height != len(filled)
            or _may_be_misread(frame)
            or not all(line.lstrip().startswith(b"{") for line in filled.values())
        ):
            frame = _frame([_object(line, name, place) for place, line in filled.items()], name)
        _check_width(frame.width, name)
        yield Piece(frame, np.fromiter(filled, np.int64))


def _may_be_misread(frame: pl.DataFrame) -> bool:
    """Polars gives all objects the same keys, and makes text of what is nested on some lines only."""
    texts = (column for column in frame if column.dtype == pl.String)
    is_nested = any(kind.is_nested() and kind not in _PLAIN_LISTS for kind in frame.dtypes)
    return is_nested or any(column.str.contains(r"^[\[{]").any() for column in texts)


def _parsed(text: bytes, name: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        line, reason = line + error.lineno - 1, f"{error.msg} at character {error.colno}"
    except RecursionError, ValueError:
        reason = "it is nested too deeply, or has a number of thousands of digits"
    raise InputError(
        f"line {line} of {name} is not valid JSON: {reason}.\nWrite one whole object on each line."
    )


def _object(text: bytes, name: str, line: int) -> dict[str, Any]:
    record = _parsed(text, name, line)
    if not isinstance(record, dict):
        raise InputError(f"line {line} of {name} must be an object, not {quoted(record)}. Mend or remove it.")
    return record


def _frame(records: list[dict[str, Any]], name: str) -> pl.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record)
    _check_width(len(keys), name)
    if not keys:
        raise InputError(f"{name} is empty. It needs objects with a key for each column.")
    return pl.DataFrame({key: _series([record.get(key) for record in records]) for key in keys})


def _series(items: list[Any]) -> pl.Series:
    """Return values of one plain type as that type, and a mixture of them as text."""
    kinds = set(map(type, items)) - {type(None)}
    if kinds & {dict, list}:
        return _nested(json_safe(items))
    if kinds <= {bool} or kinds in ({float}, {int, float}):
        return pl.Series(items, dtype=pl.Float64 if float in kinds else None, strict=False)
    if kinds == {int} and all(abs(item or 0) < 2**63 for item in items):
        return pl.Series(items, dtype=pl.Int64)
    text = [item if item is None or isinstance(item, str) else json.dumps(item) for item in items]
    return pl.Series(text, dtype=pl.String)


def _nested(items: list[Any]) -> pl.Series:
    """Return lists or objects in a type of their own if it holds them exactly, and else as JSON."""
    lines = "\n".join(json.dumps({"item": item}) for item in items)
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        typed = pl.read_ndjson(lines.encode(), infer_schema_length=None).to_series()
        if typed.to_list() == items and "Struct({})" not in str(typed.dtype):
            return typed
    return json_of(items)


def _check_width(width: int, name: str) -> None:
    if width > limits.COLUMNS:
        raise InputError(f"{name} has {width:,} keys; the limit is {limits.COLUMNS:,}. Keep those you need.")
